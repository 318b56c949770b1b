// SPDX-License-Identifier: GPL-2.0
/*
 * Holding and allocation of chosen frames. This file is included by
 * mm/page_alloc.c, whose free-list helpers are private.
 */

/* The free block that holds all of @pfn's @order pages. Needs zone->lock. */
static struct page *enclosing_free_block(struct zone *zone, unsigned long pfn,
					 unsigned int order)
{
	for (; order <= MAX_PAGE_ORDER; order++) {
		struct page *head = pfn_to_page(ALIGN_DOWN(pfn, 1UL << order));

		/* A zone's edge may cut through a maximal block. */
		if (page_zone(head) != zone)
			break;
		if (PageBuddy(head) && buddy_order(head) >= order)
			return head;
	}
	return NULL;
}

static void carve_from_free_block(struct zone *zone, struct page *block,
				  unsigned long pfn, unsigned int order)
{
	unsigned int level = buddy_order(block);
	unsigned long taken = 1UL << order;

	__del_page_from_free_list(block, zone, level, MIGRATE_MOVABLE);

	/*
	 * What is left is the target's buddy at each level. The buddies are likely to be
	 * the next targets, so they go to the tails of the free lists.
	 */
	while (level-- > order) {
		unsigned long size = 1UL << level;
		struct page *buddy = pfn_to_page(ALIGN_DOWN(pfn, size) ^ size);

		if (set_page_guard(zone, buddy, level)) {
			taken += size;
			continue;
		}
		__add_to_free_list(buddy, zone, level, MIGRATE_MOVABLE, true);
		set_buddy_order(buddy, level);
	}
	account_freepages(zone, -taken, MIGRATE_MOVABLE);
}

static bool take_free_frame(struct zone *zone, unsigned long pfn,
			    unsigned int order, enum frame_failure *failure)
{
	struct page *block;

	guard(spinlock_irqsave)(&zone->lock);

	block = enclosing_free_block(zone, pfn, order);
	if (!block) {
		*failure = FRAME_BUSY;
		return false;
	}
	if (get_pageblock_migratetype(block) != MIGRATE_MOVABLE) {
		*failure = FRAME_UNMOVABLE;
		return false;
	}
	carve_from_free_block(zone, block, pfn, order);
	return true;
}

static __always_inline bool zone_may_serve(struct zone *zone, gfp_t gfp, nodemask_t *nodemask)
{
	return gfp_migratetype(gfp) == MIGRATE_MOVABLE && !(gfp & __GFP_ACCOUNT) &&
	       zone_idx(zone) <= gfp_zone(gfp) &&
	       (!nodemask || node_isset(zone_to_nid(zone), *nodemask)) &&
	       cpuset_zone_allowed(zone, gfp | __GFP_HARDWALL);
}

/* Whether an allocation with these constraints may have the online frame @pfn. */
bool frames_allowed(unsigned long pfn, gfp_t gfp, nodemask_t *nodemask)
{
	return zone_may_serve(page_zone(pfn_to_page(pfn)), current_gfp_context(gfp), nodemask);
}

static bool hold_block(gfp_t gfp, unsigned long pfn, unsigned int order, nodemask_t *nodemask,
		       enum frame_failure *failure)
{
	struct page *page = pfn_to_online_page(pfn);
	struct zone *zone;

	*failure = FRAME_INVALID;
	if (!page)
		return false;

	zone = page_zone(page);
	gfp = current_gfp_context(gfp);
	*failure = FRAME_FORBIDDEN;
	if (!zone_may_serve(zone, gfp, nodemask))
		return false;

	*failure = FRAME_LOW_MEMORY;
	if (should_fail_alloc_page(gfp, order) ||
	    !zone_watermark_fast(zone, 0, low_wmark_pages(zone) + (1UL << order), gfp_zone(gfp),
				 ALLOC_WMARK_LOW, gfp))
		return false;

	if (!take_free_frame(zone, pfn, order, failure))
		return false;

	count_vm_events(PGALLOC_NORMAL - ZONE_NORMAL + zone_idx(zone), 1 << order);
	scoped_guard(preempt)
		zone_statistics(zone, zone, 1);
	return true;
}

/* The order of the first of the aligned blocks that make up a range. */
static unsigned int first_block_order(unsigned long pfn, unsigned long pages)
{
	return min_t(unsigned int, __ffs(pfn | MAX_ORDER_NR_PAGES), __fls(pages));
}

/* Gives held frames straight to the buddy lists, where they can merge. */
void release_frames(unsigned long pfn, unsigned long pages)
{
	while (pages) {
		unsigned int order = first_block_order(pfn, pages);
		struct page *page = pfn_to_page(pfn);

		free_one_page(page_zone(page), page, pfn, order, FPI_NONE);
		pfn += 1UL << order;
		pages -= 1UL << order;
	}
}

/**
 * hold_frames - take all of a range of free, movable frames off the free lists
 * @gfp: of the allocations that they are for; movable, and not kernel-accounted
 * @pfn: the first frame, which may be any number
 * @pages: how many
 * @nodemask: the nodes allowed, or NULL for all
 * @failure: set to the reason on failure
 *
 * Never reclaims, compacts or drains: the caller falls back instead.
 *
 * Return: false on failure, with no frame held.
 */
bool hold_frames(gfp_t gfp, unsigned long pfn, unsigned long pages, nodemask_t *nodemask,
		 enum frame_failure *failure)
{
	if (likely(pages == 1))
		return hold_block(gfp, pfn, 0, nodemask, failure);

	for (unsigned long held = 0; held < pages; ) {
		unsigned int order = first_block_order(pfn + held, pages - held);

		if (!hold_block(gfp, pfn + held, order, nodemask, failure)) {
			release_frames(pfn, held);
			return false;
		}
		held += 1UL << order;
	}
	return true;
}

/* Turns an unused allocation into held frames. On failure the caller no longer owns the pages. */
bool hold_allocated_pages(struct page *page, unsigned int order)
{
	/* A PFN scanner may hold a transient reference. */
	if (!page_ref_freeze(page, 1)) {
		__free_pages(page, order);
		return false;
	}
	return free_pages_prepare(page, order);
}

/* Allocates held frames, aligned to @order. As in rmqueue(), corrupt pages are leaked. */
struct page *alloc_held_pages(gfp_t gfp, unsigned int order, unsigned long pfn)
{
	struct page *page = pfn_to_page(pfn);

	if (check_new_pages(page, order))
		return NULL;

	prep_new_page(page, order, gfp, ALLOC_WMARK_LOW);
	trace_mm_page_alloc(page, order, gfp, MIGRATE_MOVABLE);
	kmsan_alloc_page(page, order, gfp);
	return page;
}

/* Holds and allocates at once. Returns the first page, or NULL. */
struct page *alloc_pages_at(gfp_t gfp, unsigned int order, unsigned long pfn,
			    nodemask_t *nodemask, enum frame_failure *failure)
{
	*failure = FRAME_INVALID;
	if (order > MAX_PAGE_ORDER || !IS_ALIGNED(pfn, 1UL << order) ||
	    !hold_block(gfp, pfn, order, nodemask, failure))
		return NULL;

	*failure = FRAME_INVALID;
	return alloc_held_pages(gfp, order, pfn);
}
EXPORT_SYMBOL_GPL(alloc_pages_at);
