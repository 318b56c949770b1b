/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One level of an LRU data cache, which also fills with lines that the model never sees.
 *
 * The unseen lines arrive at random, so in each set they are a Poisson process. A set
 * catches up only when it is used, and so an access takes the same time at any rate.
 */
#ifndef TLBTRAP_CACHE_H
#define TLBTRAP_CACHE_H

#include "assoc.h"

#define EMU_CACHE_LINE_SHIFT	6
/* The cache's clock advances by this much for each page walk. */
#define EMU_CACHE_TICKS		(1U << 16)
#define EMU_CACHE_SET_WORDS(ways)	((ways) + 2)

struct emu_cache {
	/* For each set, the time of its next unseen line; its tags, newest first; a guard. */
	u64 *words;
	u32 sets;
	u32 ways;
	u64 mean_gap;	/* mean time between a set's unseen lines; 0 if none come */
	u64 random_state;
};

/* @unseen is the unseen lines per walk, as an EMU_DECIMAL. Returns 0 or -ENOMEM. */
int emu_cache_init(struct emu_cache *cache, u32 sets, u32 ways, u64 unseen, u64 seed,
		   struct emu_pool *pool);

/* Lets in the unseen lines that have come to @set by @now. */
void emu_cache_catch_up(struct emu_cache *cache, u64 *set, u64 now);

/* Returns whether the line at @pa was cached, and caches it. @now must never decrease. */
static inline bool emu_cache_access(struct emu_cache *cache, u64 pa, u64 now)
{
	u64 line = pa >> EMU_CACHE_LINE_SHIFT;
	u64 *set = cache->words + emu_set_of(line, cache->sets) * EMU_CACHE_SET_WORDS(cache->ways);

	if (cache->mean_gap && set[0] <= now)
		emu_cache_catch_up(cache, set, now);
	return emu_guarded_promote(set + 1, cache->ways, line + 1);
}

#endif /* TLBTRAP_CACHE_H */
