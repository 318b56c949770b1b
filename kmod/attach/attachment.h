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
	wait_queue_head_t waiters;	/* for the end, or for the ring to fill */

	struct code_files code;
	/* With setup->stop_after: the walks so far, and the way from a trap to the detach. */
	atomic64_t walks;
	atomic_t has_reached_limit;
	struct irq_work limit_irq_work;
	struct work_struct limit_work;

	/* See access.c. Each is set once, with no lock. */
	const struct cred *owner;	/* of the first program that was trapped */
	bool secret;			/* not even that user could have read them all */

	/* Guards the rest. */
	struct mutex lock;
	struct list_head listed;	/* in order of start; each holds its process */
	struct list_head live;
	unsigned int nr_listed;
	unsigned int nr_live;
	struct reading *ended;		/* the sum of the processes that have */
	size_t profile_bytes;		/* kept for those */
	struct placement *placement;	/* of the largest of those */
	u64 resets;
	u64 nr_admitted;
	bool counting;
	bool asleep;			/* it has yet to be started for the first time */
	bool persistent;
	bool closing;			/* no process may join */
	bool finished;
};

/* By the clock that never waits, because a tracer can trap from inside its update. */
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

/* views.c. The seq_file's private data is a process, whose attachment is meant. */
int view_stats(struct seq_file *m, void *unused);
int view_config(struct seq_file *m, void *unused);
int view_processes(struct seq_file *m, void *unused);
int view_profile(struct seq_file *m, void *unused);
int view_deviations(struct seq_file *m, void *unused);
int view_placement(struct seq_file *m, void *unused);

/* handle.c */
int handle_create(struct tlbtrap_process *first);

/* names.c */
int names_set(struct setup *setup, struct tlbtrap_request *request);
void names_clear(void);
struct setup *names_match(const char *filename);

#endif /* TLBTRAP_ATTACHMENT_H */
