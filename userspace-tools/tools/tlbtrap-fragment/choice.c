// SPDX-License-Identifier: GPL-2.0
/* Choosing the pages to hold: aligned pieces of physical memory, or single pages. */
#include "fragment.h"

/* A slot is a huge page of physical memory, and a unit is a huge page of the pool. */
#define UNKNOWN		UINT32_MAX
#define NOT_HUGE	(UINT32_MAX - 1)

struct survey {
	const struct pool *pool;
	uint32_t *slot_of_unit;
	uint32_t *unit_of_slot;
	uint64_t nr_slots;
	uint64_t piece_slots;
};

static uint32_t *unknowns(uint64_t count)
{
	return memset(resize(NULL, count, sizeof(uint32_t)), 0xff, count * sizeof(uint32_t));
}

static uint64_t touch(const char *address)
{
	*(const volatile char *)address;
	return own_frame(address);
}

/* Locating a unit touches it, which makes the kernel clear it, so locate as few as possible. */
static uint32_t locate(struct survey *survey, uint64_t unit)
{
	const char *start = survey->pool->base + unit * HUGE_BYTES;
	uint32_t *slot = &survey->slot_of_unit[unit];
	uint64_t frame;

	if (*slot != UNKNOWN)
		return *slot;
	frame = touch(start);
	*slot = NOT_HUGE;
	if (frame % HUGE_PAGES == 0 && frame / HUGE_PAGES < survey->nr_slots &&
	    touch(start + HUGE_BYTES - 1) == frame + HUGE_PAGES - 1) {
		*slot = frame / HUGE_PAGES;
		survey->unit_of_slot[*slot] = unit;
	}
	return *slot;
}

static bool is_whole(const struct survey *survey, uint64_t piece)
{
	for (uint64_t i = 0; i < survey->piece_slots; i++) {
		if (survey->unit_of_slot[piece * survey->piece_slots + i] == UNKNOWN)
			return false;
	}
	return true;
}

/* Units that were taken one after the other are as a rule neighbours in memory too. */
static void locate_neighbours(struct survey *survey, uint64_t unit, int step, uint64_t piece)
{
	do {
		unit += step;
	} while (!is_whole(survey, piece) && unit < survey->pool->units &&
		 locate(survey, unit) / survey->piece_slots == piece);
}

static bool keep_piece_around(struct survey *survey, uint64_t unit)
{
	uint64_t slot = locate(survey, unit), piece = slot / survey->piece_slots;
	/* The allocator hands out the lower half of a block first. */
	int step = slot % 2 ? -1 : 1;

	if (slot == NOT_HUGE)
		return false;
	locate_neighbours(survey, unit, step, piece);
	locate_neighbours(survey, unit, -step, piece);
	if (!is_whole(survey, piece))
		return false;

	for (uint64_t i = 0; i < survey->piece_slots; i++) {
		uint32_t *owner = &survey->unit_of_slot[piece * survey->piece_slots + i];

		survey->pool->kept[*owner] = true;
		/* Mark the unit, so that the piece is not chosen again. */
		survey->slot_of_unit[*owner] = NOT_HUGE;
	}
	return true;
}

uint64_t hold_pieces(const struct pool *huge, uint64_t piece_pages, uint64_t wanted_pages,
		     uint64_t end_frame, uint64_t *seed)
{
	uint64_t nr_slots = (end_frame / piece_pages + 1) * (piece_pages / HUGE_PAGES), held = 0;
	struct survey survey = {
		.pool = huge,
		.slot_of_unit = unknowns(huge->units),
		.unit_of_slot = unknowns(nr_slots),
		.nr_slots = nr_slots,
		.piece_slots = piece_pages / HUGE_PAGES,
	};
	uint32_t *order = shuffled(huge->units, seed);

	for (uint64_t i = 0; i < huge->units && held < wanted_pages; i++)
		held += keep_piece_around(&survey, order[i]) ? piece_pages : 0;
	free(order);
	free(survey.slot_of_unit);
	free(survey.unit_of_slot);
	return held;
}

uint64_t hold_scattered(const struct pool *pool, uint64_t wanted_pages, uint64_t *seed)
{
	uint64_t left = pool->units * pool->unit_pages, held = 0;

	for (uint64_t unit = 0; unit < pool->units; unit++) {
		uint64_t first = unit * pool->unit_pages, chosen[HUGE_PAGES], nr_chosen = 0;
		bool split = pool->unit_pages == 1;

		/* Selection sampling: every set of that many pages is as likely as any other. */
		for (uint64_t page = first; page < first + pool->unit_pages; page++) {
			if (scale_down(next_random(seed), left--) < wanted_pages - held) {
				chosen[nr_chosen++] = page;
				held++;
			} else if (!split) {
				/*
				 * Split before pinning, because a pin would keep the huge page
				 * whole.
				 */
				pool_punch(pool, page, 1);
				split = true;
			}
		}
		for (uint64_t i = 0; i < nr_chosen; i++)
			pin(pool->base + chosen[i] * PAGE_BYTES);
	}
	pins_flush();
	return held;
}
