/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One level of an LRU data cache, which also fills with lines that the model never sees.
 *
 * Those arrive at random, so in each set they are a Poisson process. A set catches up
 * only when it is used, and so an access takes the same time at any rate.
 */
#ifndef TLBTRAP_CACHE_H
#define TLBTRAP_CACHE_H

#include "assoc.h"

#define EMU_CACHE_LINE_SHIFT	6
/* Time is counted in these parts of a page walk. */
#define EMU_CACHE_TICKS		(1U << 16)
#define EMU_CACHE_SET_WORDS(ways)	((ways) + 2)

struct emu_cache {
	/* For each set, the time of its next unseen line; its tags, newest first; a guard. */
	u64 *words;
	u32 sets;
	u32 ways;
	u64 mean_gap;	/* between one set's unseen lines; 0 if none come */
	u64 random_state;
};

/* @unseen is an EMU_DECIMAL of lines for each walk. Returns 0 or -ENOMEM. */
int emu_cache_init(struct emu_cache *cache, u32 sets, u32 ways, u64 unseen, u64 seed,
		   struct emu_pool *pool);

/* Lets in the unseen lines that have come to @set by @now. */
void emu_cache_catch_up(struct emu_cache *cache, u64 *set, u64 now);

/* Returns whether the line at @pa was there, which it is afterwards. @now never falls. */
static inline bool emu_cache_access(struct emu_cache *cache, u64 pa, u64 now)
{
	u64 line = pa >> EMU_CACHE_LINE_SHIFT;
	u64 *set = cache->words + emu_set_of(line, cache->sets) * EMU_CACHE_SET_WORDS(cache->ways);

	if (cache->mean_gap && set[0] <= now)
		emu_cache_catch_up(cache, set, now);
	return emu_guarded_promote(set + 1, cache->ways, line + 1);
}

#endif /* TLBTRAP_CACHE_H */
