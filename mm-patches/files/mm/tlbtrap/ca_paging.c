// SPDX-License-Identifier: GPL-2.0
/*
 * Contiguity-aware (CA) paging: give a VMA one offset between its virtual and
 * its physical addresses, and serve each demand fault with the frame that the
 * offset names. Nothing is reserved, so a target may be taken; the fault then
 * falls back to another frame.
 *
 * An offset covers a span of the VMA, normally all of it. There are more spans
 * only when the VMA grows, when no free run is long enough, or after failures.
 *
 * Lock order: placement->lock, then rover_lock or zone->lock.
 */
#include <linux/gfp.h>
#include <linux/mm.h>
#include <linux/pagemap.h>
#include <linux/slab.h>

#include "paging.h"

/* Anyone can ask for a placement that does not fit, and a drain costs every CPU. */
#define DRAIN_INTERVAL	(HZ / 10)

/* Smaller VMAs are not worth breaking a free block for. */
#define MIN_VMA_PAGES	32

#define HUGE_PAGES	(1UL << PMD_ORDER)

/*
 * Huge-page targets in a row that must fail before a span is placed again. At
 * 1, as first published, a single foreign block scatters a randomly touched VMA.
 */
unsigned int ca_failures_to_replace = 8;

struct paging_placement {
	spinlock_t lock;	/* guards the rest, against concurrent faults */
	unsigned int failures;	/* of huge-page targets, since the last hit */
	pgoff_t last_hit;
	unsigned long spill;	/* the free half of the last spill's block, or 0 */
	struct span_list placed;
};

static struct paging_placement *placement_of(struct anon_vma *anon_vma)
{
	struct paging_placement *placement = READ_ONCE(anon_vma->placement);
	struct paging_placement *winner;

	if (placement)
		return placement;

	/* Never reclaim for the sake of contiguity. */
	placement = kzalloc(sizeof(*placement), GFP_NOWAIT | __GFP_ACCOUNT);
	if (!placement)
		return NULL;
	spin_lock_init(&placement->lock);

	winner = cmpxchg(&anon_vma->placement, NULL, placement);
	if (winner) {
		kfree(placement);
		return winner;
	}
	contiguity_map_get();
	return placement;
}

void paging_placement_free(struct paging_placement *placement)
{
	kfree(placement);
	contiguity_map_put();
	if (!contiguity_map_in_use())
		next_fit_rewind();
}

static pgoff_t fault_index(const struct paging_request *request)
{
	return linear_page_index(request->vma, request->addr);
}

static struct span *find_span(struct span_list *placed, pgoff_t index)
{
	for (unsigned int i = placed->count; i--; ) {
		struct span *span = &placed->spans[i];

		if (index >= span->start && index < span->end)
			return span;
	}
	return NULL;
}

static void drop_span(struct span_list *placed, struct span *span)
{
	struct span *end = placed->spans + --placed->count;

	memmove(span, span + 1, (end - span) * sizeof(*span));
}

static struct span *add_span(struct span_list *placed, struct span span)
{
	if (placed->count == MAX_SPANS)
		drop_span(placed, placed->spans);
	placed->spans[placed->count] = span;
	return &placed->spans[placed->count++];
}

/* The widest span around @index that would overlap no other. */
static struct span gap_around(const struct span_list *placed, pgoff_t index)
{
	struct span gap = { .end = ULONG_MAX };

	for (unsigned int i = 0; i < placed->count; i++) {
		const struct span *span = &placed->spans[i];

		if (span->end <= index)
			gap.start = max(gap.start, span->end);
		else
			gap.end = min(gap.end, span->start);
	}
	return gap;
}

/*
 * The indexes around the fault that no span covers. Where the VMA has grown past
 * a span it is likely to grow again, so leave room for it to double.
 */
static struct span unplaced_part(const struct span_list *placed,
				 const struct paging_request *request)
{
	struct vm_area_struct *vma = request->vma;
	struct span gap = gap_around(placed, fault_index(request));
	pgoff_t start = vma->vm_pgoff, end = start + vma_pages(vma);
	unsigned long headroom = min(vma_pages(vma), node_present_pages(request->nid) / 16);

	if (gap.start > start)
		end += headroom;
	else if (gap.end < end)
		start -= min(start, headroom);
	return (struct span) { .start = max(start, gap.start), .end = min(end, gap.end) };
}

/* How far into a huge page @index lies. Its frame must lie as far. */
static unsigned long huge_skew(const struct paging_request *request, pgoff_t index)
{
	return (PHYS_PFN(request->addr) + index - fault_index(request)) % HUGE_PAGES;
}

static unsigned long frames_needed(const struct paging_request *request,
				   const struct span *span)
{
	return huge_skew(request, span->start) + span->end - span->start;
}

/*
 * A part that fits in one block goes where the ordinary allocator works. Behind
 * the rover, the many small VMAs would cut up every long run in turn.
 */
static bool choose_run(const struct span_list *placed, const struct paging_request *request,
		       unsigned long pages, struct frame_run *run)
{
	if (pages > MAX_ORDER_NR_PAGES)
		return next_fit_run(request, placed, pages, run);
	if (!next_fit_low_block(request, &run->start))
		return false;
	run->end = run->start + MAX_ORDER_NR_PAGES;
	return true;
}

static struct span *place(struct span_list *placed, const struct paging_request *request)
{
	struct span part = unplaced_part(placed, request);
	unsigned long needed = frames_needed(request, &part);
	unsigned long frames, skipped = 0;
	pgoff_t index = fault_index(request);
	struct frame_run run;
	pgoff_t base;

