// SPDX-License-Identifier: GPL-2.0
/*
 * The callbacks about the current task: follows it into threads, children and new
 * programs.
 *
 * A task's misses go to the process that its mm belongs to. That is not always the task's
 * own process: until it execs, a vfork() child is like one more thread of its parent.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/sched/signal.h>

#include "nested/nested.h"
#include "trap/audit.h"

static struct tlbtrap_process *get_owner(struct mm_struct *mm)
{
	struct tlbtrap_process *process;

	guard(rcu)();

	/* The process holds a reference to itself until a grace period after it is disarmed. */
	process = rcu_dereference(mm->tlbtrap);
	return process ? process_get(process) : NULL;
}

static int start_child(struct attachment *att, struct task_struct *child, bool shares_mm)
{
	struct tlbtrap_process *process = process_join(att, child, task_tgid_nr(current));
	int err;

	if (IS_ERR(process))
		return PTR_ERR(process);

	err = process_start(process, child, shares_mm ? NULL : child->mm);
	mutex_unlock(&process->life);
	if (err)
		process_finish(process);
	process_put(process);
	return err;
}

void follow_clone(struct task_struct *child, unsigned long clone_flags)
{
	struct tlbtrap_process *owner __free(process) = get_owner(current->mm);
	int err = -EPERM;

	if (!owner)
		return;

	if (clone_flags & CLONE_VM) {
		guard(mutex)(&owner->life);

		if (owner->mm == child->mm)
			threads_add(owner, child);
	}
	if (clone_flags & CLONE_THREAD)
		return;

	if (owner->att->setup->flags & TLBTRAP_CHILDREN)
		err = start_child(owner->att, child, clone_flags & CLONE_VM);
	/* The attachment is ending, so this child does not count as untrapped. */
	if (err == -ESRCH)
		return;

	guard(process)(owner);

	process_count(owner, err ? UNTRAPPED_CHILDREN : CHILDREN);
}

void follow_leaving(struct mm_struct *mm)
{
	struct tlbtrap_process *owner __free(process) = get_owner(mm);

	if (!owner)
		return;
	scoped_guard(mutex, &owner->life)
		threads_remove(owner, current);
	if (current->in_execve && owner->pid == task_tgid_nr(current))
		process_leave_program(owner);
}

/* Attaches the current process if @filename is on the list. Returns the process, or NULL. */
static struct tlbtrap_process *attach_by_name(const char *filename)
{
	struct tlbtrap_request request = { .task = current };
	struct setup *setup = names_match(filename);
	int err;

	if (!setup)
		return NULL;

	err = attachment_open(setup, &request);
	setup_put(setup);
	if (err) {
		pr_warn_ratelimited("cannot trap process %d by its name: %pe\n",
				    task_tgid_nr(current), ERR_PTR(err));
		return NULL;
	}
	return registry_get_live(task_tgid_nr(current));
}

/* Detaches the process for good, as perf does at an exec that gains privilege. */
static void give_up(struct tlbtrap_process *process)
{
	scoped_guard(process, process)
		process_count(process, UNTRAPPED_EXECS);
	process_finish(process);
}

void follow_exec(const char *filename)
{
	struct tlbtrap_process *process __free(process) = registry_get_live(task_tgid_nr(current));

	/* Hiding the counts is not enough, because each miss would still show in the run time. */
	if (access_exec_gained_privilege()) {
		if (process)
			give_up(process);
		return;
	}
	process = process ?: attach_by_name(filename);
	if (process)
		process_exec(process);
}

void follow_exit(void)
{
	struct tlbtrap_process *process __free(process) = registry_get_live(task_tgid_nr(current));

	if (process) {
		process_rename(process, current->group_leader);
		process_finish(process);
	}
}

int follow_control(unsigned long action)
{
	struct tlbtrap_process *owner __free(process) = get_owner(current->mm);

	return owner ? attachment_control(owner->att, action) : -ESRCH;
}

void follow_pause(void)
{
	struct tlbtrap_process *owner __free(process) = get_owner(current->mm);

	if (!owner)
		return;
	process_pay_flush(owner);
	audit_if_due(owner);
	if (owner->nested)
		nested_split(owner);
	if (owner->ring)
		ring_wait_for_room(owner->ring);
	start_at_wait_for_reader(owner->att);
}
