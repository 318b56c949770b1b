// SPDX-License-Identifier: GPL-2.0
/* Sets of held frames, and the ways to hold frames other than taking chosen free ones. */
#include <linux/gfp.h>

#include "paging.h"

/* The frames must lie in one aligned 2 MiB. */
void frame_set_init(struct frame_set *set, unsigned long pfn, unsigned long pages)
{
	set->base = ALIGN_DOWN(pfn, HUGE_PAGES);
	bitmap_zero(set->held, HUGE_PAGES);
	bitmap_set(set->held, pfn - set->base, pages);
}

/* Whether @set has the aligned block of @order at @pfn. @pfn may be any number. */
bool frame_set_has(const struct frame_set *set, unsigned long pfn, unsigned int order)
{
	unsigned long first = pfn - set->base, end = first + (1UL << order);

	return first < HUGE_PAGES && end <= HUGE_PAGES && IS_ALIGNED(pfn, 1UL << order) &&
	       find_next_zero_bit(set->held, end, first) == end;
}

/* Passes the block at @pfn to the caller, still held. Returns false if @set lacks the block. */
bool frame_set_take(struct frame_set *set, unsigned long pfn, unsigned int order)
{
	if (!frame_set_has(set, pfn, order))
		return false;
	bitmap_clear(set->held, pfn - set->base, 1U << order);
	return true;
}

/* Returns how many frames it has released. */
unsigned long frame_set_release(struct frame_set *set)
{
	unsigned long released = 0;
	unsigned int start, end;

	for_each_set_bitrange(start, end, set->held, HUGE_PAGES) {
		release_frames(set->base + start, end - start);
		released += end - start;
	}
	bitmap_zero(set->held, HUGE_PAGES);
	return released;
}

/* Holds the block that the buddy allocator would choose on the node, with no reclaim. */
bool hold_any_block(const struct paging_request *request, unsigned int order, unsigned long *pfn)
{
	gfp_t gfp = (request->gfp & ~(__GFP_RECLAIM | __GFP_ZERO | __GFP_COMP)) |
		    __GFP_THISNODE | __GFP_NOMEMALLOC | __GFP_NOWARN;
	struct page *page = __alloc_pages(gfp, order, request->nid, request->nodemask);

	if (!page)
		return false;
	*pfn = page_to_pfn(page);
	return hold_allocated_pages(page, order);
}

static unsigned long pages_in_use(unsigned long pfn, unsigned long pages)
{
	unsigned long used = 0;

	for (unsigned long i = 0; i < pages; i++) {
		struct page *page = pfn_to_online_page(pfn + i);

		if (!page || page_zone(page) != page_zone(pfn_to_page(pfn)))
			return ULONG_MAX;
		used += page_count(page) > 0;
		cond_resched();
	}
	return used;
}

/* The tasks that are inside alloc_contig_range() for a policy. */
static LIST_HEAD(evictors);
static DEFINE_SPINLOCK(evictors_lock);

struct evictor {
	struct list_head node;
	struct task_struct *task;
};

bool __paging_policy_is_evicting(void)
{
	struct evictor *evictor;

	guard(spinlock)(&evictors_lock);

	list_for_each_entry(evictor, &evictors, node)
		if (evictor->task == current)
			return true;
	return false;
}

/*
 * Keeps the pages on their node. Migration would otherwise turn to another node, which the
 * pages' owner may have forbidden.
 */
static int evict_within_node(unsigned long pfn, unsigned long pages)
{
	struct evictor self = { .task = current };
	int err;

	scoped_guard(spinlock, &evictors_lock)
		list_add(&self.node, &evictors);
	err = alloc_contig_range(pfn, pfn + pages, MIGRATE_MOVABLE, GFP_KERNEL | __GFP_NOWARN);
	scoped_guard(spinlock, &evictors_lock)
		list_del(&self.node);
	return err;
}

/* Holds all of a range in movable pageblocks, by migrating whatever is in it. */
bool hold_by_eviction(unsigned long pfn, unsigned long pages)
{
	unsigned long used = pages_in_use(pfn, pages);

	if (used == ULONG_MAX || evict_within_node(pfn, pages))
		return false;
	paging_add(EVICTED_PAGES, used);

	for (unsigned long i = 0; i < pages; i++) {
		if (!hold_allocated_pages(pfn_to_page(pfn + i), 0)) {
			release_frames(pfn, i);
			while (++i < pages)
				__free_page(pfn_to_page(pfn + i));
			return false;
		}
		cond_resched();
	}
	return true;
}
