// SPDX-License-Identifier: GPL-2.0
/*
 * Eager paging, from Redundant Memory Mappings: fill a request for memory at once,
 * from the largest free blocks that it can use.
 *
 * The original raises the buddy allocator's largest order. The blocks that such an
 * allocator would have are the aligned powers of two in the contiguity map.
 */
#include "paging.h"

unsigned int eager_min_pages = 8;
/* The limit on request_fragmentation(), in percent. */
unsigned int eager_max_fragmentation = 50;

struct block {
	unsigned long pfn;
	unsigned int order;
};

/* A buddy allocator splits the smallest block that is large enough. */
static bool is_better(struct block candidate, struct block best, unsigned int wanted)
{
	if (best.order < wanted)
		return candidate.order > best.order;
	return candidate.order >= wanted && candidate.order < best.order;
}

/* The free block from which to take 2^@wanted pages, or else the largest; of order 0 if none. */
static struct block find_block(const struct paging_request *request, unsigned int wanted)
{
	struct block best = {};
	struct zone *zone;

	for_each_request_zone(zone, request) {
		struct frame_run run = { .start = ULONG_MAX };

		while (best.order != wanted && contiguity_map_run_below(zone, run.start, &run)) {
			while (run_pages(&run)) {
				unsigned int order = min(__ffs(run.end), __fls(run_pages(&run)));
				struct block top = { run.end - (1UL << order), order };

				if (is_better(top, best, wanted))
					best = top;
				run.end = top.pfn;
			}
		}
	}
	return best;
}

/* Returns the number of frames that it holds from @pfn on: a power of two up to @pages, or 0. */
static unsigned long hold_aligned(const struct paging_request *request, unsigned long pages,
				  unsigned long *pfn)
{
	unsigned long skew = huge_skew(request, request->index);
	enum frame_failure failure;
	int order;

	/*
	 * Take small blocks up to a 2 MiB boundary first, so that the large blocks map as
	 * huge pages.
	 */
	if (skew && pages >= 2 * HUGE_PAGES - skew)
		pages = HUGE_PAGES - skew;
	order = __fls(pages);

	if (order >= MAX_PAGE_ORDER) {
		struct block block = find_block(request, order);

		*pfn = block.pfn;
		pages = 1UL << min_t(unsigned int, order, block.order);
		if (block.order && hold_frames(request->gfp, *pfn, pages, request->nodemask, &failure))
			return pages;
	}

	for (order = min(order, PMD_ORDER); order >= 0; order--)
		if (hold_any_block(request, order, pfn))
			return 1UL << order;
	return 0;
}

/* Like hold_aligned(), for any number of frames up to @pages. */
static unsigned long hold_unaligned(const struct paging_request *request, unsigned long pages,
				    unsigned long *pfn)
{
	static const struct span_list nothing_placed;
	unsigned long skew = huge_skew(request, request->index);
	enum frame_failure failure;
	struct frame_run run;

	if (pages <= HUGE_PAGES) {
		if (!hold_any_block(request, order_base_2(pages), pfn))
			return 0;
		release_frames(*pfn + pages, roundup_pow_of_two(pages) - pages);
		return pages;
	}

	if (!next_fit_run(request, &nothing_placed, skew + pages, &run))
		return 0;
	*pfn = run.start + skew;
	pages = min(pages, run.end - *pfn);
	return hold_frames(request->gfp, *pfn, pages, request->nodemask, &failure) ? pages : 0;
}

void eager_populate(struct population *population, bool aligned)
{
	const struct paging_request *request = &population->request;
	unsigned long pages = population->end - request->index, pfn;

	if (request_fragmentation(request) > READ_ONCE(eager_max_fragmentation)) {
		paging_count(EAGER_SKIP_FRAGMENTED);
		return;
	}
	if (pages > MAX_ORDER_NR_PAGES && !next_fit_has_room(request, pages)) {
		next_fit_drain();
		if (!next_fit_has_room(request, pages))
			cache_clear_run(request, pages + (aligned ? rounddown_pow_of_two(pages) : 0));
	}

	do {
		unsigned long left = population->end - request->index;

		/* Others may have taken memory meanwhile. What is left is paged on demand. */
		if (!memcg_has_room(population->vma->vm_mm, left) || !request_make_room(request, left))
			pages = 0;
		else
			pages = (aligned ? 0 : hold_unaligned(request, left, &pfn)) ?:
				hold_aligned(request, left, &pfn);
		paging_count(pages ? EAGER_BLOCKS : POPULATE_SKIP_PRESSURE);
	} while (pages && populate_next(population, pfn, pages));
}
