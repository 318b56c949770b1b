// SPDX-License-Identifier: GPL-2.0
/* Where a request's frames may come from, and how many are free there. */
#include <linux/cpuset.h>
#include <linux/mempolicy.h>
#include <linux/sched/mm.h>

#include "paging.h"

void request_set_node(struct paging_request *request, int nid)
{
	request->nid = nid;
	request->one_node = nodemask_of_node(nid);
	request->nodemask = &request->one_node;
}

static enum zone_type highest_zone(const struct paging_request *request)
{
	return gfp_zone(current_gfp_context(request->gfp));
}

#define for_each_zone_in_reach(zone, z, request)					\
	for_each_zone_zonelist_nodemask(zone, z, node_zonelist((request)->nid, (request)->gfp), \
					highest_zone(request), (request)->nodemask)

/* The free pages in @zone beyond a watermark, and beyond what is kept from such requests. */
static unsigned long pages_over(const struct paging_request *request, struct zone *zone,
				unsigned long watermark)
{
	unsigned long free = zone_page_state(zone, NR_FREE_PAGES);

	return free - min(free, watermark + zone->lowmem_reserve[highest_zone(request)]);
}

/* The node to which the ordinary allocator would turn. */
static int nearest_node_with_room(const struct paging_request *request)
{
	struct zone *zone;
	struct zoneref *z;

	for_each_zone_in_reach(zone, z, request)
		if (pages_over(request, zone, low_wmark_pages(zone)) > 1UL << request->order &&
		    cpuset_zone_allowed(zone, __GFP_HARDWALL))
			return zone_to_nid(zone);
	return request->nid;
}

/* Returns false if @pol interleaves, which makes contiguity impossible. */
bool request_set_policy(struct paging_request *request, struct mempolicy *pol)
{
	if (pol->mode == MPOL_INTERLEAVE || pol->mode == MPOL_WEIGHTED_INTERLEAVE)
		return false;

	request->nid = numa_node_id();
	request->nodemask = NULL;
	if (nr_online_nodes == 1)
		return true;

	request->nodemask = policy_nodemask(request->gfp, pol, 0, &request->nid);
	request->nid = nearest_node_with_room(request);
	/* Allow only this node, so that an older offset cannot override the preference. */
	if (pol->mode == MPOL_PREFERRED || pol->mode == MPOL_LOCAL)
		request_set_node(request, request->nid);
	return true;
}

/*
 * The zones of the nearest allowed node, highest first: start with @zone NULL. Contiguity
 * is not worth using another node, and ZONE_DMA is kept for devices.
 */
struct zone *request_next_zone(const struct paging_request *request, struct zone *zone)
{
	struct zone *next;
	struct zoneref *z;

	for_each_zone_in_reach(next, z, request) {
		if (zone && (next->zone_pgdat != zone->zone_pgdat || next >= zone))
			continue;
		if (IS_ENABLED(CONFIG_ZONE_DMA) && zone_idx(next) == 0)
			continue;
		/* Skip a zone that is reserved whole, as Contiguitas's unmovable region is. */
		if (next->lowmem_reserve[highest_zone(request)] >= zone_managed_pages(next))
			continue;
		if (cpuset_zone_allowed(next, __GFP_HARDWALL))
			return next;
	}
	return NULL;
}

/* The pages that the request's zones could give without coming near to reclaim. */
unsigned long request_free_pages(const struct paging_request *request)
{
	unsigned long room = 0;
	struct zone *zone;

	for_each_request_zone(zone, request)
		room += pages_over(request, zone, high_wmark_pages(zone));
	return room;
}
