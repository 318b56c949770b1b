// SPDX-License-Identifier: GPL-2.0
/*
 * Contiguity-aware (CA) paging: give a VMA or a file one offset between its pages
 * and their frames, and serve each allocation with the frame that the offset names.
 * Nothing is reserved, so a target may be taken; the allocation then falls back.
 *
 * An offset covers a span of the VMA, normally all of it. There are more spans
 * only when the VMA grows, when no free run is long enough, or after failures.
 *
 * A hit is inlined into one function, and all else is kept out of line, because a hit must
 * cost no more than a page from a per-CPU list.
 */
#include <linux/delay.h>
#include <linux/sched/signal.h>

#include "paging.h"

/* Smaller VMAs are not worth breaking a free block for. */
#define MIN_VMA_PAGES	32
/* A cached file stays for long, and a file smaller than this would spoil a whole block. */
#define MIN_FILE_PAGES	MAX_ORDER_NR_PAGES

/* Page cache to drop beyond a placement's need, so that filling the placement hits no watermark. */
#define CLEARED_MARGIN	(4 * MAX_ORDER_NR_PAGES)

/* How long to wait for another thread to clear and map a huge page. */
#define RACE_TIMEOUT	(HZ / 2)
#define RACE_POLL_US	200

/* A flag in the note of a huge target: the frames are held, so they have no reference yet. */
#define UNALLOCATED	1UL

/*
 * Huge-page targets in a row that must fail before a span is placed again. At
 * 1, as first published, a single foreign block scatters a randomly touched VMA.
 */
unsigned int ca_failures_to_replace = 8;

enum outcome {
	HELD,
	FAILED,
	RACED,		/* another thread has served this very page */
	SHARED,		/* the frame holds this page from before a fork */
};

/*
 * The indexes around the request that no span covers. Where the VMA has grown past
 * a span it is likely to grow again, so leave room for it to double.
 */
static struct span unplaced_part(const struct span_list *placed,
				 const struct paging_request *request)
{
	struct span gap = span_gap(placed, request->index);
	pgoff_t start = request->start, end = request->end;
	unsigned long headroom = min(end - start, node_present_pages(request->nid) / 16);

	if (gap.start > start)
		end += headroom;
	else if (gap.end < end)
		start -= min(start, headroom);
	return (struct span) { .start = max(start, gap.start), .end = min(end, gap.end) };
}

static bool blocks_are_vacant(unsigned long start, unsigned long end)
{
	for (unsigned long pfn = start; pfn < end; pfn += MAX_ORDER_NR_PAGES)
		if (!contiguity_map_is_free(pfn) || contiguity_map_is_claimed(pfn))
			return false;
	return start <= end;
}

/* Gives @part the offset of the span beside it, if that span's run goes on far enough. */
static bool extend(struct span_list *placed, struct span *span, const struct span *part)
{
	unsigned long low = span->start + span->offset, high = span->end + span->offset;
	unsigned long pages = part->end - part->start;

	/* Do not extend a span of one block, which lies where the ordinary allocator works. */
	if (span->end - span->start <= MAX_ORDER_NR_PAGES)
		return false;

	if (part->start == span->end &&
	    blocks_are_vacant(ALIGN(high, MAX_ORDER_NR_PAGES),
			      ALIGN(high + pages, MAX_ORDER_NR_PAGES)))
		span_resize(placed, span, span->start, part->end);
	else if (part->end == span->start &&
		 blocks_are_vacant(ALIGN_DOWN(low - pages, MAX_ORDER_NR_PAGES),
				   ALIGN_DOWN(low, MAX_ORDER_NR_PAGES)))
		span_resize(placed, span, part->start, span->end);
	else
		return false;
	paging_count(CA_EXTENSIONS);
	return true;
}

/*
 * Files, and parts that fit in one block, go where the ordinary allocator works. Placed at
 * the rover, they would cut up every long run in turn.
 */
