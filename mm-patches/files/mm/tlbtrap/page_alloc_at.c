// SPDX-License-Identifier: GPL-2.0
/*
 * Allocation of a chosen frame. This file is included by mm/page_alloc.c,
 * whose free-list helpers are private.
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

	del_page_from_free_list(block, zone, level, MIGRATE_MOVABLE);

	/*
	 * What is left is the target's buddy at each level. These are likely
	 * to be the next targets, so others are to take them last.
	 */
	while (level-- > order) {
		unsigned long size = 1UL << level;
		struct page *buddy = pfn_to_page(ALIGN_DOWN(pfn, size) ^ size);

		if (set_page_guard(zone, buddy, level))
			continue;
		__add_to_free_list(buddy, zone, level, MIGRATE_MOVABLE, true);
		account_freepages(zone, size, MIGRATE_MOVABLE);
		set_buddy_order(buddy, level);
	}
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

static bool zone_may_serve(struct zone *zone, gfp_t gfp, nodemask_t *nodemask)
{
	return gfp_migratetype(gfp) == MIGRATE_MOVABLE &&
	       !(gfp & __GFP_ACCOUNT) &&
	       zone_idx(zone) <= gfp_zone(gfp) &&
	       (!nodemask || node_isset(zone_to_nid(zone), *nodemask)) &&
	       cpuset_zone_allowed(zone, gfp | __GFP_HARDWALL);
}

/**
 * alloc_pages_at - allocate the movable pages at a physical address
 * @gfp: as for alloc_pages(); must be movable, and not kernel-accounted
 * @order: log2 of the number of pages
 * @pfn: the first frame, which may be any number
 * @nodemask: the nodes allowed, or NULL for all
 * @failure: set to the reason on failure
 *
 * Never reclaims, compacts or drains: the caller falls back instead.
 *
 * Return: the first page, or NULL.
 */
struct page *alloc_pages_at(gfp_t gfp, unsigned int order, unsigned long pfn,
			    nodemask_t *nodemask, enum frame_failure *failure)
{
	struct page *page = pfn_to_online_page(pfn);
	struct zone *zone;

	*failure = FRAME_INVALID;
	if (!page || order > MAX_PAGE_ORDER || !IS_ALIGNED(pfn, 1UL << order))
		return NULL;

	zone = page_zone(page);
	gfp = current_gfp_context(gfp & gfp_allowed_mask);
	*failure = FRAME_FORBIDDEN;
	if (!zone_may_serve(zone, gfp, nodemask))
		return NULL;

	*failure = FRAME_LOW_MEMORY;
	if (should_fail_alloc_page(gfp, order) ||
	    !zone_watermark_ok(zone, 0, low_wmark_pages(zone) + (1UL << order),
			       gfp_zone(gfp), ALLOC_WMARK_LOW))
		return NULL;

	if (!take_free_frame(zone, pfn, order, failure))
		return NULL;

	/* As in rmqueue(), a corrupt page is reported and leaked. */
	*failure = FRAME_INVALID;
	if (check_new_pages(page, order))
		return NULL;

	count_vm_events(PGALLOC_NORMAL - ZONE_NORMAL + zone_idx(zone), 1 << order);
	scoped_guard(preempt)
		zone_statistics(zone, zone, 1);
	prep_new_page(page, order, gfp, ALLOC_WMARK_LOW);
	trace_mm_page_alloc(page, order, gfp, MIGRATE_MOVABLE);
	kmsan_alloc_page(page, order, gfp);
	return page;
}
EXPORT_SYMBOL_GPL(alloc_pages_at);
