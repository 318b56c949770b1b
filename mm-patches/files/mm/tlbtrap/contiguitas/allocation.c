// SPDX-License-Identifier: GPL-2.0
/*
 * What an allocation does once its region has nothing left to reclaim.
 * This file is included by mm/page_alloc.c, whose helpers are private.
 */
#include "contiguitas.h"

#define CONTIGUITAS_SPILL_TIME	(HZ / 10)

/* Allocates as @ac says, but from the zones up to @highest. */
static struct page *contiguitas_take(gfp_t gfp, unsigned int order, int alloc_flags,
				     const struct alloc_context *ac, enum zone_type highest)
{
	struct alloc_context other = *ac;

	other.highest_zoneidx = highest;
	other.preferred_zoneref = first_zones_zonelist(ac->zonelist, highest, ac->nodemask);
	return get_page_from_freelist(gfp & ~__GFP_DIRECT_RECLAIM, order, alloc_flags, &other);
}

/* Waits for the region to grow, on each node that @ac may use in turn. */
static enum wait_result contiguitas_await(gfp_t gfp, const struct alloc_context *ac,
					  enum contiguitas_side side, long timeout)
{
	enum wait_result result = NO_GROWTH;
	struct zoneref *z;
	struct zone *zone;

	for_each_zone_zonelist_nodemask(zone, z, ac->zonelist, ZONE_MOVABLE, ac->nodemask) {
		if (result == NO_GROWTH && zone_idx(zone) == ZONE_MOVABLE &&
		    node_isset(zone_to_nid(zone), contiguitas_split) && cpuset_zone_allowed(zone, gfp))
			result = resizer_wait(zone_to_nid(zone), side, timeout);
	}
	return result;
}

static enum contiguitas_side contiguitas_side_of(const struct alloc_context *ac)
{
	return ac->highest_zoneidx == ZONE_MOVABLE ? MOVABLE : UNMOVABLE;
}

/* Returns NULL if the allocation has no other region to turn to. */
static struct contiguitas_region *contiguitas_region_for(const struct alloc_context *ac)
{
	struct zone *zone = zonelist_zone(ac->preferred_zoneref);

	if (!contiguitas_enabled || !zone || ac->highest_zoneidx < ZONE_NORMAL)
		return NULL;
	return region_of(zone_to_nid(zone), contiguitas_side_of(ac));
}

static struct page *contiguitas_spill(gfp_t gfp, unsigned int order, const struct alloc_context *ac)
{
	/* A movable spill stays above the high watermark, to leave the kernel its reserves. */
	if (contiguitas_side_of(ac) == MOVABLE)
		return contiguitas_take(gfp, order, ALLOC_WMARK_HIGH | ALLOC_CPUSET, ac, ZONE_NORMAL);
	/* A page that is to be pinned would only be migrated again. */
	if (current->flags & PF_MEMALLOC_PIN)
		return NULL;
	return contiguitas_take(gfp, order, ALLOC_WMARK_MIN | ALLOC_CPUSET, ac, ZONE_MOVABLE);
}

/* For a while after a spill, other allocations spill at once instead of reclaiming in vain. */
struct page *contiguitas_spill_again(gfp_t gfp, unsigned int order, const struct alloc_context *ac)
{
	struct contiguitas_region *region = contiguitas_region_for(ac);

	if (!region || !time_before(jiffies, READ_ONCE(region->spills_until)) ||
	    order > PAGE_ALLOC_COSTLY_ORDER || (gfp & __GFP_NORETRY) || contiguitas_is_resizer())
		return NULL;
	return contiguitas_spill(gfp, order, ac);
}

/**
 * contiguitas_last_resort - wait for the region to grow, or else spill into the other one
 * @gfp: of an allocation that may sleep, and would now turn to the OOM killer
 * @order: its order
 * @ac: its context
 * @retry: set if the region has grown
 *
 * Return: the page, or NULL.
 */
struct page *contiguitas_last_resort(gfp_t gfp, unsigned int order, const struct alloc_context *ac,
				     bool *retry)
{
	struct contiguitas_region *region = contiguitas_region_for(ac);
	enum contiguitas_side side = contiguitas_side_of(ac);
	bool is_pin = current->flags & PF_MEMALLOC_PIN;
	enum wait_result result;
	struct page *page;

	*retry = false;
	if (!region)
		return NULL;
	/* A costly allocation has its own fallback, but the pinning of a hugetlb page has none. */
	if (order > PAGE_ALLOC_COSTLY_ORDER && !is_pin)
		return NULL;

	/*
	 * The resizer may use the reserves, because the little that it needs frees far
	 * more. Its migration targets may not: those allocations are allowed to fail.
	 */
	if (contiguitas_is_resizer())
		return gfp & (__GFP_MOVABLE | __GFP_NOMEMALLOC) ? NULL :
		       contiguitas_take(gfp, order, ALLOC_NO_WATERMARKS, ac, ZONE_NORMAL);

	/* The region may have grown during the reclaim. */
	page = contiguitas_take(gfp, order, ALLOC_WMARK_MIN | ALLOC_CPUSET, ac, ac->highest_zoneidx);
	if (page)
		return page;
	result = resizer_is_late() ? STILL_TRYING :
				     contiguitas_await(gfp, ac, side, CONTIGUITAS_SHORT_WAIT);
	/* An unmovable spill may be permanent, so first use the reserves, and then wait longer. */
	if (result == STILL_TRYING && side == UNMOVABLE) {
		page = contiguitas_take(gfp, order, ALLOC_WMARK_MIN | ALLOC_MIN_RESERVE | ALLOC_CPUSET,
					ac, ZONE_NORMAL);
		if (page)
			return page;
		result = contiguitas_await(gfp, ac, side, CONTIGUITAS_LONG_WAIT);
	}
	*retry = result == HAS_GROWN;
	if (*retry)
		return NULL;

	page = contiguitas_spill(gfp, order, ac);
	/* The allocation's own reclaim has left the movable region's caches alone. */
	for (int tries = 0; !page && side == UNMOVABLE && !is_pin && tries < MAX_RECLAIM_RETRIES &&
	     __perform_reclaim(gfp | __GFP_HIGHMEM | __GFP_MOVABLE, order, ac); tries++)
		page = contiguitas_spill(gfp, order, ac);
	if (page)
		WRITE_ONCE(region->spills_until, jiffies + CONTIGUITAS_SPILL_TIME);
	/* A block that is changing regions is free in neither, so wait for it. */
	else if (side == MOVABLE && result == STILL_TRYING)
		*retry = contiguitas_await(gfp, ac, side, CONTIGUITAS_LONG_WAIT) == HAS_GROWN;
	return page;
}

/* Called for each page from the slow path, since reclaim ignores watermarks and can spill too. */
void contiguitas_count_spill(struct page *page, unsigned int order, const struct alloc_context *ac)
{
	enum contiguitas_side side = contiguitas_side_of(ac);

	if (contiguitas_enabled && page && is_zone_movable_page(page) != (side == MOVABLE) &&
	    node_isset(page_to_nid(page), contiguitas_split))
		atomic_long_add(1L << order, &region_of(page_to_nid(page), side)->stats[SPILLED_PAGES]);
}
