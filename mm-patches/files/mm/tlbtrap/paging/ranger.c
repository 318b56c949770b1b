// SPDX-License-Identifier: GPL-2.0
/*
 * A baseline after Translation Ranger (Yan et al., ISCA 2019): faults are served as usual,
 * and a background pass migrates each VMA's pages to follow an anchor, a pair of a page and
 * a frame. Whatever is in the way is migrated elsewhere.
 *
 * Only the one scanning worker adds anchors, so no two anchors get the same extent.
 */
#include <linux/swap.h>

#include "paging.h"

struct seed {
	unsigned long addr;
	unsigned long pfn;
};

static bool note_seed(const struct mapped *mapped, void *seed)
{
	if (!mapped_is_private(mapped))
		return false;
	*(struct seed *)seed = (struct seed) { mapped->addr, mapped->pfn };
	return true;
}

static bool find_anchor(struct paging_placement *placement, const struct paging_request *request,
			unsigned long *offset, struct span *unanchored)
{
	struct span *span;

	guard(spinlock)(&placement->lock);

	span = span_find(&placement->placed, request->index);
	if (span && is_congruent(request, span->offset)) {
		*offset = span->offset;
		return true;
	}
	if (span)
		span_drop(&placement->placed, span);

	*unanchored = span_gap(&placement->placed, request->index);
	unanchored->start = max(unanchored->start, request->start);
	unanchored->end = min(unanchored->end, request->end);
	/* Add no anchor to a full list: replacing anchors would move their pages for ever. */
	if (placement->placed.count == MAX_SPANS)
		unanchored->end = unanchored->start;
	return false;
}

/*
 * Anchors at the page in use if the rest can follow it, because fewer pages may then have
 * to move.
 */
static bool choose_extent(const struct paging_request *request, const struct span *part,
			  unsigned long pfn, struct frame_run *extent)
{
	unsigned long needed = frames_needed(request, part), offset = pfn - request->index;

	extent->start = part->start + offset - huge_skew(request, part->start);
	extent->end = extent->start + ALIGN(needed, HUGE_PAGES);
	if (is_congruent(request, offset) && extent_is_usable(page_zone(pfn_to_page(pfn)), *extent))
		return true;
	return extent_find(request, needed, ULONG_MAX, EXTENT_UNCLAIMED, extent);
}

static bool anchor(const struct paging_request *request, unsigned long pfn, unsigned long *offset)
{
	struct paging_placement *placement = placement_get(request);
	struct frame_run extent;
	struct span part;

	if (!placement)
		return false;
	if (find_anchor(placement, request, offset, &part))
		return true;
	if (part.start == part.end)
		return false;

	lru_add_drain_all();
	if (!choose_extent(request, &part, pfn, &extent))
		return false;

	guard(spinlock)(&placement->lock);

	/* A forked relative with another policy may share the anon_vma, and have added a span. */
	if (span_gap(&placement->placed, request->index).start > part.start ||
	    span_gap(&placement->placed, request->index).end < part.end)
		return false;
	*offset = span_place(&placement->placed, request, part, extent)->offset;
	paging_count(RANGER_ANCHORS);
	return true;
}

bool ranger_step(struct vm_area_struct *vma, unsigned long start, unsigned long end)
{
	struct mm_struct *mm = vma->vm_mm;
	struct paging_request request;
	bool anchored = false;
	unsigned long offset;
	struct seed seed;
	long moved;

	if (visit_mapped(vma, start, end, note_seed, &seed)) {
		request_for_vma(&request, GFP_HIGHUSER_MOVABLE, 0, vma, seed.addr);
		request_set_node(&request, pfn_to_nid(seed.pfn));
		anchored = request_may_evict(&request) && anchor(&request, seed.pfn, &offset);
		paging_add(RANGER_UNANCHORED, !anchored);
	}
	mmap_read_unlock(mm);
	if (!anchored)
		return false;

	moved = move_to_offset(mm, start, end, offset, true);
	if (moved < 0)
		paging_count(RANGER_FAILED);
	else
		paging_add(RANGER_PAGES_MOVED, moved);
	return moved;
}
