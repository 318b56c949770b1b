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
 * The zones of the nearest allowed node, highest first: start with @zone NULL.
 * A run on another node is no bargain, and ZONE_DMA is kept for devices.
 */
static struct zone *next_zone_for(const struct paging_request *request,
				  struct zone *zone)
{
	enum zone_type highest = gfp_zone(current_gfp_context(request->gfp));
	struct zone *next;
	struct zoneref *z;

	for_each_zone_zonelist_nodemask(next, z, node_zonelist(request->nid, request->gfp),
					highest, request->nodemask) {
		if (zone && (next->zone_pgdat != zone->zone_pgdat || next >= zone))
			continue;
		if (IS_ENABLED(CONFIG_ZONE_DMA) && zone_idx(next) == 0)
			continue;
		if (cpuset_zone_allowed(next, __GFP_HARDWALL))
			return next;
	}
	return NULL;
}

static unsigned long run_pages(const struct frame_run *run)
{
	return run->end - run->start;
}

/* Like contiguity_map_run_below(), less the blocks that the VMA has been given. */
static bool unplaced_run_below(struct zone *zone, const struct span_list *placed,
			       unsigned long limit, struct frame_run *run)
{
again:
	if (!contiguity_map_run_below(zone, limit, run))
		return false;

	for (unsigned int i = 0; i < placed->count; i++) {
		const struct span *span = &placed->spans[i];
		unsigned long start = ALIGN_DOWN(span->start + span->offset, MAX_ORDER_NR_PAGES);
		unsigned long end = ALIGN(span->end + span->offset, MAX_ORDER_NR_PAGES);

		if (start >= run->end)
			continue;
		if (end >= run->end) {
			limit = start;
			goto again;
		}
		run->start = max(run->start, end);
	}
	return true;
}

struct search {
	const struct span_list *placed;
	unsigned long pages;
	struct frame_run best;	/* the first run that fits, or else the longest yet */
};

static bool search_below(struct search *search, struct zone *zone, unsigned long limit)
{
	struct frame_run run = { .start = limit };

	while (unplaced_run_below(zone, search->placed, run.start, &run)) {
		if (run_pages(&run) > run_pages(&search->best))
			search->best = run;
		if (run_pages(&run) >= search->pages)
			return true;
	}
	return false;
}

/*
 * Tries what lies ahead of every rover before it wraps any, since what lies
 * behind may be another VMA's. Returns whether a run fits.
 */
static bool search_node(struct search *search, const struct paging_request *request)
{
	struct zone *zone = NULL;

	while ((zone = next_zone_for(request, zone)))
		if (search_below(search, zone, READ_ONCE(*rover_of(zone)) ?: ULONG_MAX))
			return true;
	while ((zone = next_zone_for(request, zone)))
		if (READ_ONCE(*rover_of(zone)) && search_below(search, zone, ULONG_MAX))
			return true;
	return false;
}

bool next_fit_has_room(const struct paging_request *request,
		       const struct span_list *placed, unsigned long pages)
{
	struct search search = { .placed = placed, .pages = pages };

	return search_node(&search, request);
}

/*
 * Picks whole free blocks for @pages or, if no run is that long, the longest
 * run. Returns false if no block is free.
 */
bool next_fit_run(const struct paging_request *request, const struct span_list *placed,
		  unsigned long pages, struct frame_run *run)
{
	struct search search = { .placed = placed, .pages = pages };
	struct page *first;

	guard(spinlock)(&rover_lock);

	if (search_node(&search, request))
		search.best.start = search.best.end - ALIGN(pages, MAX_ORDER_NR_PAGES);
	*run = search.best;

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