	if (!choose_run(placed, request, needed, &run))
		return NULL;
	frames = run.end - run.start;

	/* The index that the run's first frame stands for; it may wrap below 0. */
	base = part.start - huge_skew(request, part.start);
	/* A short run is used in full, for a piece of the part that holds the fault. */
	if (frames < needed)
		skipped = min(rounddown(index - base, frames), ALIGN(needed - frames, HUGE_PAGES));
	if (skipped) {
		base += skipped;
		part.start = base;
	}
	/* What the last block has to spare is room to grow. */
	part.end = min(base + frames, gap_around(placed, index).end);
	part.offset = run.start - base;

	paging_count(PAGING_PLACED);
	return add_span(placed, part);
}

static bool may_drain(void)
{
	static unsigned long last_drain;
	unsigned long last = READ_ONCE(last_drain), now = jiffies;

	return now - last >= DRAIN_INTERVAL && try_cmpxchg(&last_drain, &last, now);
}

/*
 * Pages that an earlier program freed wait on per-CPU lists, where each keeps a
 * whole block out of the map. Drain them, but only for a placement that would
 * not fit otherwise. Drops the lock.
 */
static void drain_if_short(struct paging_placement *placement,
			   const struct paging_request *request)
	__must_hold(&placement->lock)
{
	struct span part = unplaced_part(&placement->placed, request);
	unsigned long pages = frames_needed(request, &part);

	if (pages <= MAX_ORDER_NR_PAGES ||
	    next_fit_has_room(request, &placement->placed, pages) || !may_drain())
		return;

	spin_unlock(&placement->lock);
	drain_all_pages(NULL);
	spin_lock(&placement->lock);
}

static bool find_target(struct paging_placement *placement,
			const struct paging_request *request, unsigned long *pfn)
{
	pgoff_t index = fault_index(request);
	struct span *span;

	spin_lock(&placement->lock);
	span = find_span(&placement->placed, index);
	/* mremap() may have moved the VMA to where huge pages no longer line up. */
	if (span && !IS_ALIGNED(index + span->offset, 1UL << request->order)) {
		drop_span(&placement->placed, span);
		span = NULL;
	}
	if (!span) {
		drain_if_short(placement, request);
		span = find_span(&placement->placed, index) ?: place(&placement->placed, request);
	}
	if (span)
		*pfn = index + span->offset;
	spin_unlock(&placement->lock);
	return span;
}

static struct page *try_target(struct paging_placement *placement,
			       const struct paging_request *request)
{
	enum frame_failure failure;
	struct page *page;
	unsigned long pfn;

	if (!find_target(placement, request, &pfn)) {
		paging_count(PAGING_SKIP_NO_RUN);
		return NULL;
	}

	page = alloc_pages_at(request->gfp, request->order, pfn, request->nodemask, &failure);
	if (!page) {
		paging_count(PAGING_FAILED + failure);
		return NULL;
	}

	if (request->order < PMD_ORDER) {
		paging_count(PAGING_HIT);
		return page;
	}
	paging_count(PAGING_HIT_HUGE);
	scoped_guard(spinlock, &placement->lock) {
		placement->failures = 0;
		placement->last_hit = fault_index(request);
	}
	return page;
}

/*
 * Counts a failed huge-page target. After enough of them, gives up the side of
 * the span that the faults are moving into, and returns true.
 */
static bool give_up_remainder(struct paging_placement *placement,
			      const struct paging_request *request)
{
	pgoff_t index = fault_index(request);
	struct span *span;

	guard(spinlock)(&placement->lock);

	span = find_span(&placement->placed, index);
	if (!span || ++placement->failures < READ_ONCE(ca_failures_to_replace))
		return false;

	placement->failures = 0;
	if (index >= placement->last_hit)
		span->end = index;
	else
		span->start = index + HUGE_PAGES;
	if (span->start >= span->end)
		drop_span(&placement->placed, span);
	paging_count(PAGING_PLACED_AGAIN);
	return true;
}

/*
 * The ordinary allocator would take a free half block, which is as a rule another
 * of this VMA's targets, and so turn one failure into a chain of them.
 */
static struct page *spill_huge(struct paging_placement *placement,
			       const struct paging_request *request)
{
	unsigned long pfn = xchg(&placement->spill, 0);
	enum frame_failure failure;
	struct page *page = NULL;

	if (pfn)
		page = alloc_pages_at(request->gfp, PMD_ORDER, pfn, request->nodemask, &failure);
	if (!page && next_fit_low_block(request, &pfn)) {
		page = alloc_pages_at(request->gfp, PMD_ORDER, pfn, request->nodemask, &failure);
		if (page)
			WRITE_ONCE(placement->spill, pfn + HUGE_PAGES);
	}
	if (page)
		paging_count(PAGING_SPILLED_HUGE);
	return page;
}

struct page *ca_paging_alloc(const struct paging_request *request)
{
	struct paging_placement *placement;
	struct page *page;

	might_sleep();

	/* A small piece split off a placed VMA keeps its place. */
	if (vma_pages(request->vma) < MIN_VMA_PAGES &&
	    !READ_ONCE(request->vma->anon_vma->placement)) {
		paging_count(PAGING_SKIP_SMALL);
		return NULL;
	}

	placement = placement_of(request->vma->anon_vma);
	if (!placement) {
		paging_count(PAGING_SKIP_NO_MEMORY);
		return NULL;
	}

	page = try_target(placement, request);
	if (page || request->order < PMD_ORDER)
		return page;

	if (give_up_remainder(placement, request))
		page = try_target(placement, request);
	return page ?: spill_huge(placement, request);
}
