/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How long each region of anonymous memory lasted, and the walks that fell in it. Walks are
 * also the clock, so nothing here depends on how fast the program ran.
 *
 * A region is long-lived if it lasted for over 80% of the run from its birth onwards. It stays
 * the same region when it grows, moves or is trimmed.
 */
#ifndef TLBTRAP_LIFETIMES_H
#define TLBTRAP_LIFETIMES_H

#include "pool.h"
#include "record.h"

struct emu_live_region {
	u64 start;
	u64 end;
	u64 born;
	u64 walks;
	u8 kind;	/* enum emu_region_kind */
};

struct emu_dead_region {
	u64 expiry;	/* the length of the longest run in which it is long-lived */
	u64 walks;
};

struct emu_lifetimes {
	struct emu_live_region *live;	/* disjoint, in address order */
	struct emu_dead_region *dead;
	u32 nr_live;
	u32 nr_dead;
	u32 capacity;			/* of each array */
	u32 recent;			/* the index of the last walk's region, as a guess */
	u64 now;			/* the walks so far, counted or not */
	u64 untracked;			/* regions for which there was no room */
	/* The region that the latest record mapped, if it was new. Memory may be moving to it. */
	u64 newest_start;
	u64 newest_size;
	u64 flushed;			/* the end of the last invalidation since then, or 0 */
};

/* @lifetimes starts zeroed. Returns 0 or -ENOMEM. */
int emu_lifetimes_init(struct emu_lifetimes *lifetimes, u32 capacity, struct emu_pool *pool);

/* A file mapping is not tracked. It only ends the regions that it is mapped over. */
void emu_lifetimes_update(struct emu_lifetimes *lifetimes, const struct emu_region *record);

static inline void emu_lifetimes_invalidate(struct emu_lifetimes *lifetimes,
					    const struct emu_invalidation *inval)
{
	if (inval->start < inval->end)
		lifetimes->flushed = inval->end;
}

/*
 * Counts the walk @weight times, which may be 0, and advances the clock by 1. Returns false
 * if @va is in no region.
 */
bool emu_lifetimes_walk(struct emu_lifetimes *lifetimes, u64 va, u64 weight);
void emu_lifetimes_forget_walks(struct emu_lifetimes *lifetimes);

/* The walks in regions that are long-lived if the run ends now. */
u64 emu_lifetimes_long_lived_walks(const struct emu_lifetimes *lifetimes);

#endif /* TLBTRAP_LIFETIMES_H */
