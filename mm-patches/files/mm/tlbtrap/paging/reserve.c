// SPDX-License-Identifier: GPL-2.0
/*
 * Reservation-based paging, as FreeBSD has it and SpecTLB assumes: the first fault
 * in an aligned 2 MiB sets a whole huge page's frames aside, and each fault gets the
 * base page at its own place in them. With CA paging, the offset chooses the frames.
 */
#include "paging.h"

static bool hold_huge(struct mm_struct *mm, const struct paging_request *huge, bool with_ca,
		      unsigned long *pfn)
{
	unsigned long pages = with_ca ? MAX_ORDER_NR_PAGES : HUGE_PAGES;

	if (!memcg_may_hold(mm, pages) || !request_make_room(huge, pages))
		return false;
	if (with_ca && ca_hold(huge, pfn)) {
		ca_end_hold(huge, *pfn);
		return true;
	}
	if (hold_any_block(huge, PMD_ORDER, pfn))
		return true;
	/* The free memory may all be in small gaps between page cache, so drop some cache. */
	cache_clear_run(huge, 4 * MAX_ORDER_NR_PAGES);
	return hold_any_block(huge, PMD_ORDER, pfn);
}

static bool is_target(struct paging_placement *placement, pgoff_t index, unsigned long pfn)
{
	struct span *span;

	guard(spinlock)(&placement->lock);

	span = span_find(&placement->placed, index);
	return span && index + span->offset == pfn;
}

/*
 * Reserves the other half of the 4 MiB block too, which would be the next that anyone else
 * breaks.
 */
static void reserve_buddy(struct paging_placement *placement, const struct paging_request *huge,
			  unsigned long pfn)
{
	unsigned long buddy = pfn ^ HUGE_PAGES;
	pgoff_t index = huge->index + buddy - pfn;
	enum frame_failure failure;

	if (index >= huge->start && index < huge->end && is_target(placement, index, buddy) &&
	    hold_frames(huge->gfp, buddy, HUGE_PAGES, huge->nodemask, &failure) &&
	    reservation_add(placement, index, HUGE_PAGES, buddy))
		paging_count(RESERVE_MADE);
}

static noinline_for_stack void reserve_around(struct mm_struct *mm,
					      struct paging_placement *placement,
					      const struct paging_request *request, bool with_ca)
{
	struct paging_request huge = *request;
	unsigned long pfn;

	/* Reserve a whole 2 MiB at a VMA's ends too, because the VMA may grow. */
	huge.order = PMD_ORDER;
	huge.index -= huge_skew(request, request->index);
	huge.start -= min(huge.start, huge_skew(request, request->start));
	huge.end = max(huge.end, huge.index + HUGE_PAGES);

	if (hold_huge(mm, &huge, with_ca, &pfn) &&
	    reservation_add(placement, huge.index, HUGE_PAGES, pfn)) {
		paging_count(RESERVE_MADE);
		if (with_ca)
			reserve_buddy(placement, &huge, pfn);
	} else {
		reservation_forgo(placement, huge.index, HUGE_PAGES);
		paging_count(RESERVE_FAILED);
	}
}

static bool is_worth_reserving(const struct paging_request *request)
{
	return request->end - request->start >= HUGE_PAGES &&
	       request->index >= huge_skew(request, request->index);
}

static enum reservation_lookup take(struct mm_struct *mm, const struct paging_request *request,
				    bool with_ca, unsigned long *pfn)
{
	struct paging_placement *placement = READ_ONCE(*request->slot);
	enum reservation_lookup found = RESERVATION_NONE;

	if (placement)
		found = reservation_take(placement, request, pfn);
	if (found != RESERVATION_NONE || !is_worth_reserving(request))
		return found;

	placement = placement_get(request);
	if (!placement)
		return RESERVATION_NONE;

	guard(mutex)(&placement->reserving);

	found = reservation_take(placement, request, pfn);
	if (found != RESERVATION_NONE)
		return found;
	reserve_around(mm, placement, request, with_ca);
	return reservation_take(placement, request, pfn);
}

bool reserve_hold(struct mm_struct *mm, const struct paging_request *request, bool with_ca,
		  unsigned long *pfn)
{
	switch (take(mm, request, with_ca, pfn)) {
	case RESERVATION_LAST:
		paging_count(RESERVE_FILLED);
		scan_soon(mm);
		fallthrough;
	case RESERVATION_HIT:
		paging_count(RESERVE_HITS);
		return true;
	default:
		return false;
	}
}
