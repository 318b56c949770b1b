/* SPDX-License-Identifier: GPL-2.0 */
/* Shared by the files that implement TLB miss trapping. */
#ifndef _MM_TLBTRAP_POISON_H
#define _MM_TLBTRAP_POISON_H

#include <linux/percpu.h>
#include <linux/rwsem.h>
#include <linux/tlbtrap_consumer.h>

/* Stable while any mm is armed, or the lock is held. */
extern const struct tlbtrap_consumer *tlbtrap_consumer;
extern struct rw_semaphore tlbtrap_consumer_lock;

int tlbtrap_choose_marker(enum tlbtrap_marker *marker);
bool tlbtrap_watches(struct mm_struct *mm, unsigned long addr);
void tlbtrap_uncover(struct mm_struct *mm);
void tlbtrap_uncover_path(struct mm_struct *mm, unsigned long addr);
void tlbtrap_unpin_child(struct task_struct *child);

/* Set while the consumer flushes an eviction, so that the flush is not reported back to it. */
DECLARE_PER_CPU(bool, tlbtrap_evicting);

#endif /* _MM_TLBTRAP_POISON_H */
