/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Shared by the files that keep page tables in order.
 *
 * Lock order:
 *   mmap_lock or a VMA's lock
 *     pools->installing
 *       a PUD's or a PMD's lock
 *         pools->lock
 *           placement->lock, and those below it in ../paging/paging.h
 */
#ifndef _MM_TLBTRAP_TABLES_H
#define _MM_TLBTRAP_TABLES_H

#include <linux/ordered_tables.h>
#include <linux/xarray.h>

#include "../paging/paging.h"

/* The frames of all of an mm's windows. Each is idle, issued, or lost to reclaim. */
struct table_pools {
	/* Held from taking a slot to installing it, or a racing fault would leave a hole. */
	spinlock_t installing;

	spinlock_t lock;		/* guards the rest, and changes of mm->table_windows */
	struct paging_placement *idle;	/* reservations, indexed by frame */
	struct xarray issued;		/* by frame; the pool holds a reference to each */
};

static inline unsigned long pte_slot(const struct table_window *window, unsigned long addr)
{
	return window->pte_pfn + (long)(addr - window->start) / (long)PMD_SIZE;
}

static inline unsigned long pmd_slot(const struct table_window *window, unsigned long addr)
{
	return window->pmd_pfn + (long)(addr - window->start) / (long)PUD_SIZE;
}

static inline const struct table_window *window_at(const struct table_windows *windows,
						   unsigned long addr)
{
	for (unsigned int i = 0; windows && i < windows->count; i++)
		if (addr >= windows->at[i].start && addr < windows->at[i].end)
			return &windows->at[i];
	return NULL;
}

static inline struct table_windows *locked_windows(struct mm_struct *mm)
{
	return rcu_dereference_protected(mm->table_windows,
					 lockdep_is_held(&mm->table_pools->lock));
}

static inline void move_charge(struct page *slot, struct page *table)
{
#ifdef CONFIG_MEMCG
	slot->memcg_data = table->memcg_data;
	table->memcg_data = 0;
#endif
}

/* slots.c */

typedef unsigned long (*slot_finder)(const struct table_window *window, unsigned long addr);

struct page *issue_slot(struct mm_struct *mm, slot_finder slot_of, unsigned long addr);

/* nested.c */

void nested_tables_gather(struct mm_struct *mm, unsigned long addr);

/* pool.c */

struct table_pools *pools_get(struct mm_struct *mm);
bool pool_may_grow(unsigned long pages);
bool pool_hold_anywhere(unsigned long pages, bool with_room, unsigned long *pfn);
bool pool_hold_at(unsigned long pfn, unsigned long pages, bool may_evict);
void pool_add(struct table_pools *pools, unsigned long pfn, unsigned long pages);
void pool_remove(struct table_pools *pools, unsigned long pfn, unsigned long end);
void pool_collect(struct table_pools *pools, unsigned long first, unsigned long last);
struct page *pool_issue(struct table_pools *pools, unsigned long pfn);

#endif /* _MM_TLBTRAP_TABLES_H */