static bool choose_run(const struct span_list *placed, const struct paging_request *request,
		       unsigned long pages, struct frame_run *run)
{
	if (!request->anon_vma && next_fit_low_run(request, pages, run))
		return true;
	if (pages > MAX_ORDER_NR_PAGES)
		return next_fit_run(request, placed, pages, run);
	if (!next_fit_low_block(request, &run->start))
		return false;
	run->end = run->start + MAX_ORDER_NR_PAGES;
	return true;
}

static noinline struct span *place(struct span_list *placed, const struct paging_request *request)
{
	struct span *nearest = span_nearest(placed, request->index);
	struct span part = unplaced_part(placed, request);
	struct frame_run run;

	if (nearest && is_congruent(request, nearest->offset) && extend(placed, nearest, &part))
		return nearest;
	if (!choose_run(placed, request, frames_needed(request, &part), &run))
		return NULL;
	paging_count(CA_PLACEMENTS);
	return span_place(placed, request, part, run);
}

/* Checks the free total too, as a free run may be all that keeps its zone above the watermarks. */
static bool is_short_of(const struct paging_request *request, unsigned long pages)
{
	return !next_fit_has_room(request, pages) || request_free_pages(request) < pages;
}

/* A part too large for memory must be sparse, so it does not get to drop all of the page cache. */
static void clear_cache_for(const struct paging_request *request, unsigned long pages)
{
	if (pages > request_room(request))
		pages = node_present_pages(request->nid) / 16;
	if (is_short_of(request, pages))
		cache_clear_run(request, pages + CLEARED_MARGIN);
}

/* May drop the lock. Skips files, whose pages are allocated under locks that forbid the wait. */
static noinline void make_room_if_short(struct paging_placement *placement,
					const struct paging_request *request)
	__must_hold(&placement->lock)
{
	struct span part = unplaced_part(&placement->placed, request);
	unsigned long pages = frames_needed(request, &part);

	if (!request->anon_vma || !is_short_of(request, pages))
		return;

	spin_unlock(&placement->lock);
	if (pages > MAX_ORDER_NR_PAGES)
		next_fit_drain();
	clear_cache_for(request, pages);
	spin_lock(&placement->lock);
}

static __always_inline bool find_target(struct paging_placement *placement,
					const struct paging_request *request, unsigned long *pfn)
{
	struct span_list *placed = &placement->placed;
	struct span *span;

	spin_lock(&placement->lock);
	span = span_find(placed, request->index);
	if (!span) {
		make_room_if_short(placement, request);
		span = span_find(placed, request->index);
	}
	/* mremap() may have moved the VMA to where huge pages no longer line up. */
	if (span && !IS_ALIGNED(request->index + span->offset, 1UL << request->order)) {
		span_drop(placed, span);
		span = NULL;
	}
	span = span ?: place(placed, request);
	if (span)
		*pfn = request->index + span->offset;
	spin_unlock(&placement->lock);
	return span;
}

static bool is_own(const struct paging_request *request, struct folio *folio)
{
	return READ_ONCE(folio->mapping) == (void *)request->anon_vma + PAGE_MAPPING_ANON;
}

/* Finds why a target is in use. Takes no reference, as a wrong answer only costs contiguity. */
static enum outcome occupant(const struct paging_request *request, unsigned long pfn)
{
	struct page *page = pfn_to_page(pfn);
	struct folio *folio = page_folio(page);

	if (!is_own(request, folio) ||
	    READ_ONCE(folio->index) + folio_page_idx(folio, page) != request->index ||
	    !folio_mapped(folio))
		return FAILED;
	return test_bit(PG_anon_exclusive, &page->flags) ? RACED : SHARED;
}

static unsigned long *note_for(struct paging_placement *placement, unsigned long pfn)
{
	return &placement->pending[pfn / HUGE_PAGES % PENDING_SLOTS];
}

