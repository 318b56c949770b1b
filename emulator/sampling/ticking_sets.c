// SPDX-License-Identifier: GPL-2.0
/* Draws the ticking sets at random, and draws again if the program's misses would avoid them. */
#include "ticking_sets.h"

#include "random.h"

#define DRAWS		16
/* The weighted ticks must come within this factor of the misses. */
#define TOLERANCE	3
/* A draw is judged only if its sets should have had at least this many of the misses. */
#define LEAST_EXPECTED	4

static void tick_everywhere(struct emu_ticking_sets *sets)
{
	sets->spacing = 1;
	for (u32 set = 0; set < sets->count; set++)
		sets->weights[set] = 1;
}

int emu_ticking_sets_init(struct emu_ticking_sets *sets, u32 count, struct emu_pool *pool)
{
	sets->count = count;
	sets->weights = emu_pool_alloc(pool, count * sizeof(*sets->weights));
	sets->misses = emu_pool_zalloc(pool, count * sizeof(*sets->misses));
	if (!sets->weights || !sets->misses)
		return -ENOMEM;
	tick_everywhere(sets);
	return 0;
}

void emu_ticking_sets_forget_misses(struct emu_ticking_sets *sets)
{
	memset(sets->misses, 0, sets->count * sizeof(*sets->misses));
	sets->all_misses = 0;
}

/* Returns the weighted ticks that the noted misses would give. @drawn is at most half the sets. */
static u64 draw_once(struct emu_ticking_sets *sets, u32 drawn, u64 *random_state)
{
	u64 ticks = 0;

	memset(sets->weights, 0, sets->count * sizeof(*sets->weights));
	while (drawn) {
		u32 *weight = &sets->weights[emu_random_below(random_state, sets->count)];

		drawn -= !*weight;
		*weight = sets->spacing;
	}
	for (u32 i = 0; i < EMU_MAX_ANCHORS; i++)
		if (sets->anchors[i].weight)
			sets->weights[sets->anchors[i].set] = sets->anchors[i].weight;
	for (u32 set = 0; set < sets->count; set++)
		ticks += (u64)sets->weights[set] * sets->misses[set];
	return ticks;
}

/* Makes an anchor of the set of a random miss, weighted as if no other set ticked. */
static void add_anchor(struct emu_ticking_sets *sets, u64 *random_state)
{
	u64 chosen = emu_random_below(random_state, sets->all_misses), weight;
	struct emu_anchor *anchor = sets->anchors;
	u32 set = 0;

	while (set < sets->count - 1 && chosen >= sets->misses[set])
		chosen -= sets->misses[set++];
	while (anchor < sets->anchors + EMU_MAX_ANCHORS && !(anchor->weight && anchor->set == set))
		anchor++;
	if (anchor == sets->anchors + EMU_MAX_ANCHORS)
		anchor = &sets->anchors[sets->next_anchor++ % EMU_MAX_ANCHORS];

	weight = sets->all_misses / (sets->misses[set] ?: 1);
	*anchor = (struct emu_anchor){ set, weight < sets->spacing ? weight : sets->spacing };
	sets->weights[set] = anchor->weight;
}

static void draw_some(struct emu_ticking_sets *sets, u32 drawn, u64 *random_state)
{
	u64 misses = sets->all_misses;

	sets->spacing = (sets->count + drawn / 2) / drawn;
	for (u32 draw = 0; draw < DRAWS; draw++) {
		u64 ticks = draw_once(sets, drawn, random_state);

		if (misses < LEAST_EXPECTED * sets->spacing ||
		    (ticks * TOLERANCE >= misses && ticks <= misses * TOLERANCE))
			return;
	}
	add_anchor(sets, random_state);
}

void emu_ticking_sets_draw(struct emu_ticking_sets *sets, u64 spacing, u64 *random_state)
{
	if (spacing < 2 || sets->count < 2)
		tick_everywhere(sets);
	else
		draw_some(sets, sets->count / spacing ?: 1, random_state);
	emu_ticking_sets_forget_misses(sets);
}
