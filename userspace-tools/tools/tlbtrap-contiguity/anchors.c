// SPDX-License-Identifier: GPL-2.0
/*
 * The TLB entries that hybrid coalescing would need, at each anchor distance. An anchor's
 * entry reaches the contiguous pages after it, up to the next anchor. What lies before a
 * mapping's first anchor takes an entry for each page.
 */
#include "contiguity.h"

#define NR_DISTANCES	16

static struct {
	struct sizes entries;
	uint64_t open_pages;	/* the pages so far under an anchor that is still open */
} by_distance[NR_DISTANCES];

/* Mappings of one page, which are one entry at any distance. */
static uint64_t lone_pages;

/* The mapping's latest run of pages of one size. @follows says that other runs came before it. */
static struct {
	uint64_t start;
	uint64_t end;
	bool huge;
	bool follows;
} piece;

static void close_anchor(int i)
{
	sizes_add(&by_distance[i].entries, by_distance[i].open_pages, 1);
	by_distance[i].open_pages = 0;
}

static void add_piece(int i)
{
	/* A huge page that is partly unmapped, or was split meanwhile, counts as base pages. */
	bool whole = piece.huge && !((piece.start | piece.end) % HUGE_PAGES);
	uint64_t distance = 2UL << i, page_size = whole ? HUGE_PAGES : 1;
	uint64_t anchor = smaller((piece.start + distance - 1) & -distance, piece.end);

	if (distance <= page_size) {
		close_anchor(i);
		anchor = piece.end;
	}
	if (by_distance[i].open_pages)
		by_distance[i].open_pages += anchor - piece.start;
	else
		sizes_add(&by_distance[i].entries, page_size, (anchor - piece.start) / page_size);
	if (anchor == piece.end)
		return;
	close_anchor(i);
	sizes_add(&by_distance[i].entries, distance, (piece.end - anchor) / distance);
	by_distance[i].open_pages = (piece.end - anchor) % distance;
}

static void end_piece(bool ends_mapping)
{
	if (ends_mapping && !piece.follows && piece.end - piece.start <= 1) {
		lone_pages += piece.end - piece.start;
	} else {
		for (int i = 0; i < NR_DISTANCES; i++) {
			add_piece(i);
			if (ends_mapping)
				close_anchor(i);
		}
	}
	piece.start = piece.end;
	piece.follows = !ends_mapping;
}

void anchors_visit(uint64_t page, bool huge, bool first_in_mapping)
{
	if (first_in_mapping || huge != piece.huge) {
		end_piece(first_in_mapping);
		piece.start = page;
		piece.huge = huge;
	}
	piece.end = page + 1;
}

struct anchoring anchors_end(void)
{
	struct anchoring best = {};

	end_piece(true);
	for (int i = 0; i < NR_DISTANCES; i++) {
		double needed;

		sizes_add(&by_distance[i].entries, 1, lone_pages);
		needed = sizes_coverage(&by_distance[i].entries).mappings_99;
		if (!i || needed < best.entries_99)
			best = (struct anchoring){ needed, 2UL << i };
		sizes_clear(&by_distance[i].entries);
	}
	lone_pages = 0;
	return best;
}