static bool is_being_filled(unsigned long pfn, const unsigned long *note)
{
	struct page *page = pfn_to_page(pfn);

	/* Pairs with ca_end_hold(): once the flag is clear, the page's reference is visible. */
	if (smp_load_acquire(note) == (pfn | UNALLOCATED))
		return true;
	/* A page that is being cleared has a reference, and no mapping yet. */
	return page_count(page) && !READ_ONCE(page_folio(page)->mapping);
}

/*
 * Waits for the thread that is filling the target. If this fault fell back now and mapped
 * its page first, the other thread's page would go to waste.
 */
static enum outcome await_occupant(const struct paging_request *request, unsigned long pfn,
				   unsigned long *note)
{
	unsigned long deadline = jiffies + RACE_TIMEOUT;

	do {
		fsleep(RACE_POLL_US);
	} while (is_being_filled(pfn, note) && time_before(jiffies, deadline) &&
		 !fatal_signal_pending(current));
	/* Check only the owner: the page's index and map count may not be written yet. */
	if (is_own(request, page_folio(pfn_to_page(pfn))))
		return RACED;

	/* The frames have passed to someone else, who is not worth a second wait. */
	cmpxchg(note, pfn, 0);
	return FAILED;
}

/* @note is NULL unless this placement has lately held the target. */
static noinline enum outcome judge_failure(const struct paging_request *request, unsigned long pfn,
					   enum frame_failure failure, unsigned long *note)
{
	enum outcome outcome = FAILED;

	if (failure == FRAME_BUSY && request->anon_vma)
		outcome = occupant(request, pfn);
	if (failure == FRAME_BUSY && outcome == FAILED && note)
		outcome = await_occupant(request, pfn, note);
	if (outcome == FAILED)
		paging_count(CA_FAILED + failure);
	return outcome;
}

static noinline enum outcome hold_huge_target(struct paging_placement *placement,
					      const struct paging_request *request,
					      unsigned long pfn)
{
	unsigned long *note = note_for(placement, pfn);
	enum frame_failure failure;

	/*
	 * Hold and note under one lock, so that a thread that loses the race finds the
	 * winner's note.
	 */
	scoped_guard(spinlock, &placement->lock) {
		if (hold_frames(request->gfp, pfn, HUGE_PAGES, request->nodemask, &failure)) {
			WRITE_ONCE(*note, pfn | UNALLOCATED);
			placement->failures = 0;
			placement->last_hit = request->index;
			paging_count(CA_HITS_HUGE);
			return HELD;
		}
	}
	if ((READ_ONCE(*note) & ~UNALLOCATED) != pfn)
		note = NULL;
	return judge_failure(request, pfn, failure, note);
}

static __always_inline enum outcome try_target(struct paging_placement *placement,
					       const struct paging_request *request,
					       unsigned long *pfn)
{
	enum frame_failure failure;

	if (!find_target(placement, request, pfn)) {
		paging_count(CA_SKIP_NO_RUN);
		return FAILED;
	}
	if (request->order == PMD_ORDER && request->anon_vma)
		return hold_huge_target(placement, request, *pfn);

	if (!hold_frames(request->gfp, *pfn, 1UL << request->order, request->nodemask, &failure))
		return judge_failure(request, *pfn, failure, NULL);
	paging_count(request->anon_vma ? CA_HITS : CA_HITS_FILE);
	return HELD;
}

/*
 * Counts a failed huge-page target. After enough of them, gives up the side of
 * the span that the faults are moving into, and returns true.
 */
static bool give_up_remainder(struct paging_placement *placement, pgoff_t index)
{
	struct span *span;

	guard(spinlock)(&placement->lock);

	span = span_find(&placement->placed, index);
	if (!span || ++placement->failures < READ_ONCE(ca_failures_to_replace))
		return false;

	placement->failures = 0;
	if (index >= placement->last_hit)
		span_resize(&placement->placed, span, span->start, index);
	else
		span_resize(&placement->placed, span, index + HUGE_PAGES, span->end);
	paging_count(CA_REPLACEMENTS);
	return true;
}

