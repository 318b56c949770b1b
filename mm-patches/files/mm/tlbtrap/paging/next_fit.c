// SPDX-License-Identifier: GPL-2.0
/*
 * Next-fit placement over the contiguity map.
 *
 * A placement reserves nothing, so its untouched blocks still look free. Searches keep off
 * those blocks for as long as there is a fair alternative. Each zone's rover moves down
 * from the top, because the ordinary allocator allocates from the bottom.
 */
#include <linux/spinlock.h>

#include "paging.h"

/* Anyone can ask for a placement that does not fit, and a drain costs every CPU. */
#define DRAIN_INTERVAL	(HZ / 10)

/*
 * A huge, sparse VMA can claim every long run, so take a claimed run that is this many
 * times longer.
 */
#define CLAIM_DISCOUNT	8

/* Makes a search and the move of its rover atomic. */
static DEFINE_SPINLOCK(rover_lock);

/* The frame below which a zone's next search starts; 0 for its top. */
static unsigned long rovers[MAX_NUMNODES][MAX_NR_ZONES];

struct search {
	/* The only spans to avoid. If NULL, the search avoids all claimed blocks. */
	const struct span_list *placed;
	unsigned long pages;
	struct frame_run best;	/* the first run that fits, or else the longest yet */
};

static unsigned long *rover_of(struct zone *zone)
{
	return &rovers[zone_to_nid(zone)][zone_idx(zone)];
}

static bool usable_run_below(const struct search *search, struct zone *zone, unsigned long limit,
			     struct frame_run *run)
{
	if (!search->placed)
		return contiguity_map_unclaimed_below(zone, limit, run);
again:
	if (!contiguity_map_run_below(zone, limit, run))
		return false;

	for (unsigned int i = 0; i < search->placed->count; i++) {
		const struct span *span = &search->placed->spans[i];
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

static bool search_below(struct search *search, struct zone *zone, unsigned long limit)
{
	struct frame_run run = { .start = limit };

	while (usable_run_below(search, zone, run.start, &run)) {
		if (run_pages(&run) > run_pages(&search->best))
			search->best = run;
		if (run_pages(&run) >= search->pages) {
			search->best.start = run.end - ALIGN(search->pages, MAX_ORDER_NR_PAGES);
			return true;
		}
	}
	return false;
}

/* Searches ahead of every zone's rover before it wraps around. Returns whether a run fits. */
static bool search_node(struct search *search, const struct paging_request *request)
{
	struct zone *zone;

	for_each_request_zone(zone, request)
		if (search_below(search, zone, READ_ONCE(*rover_of(zone)) ?: ULONG_MAX))
			return true;
	for_each_request_zone(zone, request)
		if (READ_ONCE(*rover_of(zone)) && search_below(search, zone, ULONG_MAX))
			return true;
	return false;
}

bool next_fit_has_room(const struct paging_request *request, unsigned long pages)
{
	struct search search = { .pages = pages };

	return search_node(&search, request);
}

/*
 * Picks whole free blocks for @pages or, if no run is that long, the longest run. No block
 * overlaps @placed. Returns false if there is no such block.
 */
bool next_fit_run(const struct paging_request *request, const struct span_list *placed,
		  unsigned long pages, struct frame_run *run)
{
	struct search unclaimed = { .pages = pages }, any = { .placed = placed, .pages = pages };
	struct page *first;

	guard(spinlock)(&rover_lock);

	if (!search_node(&unclaimed, request))
		search_node(&any, request);
	*run = run_pages(&any.best) > CLAIM_DISCOUNT * run_pages(&unclaimed.best) ?
	       any.best : unclaimed.best;

	first = run_pages(run) ? pfn_to_online_page(run->start) : NULL;
	if (first)
		WRITE_ONCE(*rover_of(page_zone(first)), run->start);
	return first;
}

/* The low end of the lowest unclaimed run that fits, in the highest zone that has one. */
bool next_fit_low_run(const struct paging_request *request, unsigned long pages,
		      struct frame_run *found)
{
	struct zone *zone;

	*found = (struct frame_run) {};
	pages = ALIGN(pages, MAX_ORDER_NR_PAGES);
	for_each_request_zone(zone, request) {
		struct frame_run run = { .start = ULONG_MAX };

		while (contiguity_map_unclaimed_below(zone, run.start, &run))
			if (run_pages(&run) >= pages)
				*found = (struct frame_run) { run.start, run.start + pages };
		if (found->end)
			return true;
	}
	return false;
}

/* The block that the ordinary allocator would break next, or another zone's if it is claimed. */
bool next_fit_low_block(const struct paging_request *request, unsigned long *pfn)
{
	unsigned long lowest;
	struct zone *zone;
	bool found = false;

	for_each_request_zone(zone, request) {
		if (!contiguity_map_lowest(zone, &lowest))
			continue;
		if (!found || !contiguity_map_is_claimed(lowest))
			*pfn = lowest;
		found = true;
		if (!contiguity_map_is_claimed(lowest))
			break;
	}
	return found;
}

/* With no placement left to avoid, starting from the top keeps runs longest. */
void next_fit_rewind(void)
{
	guard(spinlock)(&rover_lock);

	if (!contiguity_map_in_use())
		memset(rovers, 0, nr_node_ids * sizeof(rovers[0]));
}

/*
 * Pages that an earlier program freed wait on per-CPU lists, where each keeps a whole block
 * out of the map. This drains the lists, for a placement that would not fit otherwise.
 */
void next_fit_drain(void)
{
	static unsigned long last_drain;
	unsigned long last = READ_ONCE(last_drain), now = jiffies;

	if (now - last >= DRAIN_INTERVAL && try_cmpxchg(&last_drain, &last, now))
		drain_all_pages(NULL);
}
