// SPDX-License-Identifier: GPL-2.0
/*
 * Passes the events of a task's life to the consumer. These callbacks may sleep, so
 * tlbtrap_consumer_lock, and not an armed mm, keeps the module loaded while they run.
 */
#include <linux/sched.h>
#include <linux/task_work.h>

#include "poison.h"

#define call_consumer(callback, ...) do {			\
	guard(rwsem_read)(&tlbtrap_consumer_lock);		\
								\
	if (tlbtrap_consumer)					\
		tlbtrap_consumer->callback(__VA_ARGS__);	\
} while (0)

void __tlbtrap_cloned(struct task_struct *child, unsigned long clone_flags)
{
	child->tlbtrap.pause_queued = false;
	tlbtrap_unpin_child(child);

	if (child->mm && current->mm && tlbtrap_armed(current->mm))
		call_consumer(cloned, child, clone_flags);
}

void __tlbtrap_leaving(struct mm_struct *mm)
{
	if (tlbtrap_armed(mm))
		call_consumer(leaving, mm);
}

void __tlbtrap_exec(const char *filename)
{
	call_consumer(exec, filename);
}

void __tlbtrap_exit(void)
{
	/* CPU hotplug waits for kernel threads to exit, so those threads must not take the lock. */
	if (current->mm)
		call_consumer(exit);
}

long __tlbtrap_prctl(unsigned long action, unsigned long unused)
{
	if (unused || action > TLBTRAP_RESET)
		return -EINVAL;
	if (!tlbtrap_armed(current->mm))
		return -ESRCH;

	guard(rwsem_read)(&tlbtrap_consumer_lock);

	return tlbtrap_consumer ? tlbtrap_consumer->control(action) : -ESRCH;
}

static void run_pause(struct callback_head *work)
{
	if (current->mm)
		call_consumer(pause);
	/*
	 * Clear this last, or a tracer that traps in the callback could requeue the pause
	 * for ever.
	 */
	current->tlbtrap.pause_queued = false;
}

/**
 * tlbtrap_request_pause - have the pause callback run before user mode does
 *
 * On its way to user mode the current task holds no lock, and can wait for as long as it
 * must. Call this in task context, with any locks held.
 */
void tlbtrap_request_pause(void)
{
	struct tlbtrap_task *task = &current->tlbtrap;

	if (task->pause_queued || (current->flags & PF_KTHREAD))
		return;
	init_task_work(&task->pause, run_pause);
	task->pause_queued = !task_work_add(current, &task->pause, TWA_RESUME | TWAF_NO_ALLOC);
}
EXPORT_SYMBOL_GPL(tlbtrap_request_pause);
