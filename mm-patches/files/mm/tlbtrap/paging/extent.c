// SPDX-License-Identifier: GPL-2.0
/*
 * Extents: runs of maximal blocks that could be emptied. The search takes no lock and keeps
 * no reference, so hold_by_eviction() may still fail on what it finds.
 */
#include "paging.h"

/* An anonymous page may not be on an LRU list yet. A slab can look anonymous, so check the type. */
static bool is_user_memory(struct folio *folio)
{
	return !page_has_type(&folio->page) && (folio_test_lru(folio) || folio_test_anon(folio));
}

static bool is_unpinned(struct folio *folio)
{
	bool unpinned;

	/*
	 * Without a reference the folio could be freed, and folio_expected_ref_count()
	 * would warn.
	 */
	if (!folio_try_get(folio))
		return true;
	/*
	 * Allow for our own reference, and for that of the batch that adds a folio to an
	 * LRU list.
	 */
	unpinned = is_user_memory(folio) &&
		   folio_ref_count(folio) <= folio_expected_ref_count(folio) + 1 +
					     !folio_test_lru(folio);
	folio_put(folio);
	return unpinned;
}

static bool page_can_leave(struct page *page, enum extent_kind kind)
{
	struct folio *folio = page_folio(page);

	if (PageReserved(page) || folio_test_hugetlb(folio))
		return false;
	if (kind == EXTENT_CACHE)
		return !folio_ref_count(folio) || cache_may_drop(page);
	if (is_user_memory(folio))
		return is_unpinned(folio);
	return !folio_ref_count(folio) || __folio_test_movable(folio);
}

static bool block_can_be_emptied(struct zone *zone, unsigned long block, enum extent_kind kind)
{
	for (unsigned long pfn = block; pfn < block + MAX_ORDER_NR_PAGES; ) {
		struct page *page = pfn_to_online_page(pfn);
		unsigned long order;

		if (!page || page_zone(page) != zone ||
		    get_pageblock_migratetype(page) != MIGRATE_MOVABLE || !page_can_leave(page, kind))
			return false;
		order = PageBuddy(page) ? buddy_order_unsafe(page) : compound_order(page);
		pfn += order <= MAX_PAGE_ORDER ? 1UL << order : 1;
	}
	return true;
}

bool extent_may_have(struct zone *zone, unsigned long block, enum extent_kind kind)
{
	if (contiguity_map_is_claimed(block) &&
	    (kind == EXTENT_UNCLAIMED || !contiguity_map_is_free(block)))
		return false;
	cond_resched();
	return block_can_be_emptied(zone, block, kind);
}

/* Whether every block that @extent touches is in @zone, unclaimed, and could be emptied. */
bool extent_is_usable(struct zone *zone, struct frame_run extent)
{
	unsigned long block = ALIGN_DOWN(extent.start, MAX_ORDER_NR_PAGES);

	for (; block < extent.end; block += MAX_ORDER_NR_PAGES)
		if (!extent_may_have(zone, block, EXTENT_UNCLAIMED))
			return false;
	return extent.start < extent.end;
}

/*
 * Finds the highest extent of @pages under the frame @limit, or else the longest. Blocks
 * that others have claimed are spared, so that their contiguity survives. Returns false if
 * there is no extent at all.
 */
bool extent_find(const struct paging_request *request, unsigned long pages, unsigned long limit,
		 enum extent_kind kind, struct frame_run *extent)
{
	struct zone *zone;

	*extent = (struct frame_run) {};
	for_each_request_zone(zone, request) {
		unsigned long top = ALIGN_DOWN(min(limit, zone_end_pfn(zone)), MAX_ORDER_NR_PAGES);
		struct frame_run run = { top, top };

		while (run.start >= zone->zone_start_pfn + MAX_ORDER_NR_PAGES) {
			run.start -= MAX_ORDER_NR_PAGES;
			if (!extent_may_have(zone, run.start, kind))
				run.end = run.start;
			if (run_pages(&run) > run_pages(extent))
				*extent = run;
			if (run_pages(&run) >= pages)
				return true;
		}
	}
	return run_pages(extent);
}
