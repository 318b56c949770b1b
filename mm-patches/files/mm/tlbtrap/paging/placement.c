// SPDX-License-Identifier: GPL-2.0
/* The life of a placement, and its list of spans. Spans need placement->lock. */
#include <linux/slab.h>

#include "paging.h"

struct paging_placement *placement_alloc(void)
{
	/* Never reclaim for the sake of contiguity. */
	struct paging_placement *placement = kzalloc(sizeof(*placement), GFP_NOWAIT | __GFP_ACCOUNT);

	if (placement) {
		mutex_init(&placement->reserving);
		spin_lock_init(&placement->lock);
	}
	return placement;
}

struct paging_placement *placement_create(const struct paging_request *request)
{
	struct paging_placement *placement = placement_alloc(), *winner;

	if (!placement)
		return NULL;
	placement->is_file = !request->anon_vma;
	/*
	 * A cached file outlives its reader, so it must not keep steering the ordinary
	 * allocator.
	 */
	placement->steers = !placement->is_file;

	winner = cmpxchg(request->slot, NULL, placement);
	if (winner) {
		kfree(placement);
		return winner;
	}
	if (placement->steers)
		contiguity_map_get();
	return placement;
}

static void claim(const struct span *span, int claims)
{
	struct frame_run frames = { span->start + span->offset, span->end + span->offset };

	contiguity_map_claim(frames, claims);
}

void placement_free(struct paging_placement *placement)
{
	if (placement->copies)
		placement_free(placement->copies);
	reservations_drop(placement, 0, ULONG_MAX);
	for (unsigned int i = 0; i < placement->placed.count; i++)
		claim(&placement->placed.spans[i], -1);

	if (placement->steers)
		contiguity_map_put();
	kfree(placement);
	if (!contiguity_map_in_use())
		next_fit_rewind();
}

static unsigned long distance(const struct span *span, pgoff_t index)
{
	if (index < span->start)
		return span->start - index;
	return index < span->end ? 0 : index - span->end + 1;
}

/* Returns NULL only if there are no spans. */
struct span *span_nearest(struct span_list *placed, pgoff_t index)
{
	unsigned long least = ULONG_MAX;
	struct span *nearest = NULL;

	for (unsigned int i = placed->count; least && i--; ) {
		struct span *span = &placed->spans[i];

		if (distance(span, index) < least) {
			least = distance(span, index);
			nearest = span;
		}
	}
	return nearest;
}

void span_drop(struct span_list *placed, struct span *span)
{
	struct span *end = placed->spans + --placed->count;

	claim(span, -1);
	memmove(span, span + 1, (end - span) * sizeof(*span));
}

/* If the list is full, the new span replaces the oldest. */
struct span *span_add(struct span_list *placed, struct span span)
{
	if (placed->count == MAX_SPANS) {
		span_drop(placed, placed->spans);
		paging_count(CA_FORGOTTEN);
	}
	claim(&span, 1);
	placed->spans[placed->count] = span;
	return &placed->spans[placed->count++];
}

/* Drops a span that would be empty. */
void span_resize(struct span_list *placed, struct span *span, pgoff_t start, pgoff_t end)
{
	struct span resized = { start, end, span->offset };

	if (start >= end) {
		span_drop(placed, span);
		return;
	}
	claim(&resized, 1);
	claim(span, -1);
	*span = resized;
}

/* Returns the widest free gap around @index, which no span may cover. */
struct span span_gap(const struct span_list *placed, pgoff_t index)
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

/* Puts @part on @run, or as much of it around the request's page as fits. */
struct span *span_place(struct span_list *placed, const struct paging_request *request,
			struct span part, struct frame_run run)
{
	unsigned long needed = frames_needed(request, &part), frames = run_pages(&run);
	/* The index that the run's first frame stands for; it may wrap below 0. */
	pgoff_t base = part.start - huge_skew(request, part.start);
	unsigned long skipped = 0;

	if (frames < needed)
		skipped = min(rounddown(request->index - base, frames),
			      ALIGN(needed - frames, HUGE_PAGES));
	if (skipped) {
		base += skipped;
		part.start = base;
	}
	/* The spare frames of the last block become room to grow. */
	part.end = min(base + frames, span_gap(placed, request->index).end);
	part.offset = run.start - base;
	return span_add(placed, part);
}
