// SPDX-License-Identifier: GPL-2.0
/*
 * The OS side of direct segments: a large mapping is a primary region, and is
 * filled at once from a single run of frames. If no run is free, one is made.
 */
#include <linux/sched/signal.h>
#include <linux/swap.h>

#include "paging.h"

/* A page may be pinned between the search for an extent and its eviction. */
#define EXTENT_ATTEMPTS	3

unsigned int segment_min_pages = SZ_32M >> PAGE_SHIFT;

/* Held until a run is claimed, so that no segment is evicted for another. */
static DEFINE_MUTEX(segment_mutex);

static bool hold_free_run(const struct paging_request *request, unsigned long skew,
			  unsigned long pages, unsigned long *pfn)
{
	static const struct span_list nothing_placed;
	enum frame_failure failure;
	struct frame_run run;

	if (!next_fit_has_room(request, skew + pages))
		next_fit_drain();
	if (!next_fit_run(request, &nothing_placed, skew + pages, &run) ||
	    run_pages(&run) < skew + pages)
		return false;
	*pfn = run.start + skew;
	return hold_frames(request->gfp, *pfn, pages, request->nodemask, &failure);
}

static bool hold_extent(const struct paging_request *request, unsigned long skew,
			unsigned long pages, unsigned long *pfn)
{
	struct frame_run extent = { .start = ULONG_MAX };

	/* A file's page that waits to join an LRU list would look unmovable. */
	lru_add_drain_all();
	for (int attempt = 0; attempt < EXTENT_ATTEMPTS && !fatal_signal_pending(current);
	     attempt++) {
		/*
		 * A transient reference may be gone by the second try, so only the third
		 * looks lower.
		 */
		unsigned long limit = attempt < 2 ? ULONG_MAX : extent.start;

		if (!extent_find(request, skew + pages, limit, EXTENT_MOVABLE, &extent) ||
		    run_pages(&extent) < skew + pages)
			return false;
		*pfn = extent.start + skew;
		if (hold_by_eviction(*pfn, pages)) {
			paging_count(SEGMENT_COMPACTED);
			return true;
		}
	}
	return false;
}

/* Adds a span only to claim the run. It replaces the spans of memory that was here before. */
static void claim_run(struct paging_placement *placement, struct span run)
{
	struct span_list *placed = &placement->placed;

	guard(spinlock)(&placement->lock);

	for (unsigned int i = placed->count; i--; )
		if (placed->spans[i].start < run.end && placed->spans[i].end > run.start)
			span_drop(placed, &placed->spans[i]);
	span_add(placed, run);
}

void segment_populate(struct population *population)
{
	const struct paging_request *request = &population->request;
	unsigned long pages = population->end - request->index, pfn;
	unsigned long skew = huge_skew(request, request->index);
	bool held;

	if (mutex_lock_killable(&segment_mutex))
		return;
	held = hold_free_run(request, skew, pages, &pfn) || hold_extent(request, skew, pages, &pfn);
	if (held)
		claim_run(population->placement,
			  (struct span) { request->index, population->end, pfn - request->index });
	mutex_unlock(&segment_mutex);

	paging_count(held ? SEGMENT_MADE : SEGMENT_FAILED);
	if (held)
		populate_next(population, pfn, pages);
}
