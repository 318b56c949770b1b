/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How long each region of anonymous memory kept its size, and the walks that
 * fell in it meanwhile. Any change to a region ends it, and what remains is a
 * new one. A region is long-lived if it lasted for over 80% of the run.
 */
#ifndef TLBTRAP_LIFETIMES_H
#define TLBTRAP_LIFETIMES_H

#include "pool.h"
#include "record.h"

struct emu_live_region {
	u64 start;
	u64 end;
	u64 born_ns;
	u64 walks;
};

struct emu_dead_region {
	u64 lifetime_ns;
	u64 walks;
};

struct emu_lifetimes {
	struct emu_live_region *live;	/* disjoint, in address order */
	struct emu_dead_region *dead;
	u32 nr_live;
	u32 nr_dead;
	u32 capacity;			/* of each array */
	bool started;
	u64 start_ns;			/* the first record's; other times count from it */
	u64 now_ns;			/* the latest record's; it never goes back */
};

/* @lifetimes starts zeroed. Returns 0 or -ENOMEM. */
int emu_lifetimes_init(struct emu_lifetimes *lifetimes, u32 capacity, struct emu_pool *pool);

/*
 * Files and stacks only end what they are mapped over. Returns the number of
 * resulting regions for which there was no room.
 */
u32 emu_lifetimes_update(struct emu_lifetimes *lifetimes, const struct emu_region *record);

void emu_lifetimes_count_walk(struct emu_lifetimes *lifetimes, u64 va);
void emu_lifetimes_forget_walks(struct emu_lifetimes *lifetimes);

/* The walks in regions that are long-lived if the run ends at @now_ns. */
u64 emu_lifetimes_long_lived_walks(const struct emu_lifetimes *lifetimes, u64 now_ns);

#endif /* TLBTRAP_LIFETIMES_H */
