/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An attachment: a first process and the descendants that are followed, with their
 * totals and their trace.
 *
 * Lock order:
 *   exec_update_lock
 *     process->life
 *       attachment->lock, or mmap_lock and then any page-table lock
 *         process->lock
 *           ring->lock, or host_map.c's map_lock
 */
#ifndef TLBTRAP_ATTACHMENT_H
#define TLBTRAP_ATTACHMENT_H

#include <linux/irq_work.h>
#include <linux/kref.h>
#include <linux/mutex.h>
#include <linux/timekeeping.h>
#include <linux/wait.h>

#include "output/reading.h"
#include "output/ring.h"
#include "start_at.h"

struct attachment {
	/* Constant once the first process has started. */
	struct kref refs;
	struct setup *setup;
	struct ring *ring;		/* NULL unless recording */
	u64 start_ns;
	wait_queue_head_t waiters;	/* wait for the end, or for the ring to fill */

	struct code_files code;
	/* For setup->stop_after: the walks so far, and the work items that detach after a trap. */
	atomic64_t walks;
	atomic_t has_reached_limit;
	struct irq_work limit_irq_work;
	struct work_struct limit_work;

	/* See access.c. Each is set once, with no lock. */
	const struct cred *owner;	/* the credentials of the first trapped program */
	bool secret;			/* some trapped program was not readable even by @owner */

	/* Guards the rest. */
	struct mutex lock;
	struct list_head listed;	/* processes in order of start; holds references */
	struct list_head live;
	unsigned int nr_listed;
	unsigned int nr_live;
	struct reading *ended;		/* the sum of the finished processes' counters */
	size_t profile_bytes;		/* the size of their saved profiles */
	struct layout *layout;		/* of the largest finished process */
	u64 resets;
	u64 nr_admitted;
	bool counting;
	bool asleep;			/* counting has never been started */
	bool persistent;
	bool closing;			/* no process may join */
	bool finished;
};

/* Uses the lockless clock, because a tracer can trap from inside the timekeeper's update. */
static inline u64 attachment_now(const struct attachment *att)
{
	return max(ktime_get_mono_fast_ns(), att->start_ns) - att->start_ns;
}

/* attachment.c */
int attachments_init(void);
void attachments_exit(void);
int attachment_open(struct setup *setup, struct tlbtrap_request *request);
void attachment_detach(struct attachment *att);
void attachment_detach_soon(struct attachment *att);
void attachment_close(struct attachment *att);
int attachment_control(struct attachment *att, unsigned long action);
int attachment_admit(struct tlbtrap_process *process);
bool attachment_retire(struct tlbtrap_process *process);
void attachment_end(struct attachment *att);
struct tlbtrap_process *attachment_first(struct attachment *att);
void attachment_put(struct attachment *att);

/* views.c. The seq_file's private data is a process; the view is of that process's attachment. */
int view_stats(struct seq_file *m, void *unused);
int view_config(struct seq_file *m, void *unused);
int view_processes(struct seq_file *m, void *unused);
int view_profile(struct seq_file *m, void *unused);
int view_deviations(struct seq_file *m, void *unused);
int view_layout(struct seq_file *m, void *unused);

/* handle.c */
int handle_create(struct tlbtrap_process *first);

/* names.c */
int names_set(struct setup *setup, struct tlbtrap_request *request);
void names_clear(void);
struct setup *names_match(const char *filename);

#endif /* TLBTRAP_ATTACHMENT_H */
