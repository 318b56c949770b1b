/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The sets of the last TLB level that stay trapped between bursts. A miss there is a tick, and
 * weighs as many misses as it roughly stands for. The bursts measure the true ratio, so the
 * weights need only be of the right order.
 */
#ifndef TLBTRAP_TICKING_SETS_H
#define TLBTRAP_TICKING_SETS_H

#include "pool.h"

#define EMU_MAX_ANCHORS	4

struct emu_ticking_sets {
	u32 count;		/* the number of sets, ticking or not */
	u32 spacing;		/* one set in @spacing was drawn */
	u32 *weights;		/* for each set; 0 if it does not tick */
	u32 *misses;		/* for each set, since the last draw */
	u64 all_misses;
	/* Sets that once had misses which no draw would have seen. They tick from then on. */
	struct emu_anchor {
		u32 set;
		u32 weight;
	} anchors[EMU_MAX_ANCHORS];
	u32 next_anchor;
};

/* @sets starts zeroed, and then all @count of them tick. Returns 0 or -ENOMEM. */
int emu_ticking_sets_init(struct emu_ticking_sets *sets, u32 count, struct emu_pool *pool);

static inline void emu_ticking_sets_note_miss(struct emu_ticking_sets *sets, u32 set)
{
	sets->misses[set]++;
	sets->all_misses++;
}

void emu_ticking_sets_forget_misses(struct emu_ticking_sets *sets);

/* Draws about one set in @spacing, such that the misses since the last draw would have ticked. */
void emu_ticking_sets_draw(struct emu_ticking_sets *sets, u64 spacing, u64 *random_state);

#endif /* TLBTRAP_TICKING_SETS_H */
