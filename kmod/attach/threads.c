// SPDX-License-Identifier: GPL-2.0
/*
 * The threads of a trapped process, and their turns at the page tables.
 *
 * Threads share their entries, so only one TLB's pages can be unpoisoned at a time. With
 * private TLBs the threads are therefore pinned to one CPU. A switch poisons the last
 * thread's pages, and the next thread gets its own pages back as it traps on them.
 *
 * Adding and removing need process->life.
 */
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <asm/tlbflush.h>

#include "process.h"
#include "trap/trap.h"

/* Threads beyond this many use the shared TLB. */
#define MAX_PRIVATE_TLBS	1024

/* How many new threads one pass over a thread group takes. */
#define BATCH			64

void threads_init(struct tlbtrap_process *process, struct task_struct *task)
{
	struct threads *threads = &process->threads;

	threads->stranger.tlb = emu_shared_thread(process->emu);
	threads->active = &threads->stranger;
	/* Spread processes over the CPUs, so that they still run in parallel with each other. */
	scoped_guard(preempt)
		threads->cpu = cpumask_any_and_distribute(&task->cpus_mask, cpu_active_mask);
	if (threads->cpu >= nr_cpu_ids)
		threads->cpu = task_cpu(task);
}

static bool is_known(struct tlbtrap_process *process, struct task_struct *task)
{
	return threads_find(&process->threads, task)->task;
}

static bool has_own_tlb(struct tlbtrap_process *process, struct thread *thread)
{
	return thread->tlb != process->threads.stranger.tlb;
}

static bool task_is_lower(struct rb_node *a, const struct rb_node *b)
{
	return rb_entry(a, struct thread, node)->task < rb_entry(b, struct thread, node)->task;
}

static void record(struct tlbtrap_process *process, enum emu_event_type type,
		   struct thread *thread)
{
	struct emu_event event = { .type = type, .thread = thread->tid };

	process_record(process, &event);
}

static void insert(struct tlbtrap_process *process, struct task_struct *task)
{
	/*
	 * Must not fail, as an unpinned thread would spoil the others' counts. The size is
	 * small.
	 */
	struct thread *thread = kzalloc(sizeof(*thread), GFP_KERNEL | __GFP_NOFAIL);
	struct threads *threads = &process->threads;
	struct emu_thread *tlb = NULL;

	if (process->private_tlbs && threads->nr_private < MAX_PRIVATE_TLBS)
		tlb = emu_thread_create(process->emu);
	thread->task = get_task_struct(task);
	thread->tid = task->pid;
	thread->tlb = tlb ?: threads->stranger.tlb;

	guard(process)(process);

	rb_add(&thread->node, &threads->tree, task_is_lower);
	process_count(process, THREADS);
	if (tlb) {
		threads->nr_private++;
		emu_thread_join(tlb);
		record(process, EMU_EVENT_THREAD_START, thread);
	} else if (process->private_tlbs) {
		process_count(process, THREADS_WITHOUT_TLB);
	}
}

void threads_add(struct tlbtrap_process *process, struct task_struct *task)
{
	if (!is_known(process, task))
		insert(process, task);
	/*
	 * Pin a known task too, because a new task is unpinned just before its clone is
	 * reported.
	 */
	if (process_takes_turns(process))
		tlbtrap_pin(task, process->threads.cpu);
}

/* Resumes after @cursor if it is still in the group, so that the batches make a single pass. */
static unsigned int get_unknown(struct tlbtrap_process *process, struct task_struct *member,
				struct task_struct *cursor, struct task_struct *found[BATCH])
{
	struct list_head *head = &member->signal->thread_head;
	struct task_struct *task;
	unsigned int count = 0;

	guard(rcu)();

	task = cursor && pid_alive(cursor) ? cursor : list_entry(head, typeof(*task), thread_node);
	list_for_each_entry_continue_rcu(task, head, thread_node) {
		if ((task->flags & PF_EXITING) || is_known(process, task))
			continue;
		found[count++] = get_task_struct(task);
		if (count == BATCH)
			break;
	}
	return count;
}

/* Adds @task and the other threads of its group. */
void threads_add_group(struct tlbtrap_process *process, struct task_struct *task)
{
	struct task_struct *found[BATCH], *cursor = NULL;
	unsigned int count;

	do {
		count = get_unknown(process, task, cursor, found);
		for (unsigned int i = 0; i < count; i++) {
			cursor = found[i];
			threads_add(process, cursor);
			put_task_struct(cursor);	/* the tree holds it now */
		}
	} while (count == BATCH);
}

/* Needs process->lock. The caller then flushes the real TLBs. */
void threads_activate(struct tlbtrap_process *process, struct thread *thread)
{
	residency_poison_thread(process, process->threads.active);
	process->threads.active = thread;
	process_count(process, THREAD_SWITCHES);
}

void threads_resumed(struct tlbtrap_process *process)
{
	scoped_guard(process, process) {
		struct thread *thread = threads_find(&process->threads, current);

		if (thread == process->threads.active || !process_takes_turns(process) ||
		    process->asleep)
			return;
		threads_activate(process, thread);
	}
	tlbtrap_flush(process->mm, 0, TLB_FLUSH_ALL);
}

/* Returns whether the real TLBs need a flush. */
static bool erase(struct tlbtrap_process *process, struct thread *thread)
{
	struct threads *threads = &process->threads;
	bool poisoned = false;

	guard(process)(process);

	if (process->mm && thread == threads->active) {
		residency_poison_thread(process, thread);
		poisoned = true;
	} else if (process->mm) {
		poisoned = residency_poison_spared(process, thread);
	}
	if (thread == threads->active)
		threads->active = &threads->stranger;

	rb_erase(&thread->node, &threads->tree);
	if (has_own_tlb(process, thread)) {
		threads->nr_private--;
		emu_thread_leave(thread->tlb);
		record(process, EMU_EVENT_THREAD_END, thread);
	}
	return poisoned;
}

void threads_remove(struct tlbtrap_process *process, struct task_struct *task)
{
	struct thread *thread = threads_find(&process->threads, task);

	if (!thread->task)
		return;

	if (erase(process, thread))
		tlbtrap_flush(process->mm, 0, TLB_FLUSH_ALL);
	if (process_takes_turns(process))
		tlbtrap_unpin(task);
	if (has_own_tlb(process, thread))
		emu_thread_destroy(thread->tlb);
	put_task_struct(task);
	kfree(thread);
}

/* Call this after the mm is disarmed. */
void threads_remove_all(struct tlbtrap_process *process)
{
	struct threads *threads = &process->threads;

	while (threads->tree.rb_node) {
		struct task_struct *task = rb_entry(threads->tree.rb_node, struct thread, node)->task;

		/* Count another process that keeps running in this mm after the owner has left. */
		if (task_tgid_nr(current) == process->pid && !same_thread_group(task, current)) {
			guard(process)(process);

			process_count(process, UNTRAPPED_CHILDREN);
		}
		threads_remove(process, task);
	}
	memset(threads->stranger.progress, 0, sizeof(threads->stranger.progress));
}
