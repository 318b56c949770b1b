// SPDX-License-Identifier: GPL-2.0
/*
 * Where gigantic pages are taken from.
 * This file is included by mm/page_alloc.c, whose helpers are private.
 */
#include "contiguitas.h"

/* Linux has such a check, but its arguments and its answer differ between point releases. */
static bool contiguitas_may_empty(struct zone *zone, unsigned long start, unsigned long end)
{
	for (unsigned long pfn = start; pfn < end; pfn++) {
		struct page *page = pfn_to_online_page(pfn);

		if (!page || page_zone(page) != zone || PageReserved(page))
			return false;
		/* Only smaller hugetlb pages make way. A stale answer just costs an attempt. */
		if (PageHuge(page) && compound_order(compound_head(page)) > MAX_PAGE_ORDER)
			return false;
	}
	return true;
}

static struct folio *contiguitas_highest_gigantic(struct zone *zone, unsigned long pages, gfp_t gfp)
{
	unsigned long end = ALIGN_DOWN(zone_end_pfn(zone), pages);

	for (; end >= zone->zone_start_pfn + pages; end -= pages) {
		if (contiguitas_may_empty(zone, end - pages, end) &&
		    !__alloc_contig_pages(end - pages, pages, gfp))
			return pfn_folio(end - pages);
		cond_resched();
	}
	return NULL;
}

/*
 * Allocates from the top of the movable region, as a gigantic page cannot make way for the
 * boundary.
 */
struct folio *contiguitas_alloc_gigantic(int order, gfp_t gfp, int nid, nodemask_t *nodemask)
{
	struct folio *folio = NULL;
	struct zoneref *z;
	struct zone *zone;

	if (!contiguitas_enabled)
		return NULL;
	for_each_zone_zonelist_nodemask(zone, z, node_zonelist(nid, gfp), ZONE_MOVABLE, nodemask) {
		if (!folio && zone_idx(zone) == ZONE_MOVABLE)
			folio = contiguitas_highest_gigantic(zone, 1UL << order, gfp | __GFP_MOVABLE);
	}
	return folio;
}
