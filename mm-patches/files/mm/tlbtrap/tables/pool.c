// SPDX-License-Identifier: GPL-2.0
/*
 * The frames behind an mm's windows.
 *
 * Idle frames are reservations, so reclaim can take them back. A frame that is issued as a
 * table keeps an extra reference. Linux frees tables in several ways, each after its own
 * flush or grace period; when ours is the last reference, the slot can be used again.
 */
#include <linux/mempolicy.h>
#include <linux/slab.h>

#include <asm/pgalloc.h>

#include "tables.h"

/* Movable, like the free runs in the contiguity map, but never from ZONE_MOVABLE. */
#define GFP_POOL	(GFP_USER | __GFP_MOVABLE)

/* Free frames on each side of a new pool, so that it can follow 8 GiB of growth. */
#define ROOM_TO_GROW	(8 * HUGE_PAGES)

/* A sparse terabyte must not take all that is free. */
#define MAX_SHARE_OF_FREE	16

struct table_pools *pools_get(struct mm_struct *mm)
{
	struct table_pools *pools = READ_ONCE(mm->table_pools);

	if (pools)
		return pools;
	pools = kzalloc(sizeof(*pools), GFP_KERNEL_ACCOUNT);
	if (!pools)
		return NULL;
	spin_lock_init(&pools->installing);
	spin_lock_init(&pools->lock);
	xa_init_flags(&pools->issued, XA_FLAGS_ACCOUNT);
	pools->idle = placement_alloc();

	if (!pools->idle || cmpxchg(&mm->table_pools, NULL, pools)) {
		kfree(pools->idle);
		kfree(pools);
	}
	return READ_ONCE(mm->table_pools);
}

/* Called after exit_mmap(). Only a walker that does not hold mm_users can still be running. */
void ordered_tables_exit(struct mm_struct *mm)
{
	struct table_pools *pools = mm->table_pools;
	struct table_windows *windows;

	if (!pools)
		return;
	scoped_guard(spinlock, &pools->lock) {
		windows = locked_windows(mm);
		RCU_INIT_POINTER(mm->table_windows, NULL);
		pool_remove(pools, 0, ULONG_MAX);
	}
	if (windows)
		kfree_rcu(windows, rcu);
	mm->table_pools = NULL;
	placement_free(pools->idle);
	xa_destroy(&pools->issued);
	kfree(pools);
}

/* As for an ordinary table, the task's memory policy chooses the node. */
static void init_request(struct paging_request *request)
{
	*request = (struct paging_request) { .gfp = GFP_POOL, .nid = numa_node_id() };
	request_set_policy(request, get_task_policy(current));
}

/* Uses the current task's cgroup, because a child that is being forked has none yet. */
bool pool_may_grow(unsigned long pages)
{
	struct paging_request request;

	init_request(&request);
	return pages <= request_room(&request) / MAX_SHARE_OF_FREE &&
	       memcg_may_hold(current->mm, pages) && request_make_room(&request, pages);
}

static bool hold_in_run(const struct paging_request *request, unsigned long pages,
			unsigned long room, unsigned long *pfn)
{
	enum frame_failure failure;
	struct frame_run run;

	if (!next_fit_low_run(request, pages + 2 * room, &run))
		return false;
	*pfn = run.start + room;
	return hold_frames(request->gfp, *pfn, pages, request->nodemask, &failure);
}

/* A movable allocation can come from CMA, whose owner must be able to empty it at any time. */
static bool hold_outside_cma(struct paging_request *request, unsigned int order, unsigned long *pfn)
{
	if (!hold_any_block(request, order, pfn))
		return false;
	if (!is_migrate_cma_page(pfn_to_page(*pfn)))
		return true;
	release_frames(*pfn, 1UL << order);
	request->gfp &= ~__GFP_MOVABLE;
	return hold_any_block(request, order, pfn);
}

/* @pages is a power of two, or a multiple of 2 MiB. The frames are aligned accordingly. */
bool pool_hold_anywhere(unsigned long pages, bool with_room, unsigned long *pfn)
{
	struct paging_request request;

	init_request(&request);
	if (with_room && hold_in_run(&request, pages, ROOM_TO_GROW, pfn))
		return true;
	if (pages <= HUGE_PAGES)
		return hold_outside_cma(&request, ilog2(pages), pfn);
	if (hold_in_run(&request, pages, 0, pfn))
		return true;
	cache_clear_run(&request, pages);
	return hold_in_run(&request, pages, 0, pfn);
}