/*
 * Holds a huge page in a low block. The ordinary allocator would take a free half block, which is
 * usually another of this VMA's targets, and so turn one failure into a chain of failures.
 */
static noinline bool hold_low_huge(struct paging_placement *placement,
				   const struct paging_request *request, unsigned long *pfn)
{
	enum frame_failure failure;

	/*
	 * Lock, because threads that lost one target come here together and would pick one
	 * block.
	 */
	guard(spinlock)(&placement->lock);

	*pfn = placement->spill;
	placement->spill = 0;
	if (!*pfn || !hold_frames(request->gfp, *pfn, HUGE_PAGES, request->nodemask, &failure)) {
		if (!next_fit_low_block(request, pfn) ||
		    !hold_frames(request->gfp, *pfn, HUGE_PAGES, request->nodemask, &failure))
			return false;
		placement->spill = *pfn + HUGE_PAGES;
	}
	return true;
}

static noinline enum outcome hold_huge_elsewhere(struct paging_placement *placement,
						 const struct paging_request *request,
						 unsigned long *pfn)
{
	enum outcome outcome = FAILED;

	if (give_up_remainder(placement, request->index))
		outcome = try_target(placement, request, pfn);
	if (outcome != FAILED || !hold_low_huge(placement, request, pfn))
		return outcome;
	paging_count(CA_SPILLS_HUGE);
	return HELD;
}

static __always_inline enum outcome hold_in(const struct paging_request *request, unsigned long *pfn)
{
	struct paging_placement *placement = placement_get(request);
	enum outcome outcome;

	if (!placement) {
		paging_count(CA_SKIP_NO_MEMORY);
		return FAILED;
	}

	outcome = try_target(placement, request, pfn);
	if (outcome != FAILED || request->order != PMD_ORDER)
		return outcome;
	return hold_huge_elsewhere(placement, request, pfn);
}

/* After a fork the old frames are still in use, so the copies get offsets of their own. */
static noinline_for_stack enum outcome hold_for_copy(const struct paging_request *request,
						     unsigned long *pfn)
{
	struct paging_request copy = *request;

	copy.slot = &READ_ONCE(*request->slot)->copies;
	paging_count(CA_COPIES);
	return hold_in(&copy, pfn);
}

/* Holds frames for the request. Returns false to leave the request to the ordinary allocator. */
bool ca_hold(const struct paging_request *request, unsigned long *pfn)
{
	unsigned long least = request->anon_vma ? MIN_VMA_PAGES : MIN_FILE_PAGES;
	enum outcome outcome;

	might_sleep_if(request->anon_vma);

	/* A small piece split off a placed VMA keeps its place. */
	if (request->end - request->start < least && !READ_ONCE(*request->slot)) {
		paging_add(CA_SKIP_SMALL, !!request->anon_vma);
		return false;
	}

	outcome = hold_in(request, pfn);
	if (outcome == SHARED)
		outcome = hold_for_copy(request, pfn);
	if (outcome != RACED)
		return outcome == HELD;

	paging_count(CA_RACES);
	/*
	 * The fault will drop its page, so give it a low page: a dropped target would
	 * linger on a per-CPU list.
	 */
	return request->order == PMD_ORDER && hold_low_huge(READ_ONCE(*request->slot), request, pfn);
}

/* Call this after ca_hold() of an anonymous huge page, once the page is allocated or reserved. */
void ca_end_hold(const struct paging_request *request, unsigned long pfn)
{
	for (struct paging_placement *placement = READ_ONCE(*request->slot); placement;
	     placement = READ_ONCE(placement->copies))
		cmpxchg(note_for(placement, pfn), pfn | UNALLOCATED, pfn);
}
