// SPDX-License-Identifier: GPL-2.0
/*
 * Which region an allocation may use, and the bias towards the far end of the unmovable one.
 */
#include <linux/contiguity_map.h>

#include "contiguitas.h"

/* The entries of a free list that one search looks at, under zone->lock. */
#define BLOCKS_EXAMINED	128
#define PIECES_EXAMINED	4

#define FAR_RESERVE_SHARE	16
/* One slab cache may use 1/CACHE_SHARE of the far zone's reserve. */
#define CACHE_SHARE		8

struct page *contiguitas_fences[MAX_NUMNODES];
struct contiguitas_far contiguitas_far __read_mostly = { .nid = MAX_NUMNODES };

/* Called before the first allocation, and so before other CPUs run. */
void __init contiguitas_choose_far_zone(int nid)
{
	if (contiguitas_far.nid != MAX_NUMNODES)
		return;
	contiguitas_far.nid = nid;
	contiguitas_far.list[0].zone_idx = ZONE_DMA32;
	contiguitas_far.list[0].zone = &NODE_DATA(nid)->node_zones[ZONE_DMA32];
}

/* The rarer cases of contiguitas_prefer_far_zone(). */
bool contiguitas_try_far_zone(struct alloc_context *ac, gfp_t gfp, unsigned int order)
{
	struct zone *zone = contiguitas_far.list[0].zone;
	unsigned long kept = 0;

	if (gfp & __GFP_HIGHMEM)
		kept = zone->present_pages / 4;
	else if (!contiguitas_is_long_lived(gfp))
		kept = zone->lowmem_reserve[ZONE_NORMAL];
	if (!zone_watermark_ok(zone, order, high_wmark_pages(zone) + kept, ZONE_DMA32, 0))
		return false;
	ac->preferred_zoneref = contiguitas_far.list;
	if (!kept)
		ac->highest_zoneidx = ZONE_DMA32;
	return true;
}

/*
 * A zone keeps a reserve against allocations that could use a higher zone. Make each
 * unmovable zone's reserve against movable allocations cover the whole zone. The allocator,
 * reclaim, kswapd and compaction then all keep movable pages out of it.
 */
void contiguitas_confine(void)
{
	int nid;

	for_each_split_node(nid) {
		struct zone *movable = movable_zone_of(nid);
		struct zone *far = &NODE_DATA(nid)->node_zones[ZONE_DMA32];

		if (!managed_zone(movable))
			continue;
		/* See contiguitas_prefer_far_zone(). */
		far->lowmem_reserve[ZONE_NORMAL] = max_t(long, far->lowmem_reserve[ZONE_NORMAL],
							 zone_managed_pages(far) / FAR_RESERVE_SHARE);
		for (struct zone *zone = NODE_DATA(nid)->node_zones; zone != movable; zone++)
			zone->lowmem_reserve[ZONE_MOVABLE] = node_spanned_pages(nid);
	}
}

/*
 * Steers the first try at a new slab of a small cache to the far zone. A burst fills only a
 * few caches. The small caches hold what everybody else makes meanwhile, such as the inodes
 * and indexes of the files that they read.
 */
gfp_t contiguitas_slab_gfp(gfp_t gfp, int nid, unsigned long cache_pages)
{
	struct zone *far = &NODE_DATA(nid)->node_zones[ZONE_DMA32];

	if ((gfp & GFP_ZONEMASK) || cache_pages >= far->lowmem_reserve[ZONE_NORMAL] / CACHE_SHARE ||
	    zone_page_state(far, NR_FREE_PAGES) <= high_wmark_pages(far))
		return gfp;
	/* A memory policy does not apply to ZONE_DMA32. */
	if (in_task() && current->mempolicy)
		return gfp;
	return (gfp | __GFP_DMA32) & ~__GFP_RECLAIM;
}

/* What the unmovable regions could grow into. Limits such as TCP's must allow for that. */
unsigned long contiguitas_movable_pages(void)
{
	unsigned long pages = 0;
	int nid;

	for_each_split_node(nid)
		pages += zone_managed_pages(movable_zone_of(nid));
	return pages;
}

/* The list must not be empty. */
struct page *contiguitas_lowest_of_order(struct zone *zone, unsigned int order, int migratetype)
{
	struct list_head *list = &zone->free_area[order].free_list[migratetype];
	unsigned int left = order >= pageblock_order ? BLOCKS_EXAMINED : PIECES_EXAMINED;
	struct page *page, *lowest = list_first_entry(list, struct page, buddy_list);
	unsigned long pfn;

	if (order == MAX_PAGE_ORDER && migratetype == MIGRATE_MOVABLE &&
	    contiguity_map_lowest(zone, &pfn))
		return pfn_to_page(pfn);

	list_for_each_entry(page, list, buddy_list) {
		if (!left--) {
			/* The next search goes on from here. */
			list_rotate_to_front(&page->buddy_list, list);
			break;
		}
		lowest = min(lowest, page);
	}
	return lowest;
}

/*
 * The buddy allocator takes the smallest piece that will do. Near the boundary, that would refill
 * the gaps around the last few pages for ever. So prefer a larger piece below the fence.
 */
struct page *contiguitas_lowest(struct zone *zone, unsigned int order, int migratetype)
{
	struct page *fence = READ_ONCE(contiguitas_fences[zone_to_nid(zone)]);
	struct page *best = contiguitas_lowest_of_order(zone, order, migratetype);

	for (unsigned int next = order + 1; best >= fence && next <= MAX_PAGE_ORDER; next++) {
		struct page *page;

		if (free_area_empty(&zone->free_area[next], migratetype))
			continue;
		page = contiguitas_lowest_of_order(zone, next, migratetype);
		if (page < fence)
			best = page;
	}
	return best;
}
