/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An attachment: one process being trapped, through all the programs that it
 * executes.
 *
 * Lock order:
 *   exec_update_lock
 *     attachment->life
 *       registry_lock, or mmap_lock and then any page-table lock
 *         attachment->lock
 */
#ifndef TLBTRAP_ATTACHMENT_H
#define TLBTRAP_ATTACHMENT_H

#include <linux/kref.h>
#include <linux/mutex.h>
#include <linux/spinlock.h>
#include <linux/timekeeping.h>
#include <linux/tlbtrap_consumer.h>
#include <linux/wait.h>

#include "emulator.h"
#include "footprint.h"
#include "grace.h"
#include "range_cache.h"

struct attachment_counters {
	u64 traps;
	u64 raced;		/* the entry was no longer poisoned */
	u64 rewritten;		/* a resident entry had been written anew */
	u64 spared;		/* evictions that had to be put off */
	u64 execs;
	u64 lost_execs;		/* the new program could not be armed */
	atomic64_t untrappable;
	atomic64_t children;
};

struct tlbtrap_attachment {
	/* Constant. */
	struct kref refs;
	struct pid *pid;
	u32 flags;
	char *config;
	wait_queue_head_t finish_waiters;

	/* Under registry_lock. */
	struct list_head node;
	struct proc_dir_entry *proc_dir;

	/* Orders arming, exec and the end. */
	struct mutex life;
	/* Under @life, and constant while armed. Holds a user of the mm. */
	struct mm_struct *mm;
	/* Under @mm's mmap lock; constant once @finished. */
	struct peak_footprint footprint;

	/* Guards the rest. Never taken in an interrupt. */
	spinlock_t lock;
	/* Set under @life too. */
	bool finished;
	u64 start_ns;		/* 0 until first armed */
	u64 end_ns;
	struct emu *emu;	/* NULL once @final_stats stands in for it */
	char *final_stats;
	struct attachment_counters counters;
	struct range_cache ranges;
	struct grace grace[GRACE_SLOTS];
};

/* The run's clock, which stops at the end. Needs att->lock. */
static inline u64 attachment_now(const struct tlbtrap_attachment *att)
{
	if (!att->start_ns)
		return 0;
	return (att->finished ? att->end_ns : ktime_get_ns()) - att->start_ns;
}

/* attachment.c */
int attachment_open(struct tlbtrap_request *request);
void attachment_finish(struct tlbtrap_attachment *att);
void attachment_close(struct tlbtrap_attachment *att);
void attachment_put(struct tlbtrap_attachment *att);
void attachment_exec(void);
void attachment_exit(void);

/* residency.c */
enum tlbtrap_outcome residency_trap(struct tlbtrap_attachment *att, struct pt_regs *regs,
				    unsigned long error_code, unsigned long addr);
void residency_flush(struct tlbtrap_attachment *att, const struct tlbtrap_flush *flush);

/* regions.c */
void regions_mapped(struct tlbtrap_attachment *att, struct vm_area_struct *vma,
		    enum tlbtrap_region_change change, unsigned long start, unsigned long end);
void regions_unmapping(struct tlbtrap_attachment *att, unsigned long start, unsigned long end);
void regions_start_program(struct tlbtrap_attachment *att);

/* registry.c */
int registry_init(void);
void registry_exit(void);
int registry_add(struct tlbtrap_attachment *att);
int registry_publish(struct tlbtrap_attachment *att);
void registry_remove(struct tlbtrap_attachment *att);
void registry_keep(struct tlbtrap_attachment *att);
struct tlbtrap_attachment *registry_get_live(struct pid *pid);

/* stats.c */
struct seq_file;
char *stats_text(struct tlbtrap_attachment *att);
int stats_show(struct seq_file *m, void *unused);

/* handle.c */
int handle_create(struct tlbtrap_attachment *att);

#endif /* TLBTRAP_ATTACHMENT_H */
