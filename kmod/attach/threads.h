/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TLBTRAP_THREADS_H
#define TLBTRAP_THREADS_H

#include <linux/rbtree.h>
#include <linux/sched.h>
#include <linux/tlbtrap_consumer.h>

#include "emulator.h"
#include "trap/forward_progress.h"

/* A task that runs in a process's mm. */
struct thread {
	struct rb_node node;
	struct task_struct *task;	/* holds a reference */
	pid_t tid;			/* the first TID; an exec can change the task's */
	struct emu_thread *tlb;		/* private, or the shared thread */
	struct progress progress[PROGRESS_LEVELS];
	/* The level of its last trap, or NULL. Deeper levels are empty. */
	struct progress *last_progress;
	/* Addresses of huge pages that lie on smaller host pages; 0 for none. */
	unsigned long to_split;
	unsigned long unsplittable;
};

/* Changing the tree needs process->life and process->lock. The other fields need process->lock. */
struct threads {
	struct rb_root tree;		/* by task */
	/*
	 * Stands for any task that was not seen to start, such as a kernel thread that
	 * borrows the mm.
	 */
	struct thread stranger;
	struct thread *active;		/* the unpoisoned entries are this thread's TLB */
	const void *last_trapped;	/* only compared: the thread may be gone */
	unsigned int nr_private;
	unsigned int cpu;		/* where the threads take turns, with private TLBs */
};

void threads_init(struct tlbtrap_process *process, struct task_struct *task);
void threads_add(struct tlbtrap_process *process, struct task_struct *task);
void threads_add_group(struct tlbtrap_process *process, struct task_struct *task);
void threads_remove(struct tlbtrap_process *process, struct task_struct *task);
void threads_remove_all(struct tlbtrap_process *process);
void threads_activate(struct tlbtrap_process *process, struct thread *thread);
void threads_resumed(struct tlbtrap_process *process);

/* Needs process->life or process->lock. */
static inline struct thread *threads_find(struct threads *threads, const struct task_struct *task)
{
	struct rb_node *node = threads->tree.rb_node;

	while (node) {
		struct thread *thread = rb_entry(node, struct thread, node);

		if (thread->task == task)
			return thread;
		node = task < thread->task ? node->rb_left : node->rb_right;
	}
	return &threads->stranger;
}

#endif /* TLBTRAP_THREADS_H */