static bool is_evictable(const struct paging_request *request, unsigned long pfn,
			 unsigned long pages)
{
	for (unsigned long at = pfn; at - pfn < pages; at += HUGE_PAGES) {
		struct page *page = pfn_to_online_page(at);

		if (!page || get_pageblock_migratetype(page) != MIGRATE_MOVABLE ||
		    !frames_allowed(at, request->gfp, request->nodemask))
			return false;
	}
	return request_may_evict(request);
}

/* Holds whole, aligned 2 MiB blocks from @pfn, which may be any number. */
bool pool_hold_at(unsigned long pfn, unsigned long pages, bool may_evict)
{
	struct paging_request request;
	enum frame_failure failure;

	init_request(&request);
	if (hold_frames(request.gfp, pfn, pages, request.nodemask, &failure))
		return true;
	/* Eviction moves other processes' pages, so it needs the same privilege as a segment. */
	return may_evict && has_capability_noaudit(current, CAP_SYS_NICE) &&
	       is_evictable(&request, pfn, pages) && hold_by_eviction(pfn, pages);
}

/* Takes over held frames. This and the functions below need pools->lock. */
void pool_add(struct table_pools *pools, unsigned long pfn, unsigned long pages)
{
	reservations_add(pools->idle, pfn, pages, pfn);
}

/* Passes the pool's reference to the caller. */
static void forget(struct table_pools *pools, unsigned long pfn)
{
	xa_erase(&pools->issued, pfn);
	paging_add(TABLES_ISSUED, -1);
}

/* A table that is still in use in the range stays, and is later freed like any other table. */
void pool_remove(struct table_pools *pools, unsigned long pfn, unsigned long end)
{
	unsigned long issued;
	struct page *page;

	if (pfn == end)
		return;
	reservations_drop(pools->idle, pfn, end);
	xa_for_each_range(&pools->issued, issued, page, pfn, end - 1) {
		forget(pools, issued);
		put_page(page);
	}
}

/*
 * Makes the slots whose tables were freed idle again, so that they are not charged and
 * reclaim can have them. A table that still waits for a grace period is left to be freed.
 */
void pool_collect(struct table_pools *pools, unsigned long first, unsigned long last)
{
	unsigned long pfn;
	struct page *page;

	xa_for_each_range(&pools->issued, pfn, page, first, last) {
		if (PageTable(page))
			continue;
		forget(pools, pfn);
		if (hold_allocated_pages(page, 0))
			reservation_give_back(pools->idle, pfn, pfn);
	}
}

static bool hold_slot(struct table_pools *pools, unsigned long pfn)
{
	struct paging_request request = { .index = pfn, .gfp = GFP_POOL };
	struct page *page = xa_load(&pools->issued, pfn);
	enum frame_failure failure;
	unsigned long taken;

	if (!page) {
		/* If reclaim has freed the idle frame, the frame may still be free. */
		if (reservation_take(pools->idle, &request, &taken) >= RESERVATION_HIT ||
		    hold_frames(GFP_POOL, pfn, 1, NULL, &failure))
			return true;
	} else if (page_ref_count(page) == 1) {
		forget(pools, pfn);
		if (hold_allocated_pages(page, 0))
			return true;
	}
	paging_count(page ? TABLES_HOLE_BUSY : TABLES_HOLE_LOST);
	return false;
}

/* Returns the frame as a zeroed page that is charged to nobody, or NULL. Never sleeps. */
struct page *pool_issue(struct table_pools *pools, unsigned long pfn)
{
	struct page *page;

	if (!hold_slot(pools, pfn))
		return NULL;
	page = alloc_held_pages(GFP_PGTABLE_KERNEL, 0, pfn);
	if (page && !xa_err(xa_store(&pools->issued, pfn, page, GFP_NOWAIT))) {
		get_page(page);
		paging_add(TABLES_ISSUED, 1);
	}
	return page;
}
