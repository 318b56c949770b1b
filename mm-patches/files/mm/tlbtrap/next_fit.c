// SPDX-License-Identifier: GPL-2.0
/*
 * Next-fit placement over the contiguity map.
 *
 * A placement reserves nothing, so its untouched blocks still look free. Each
 * zone's rover moves past them, which makes them the last that a later search
 * considers. Rovers move down from the top, because the ordinary allocator eats
 * from the bottom.
 */
#include <linux/cpuset.h>
#include <linux/mm.h>
#include <linux/sched/mm.h>
#include <linux/spinlock.h>

#include "paging.h"

/* Makes a search and the move of its rover one step. */
static DEFINE_SPINLOCK(rover_lock);

/* The frame below which a zone's next search starts; 0 for its top. */
static unsigned long rovers[MAX_NUMNODES][MAX_NR_ZONES];

static unsigned long *rover_of(struct zone *zone)
{
	return &rovers[zone_to_nid(zone)][zone_idx(zone)];
}

/*
 * The usable zones of the preferred node, highest first: start with @zone NULL.
 * A remote run is no bargain, and ZONE_DMA is kept for devices.
 */
static struct zone *next_zone_for(const struct paging_request *request,
				  struct zone *zone)
{
	struct zone *zones = NODE_DATA(request->nid)->node_zones;
	int idx = zone ? zone_idx(zone) - 1 : gfp_zone(current_gfp_context(request->gfp));

	if (request->nodemask && !node_isset(request->nid, *request->nodemask))
		return NULL;

	for (; idx >= 0; idx--) {
		zone = &zones[idx];
		if (IS_ENABLED(CONFIG_ZONE_DMA) && idx == 0)
			break;
		if (managed_zone(zone) && cpuset_zone_allowed(zone, __GFP_HARDWALL))
			return zone;
	}
	return NULL;
}

static unsigned long run_pages(const struct frame_run *run)
{
	return run->end - run->start;
}

/* Stops at the first run of @pages under @limit; else @best is the longest yet. */
static bool search_below(struct zone *zone, unsigned long limit,
			 unsigned long pages, struct frame_run *best)
{
	struct frame_run run = { .start = limit };

	while (contiguity_map_run_below(zone, run.start, &run)) {
		if (run_pages(&run) > run_pages(best))
			*best = run;
		if (run_pages(&run) >= pages)
			return true;
	}
	return false;
}

/*
 * Tries what lies ahead of every rover before it wraps any, since what lies
 * behind may be another placement's. Returns whether @best has room for @pages.
 */
static bool search(const struct paging_request *request, unsigned long pages,
		   struct frame_run *best)
{
	struct zone *zone = NULL;

	*best = (struct frame_run) {};
	while ((zone = next_zone_for(request, zone)))
		if (search_below(zone, READ_ONCE(*rover_of(zone)) ?: ULONG_MAX, pages, best))
			return true;
	while ((zone = next_zone_for(request, zone)))
		if (READ_ONCE(*rover_of(zone)) && search_below(zone, ULONG_MAX, pages, best))
			return true;
	return false;
}

bool next_fit_has_room(const struct paging_request *request, unsigned long pages)
{
	struct frame_run run;

	return search(request, pages, &run);
}

/*
 * Picks whole free blocks for @pages or, if no run is that long, the longest
 * run. Returns false if no block is free.
 */
bool next_fit_run(const struct paging_request *request, unsigned long pages,
		  struct frame_run *run)
{
	struct page *first;

	guard(spinlock)(&rover_lock);

	if (search(request, pages, run))
		run->start = run->end - ALIGN(pages, MAX_ORDER_NR_PAGES);

	first = run_pages(run) ? pfn_to_online_page(run->start) : NULL;
	if (first)
		WRITE_ONCE(*rover_of(page_zone(first)), run->start);
	return first;
}

/* The block that the ordinary allocator would break next. Moves no rover. */
bool next_fit_low_block(const struct paging_request *request, unsigned long *pfn)
{
	struct zone *zone = NULL;

	while ((zone = next_zone_for(request, zone)))
		if (contiguity_map_lowest(zone, pfn))
			return true;
	return false;
}

/* With no placement left to avoid, starting from the top keeps runs longest. */
void next_fit_rewind(void)
{
	guard(spinlock)(&rover_lock);

	if (!contiguity_map_in_use())
		memset(rovers, 0, nr_node_ids * sizeof(rovers[0]));
}
