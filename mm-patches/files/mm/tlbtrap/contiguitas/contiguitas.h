/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Contiguitas (Zhao et al., ISCA 2023): unmovable memory is confined to the low end of each
 * node. One kernel thread, the resizer, moves the boundary: it takes a memory block offline
 * and brings it back in the other region. A region's lock is innermost.
 */
#ifndef _MM_CONTIGUITAS_H
#define _MM_CONTIGUITAS_H

#include <linux/memory.h>

#include "hooks.h"

/* Pressure is the share of the time in which some task stalled. This value is one percent. */
#define PRESSURE_PERCENT	100
/* The value of 1 in the factor and coefficients of the paper's Algorithm 1. */
#define FACTOR_ONE		1000

enum contiguitas_side { UNMOVABLE, MOVABLE, NR_SIDES };

/* A region's counters: the blocks that it gains, and its allocations that wait or spill. */
enum contiguitas_stat {
	GAINED_BLOCKS,
	GAINED_APART,
	FAILED_OCCUPIED,
	FAILED_NO_ROOM,
	FAILED_TIMEOUT,
	FAILED_HOTPLUG,
	WAITS,
	WAITS_IN_VAIN,
	SPILLED_PAGES,
	NR_CONTIGUITAS_STATS
};

struct contiguitas_region {
	spinlock_t lock;		/* guards the next four */
	unsigned int nr_stalled;
	u64 stalled_since;
	u64 stalled_ns;			/* in all */
	u64 stalled_before_period;

	/* Written by the resizer, and read by others too. */
	unsigned int last_pressure;	/* over the last whole period */
	unsigned long stuck_until;	/* in jiffies: waiting is useless until then */
	unsigned int failures;		/* consecutive failures to gain a block */
	unsigned long next_try;		/* in jiffies; ignored while @starving */

	unsigned long spills_until;	/* in jiffies: see contiguitas_spill_again() */
	bool starving;			/* an allocation waits for it to gain a block */
	atomic_long_t stats[NR_CONTIGUITAS_STATS];
};

struct contiguitas_node {
	struct contiguitas_region regions[NR_SIDES];
	unsigned long floor_pfn;	/* the lowest that the boundary may go */

	/* Used only by the resizer. */
	u64 period_start;
	unsigned long shrink_credit;	/* pages still to give up, under one block */
};

extern struct contiguitas_node contiguitas_nodes[MAX_NUMNODES];
extern nodemask_t contiguitas_split;

#define for_each_split_node(nid)	for_each_node_mask(nid, contiguitas_split)

static inline struct contiguitas_region *region_of(int nid, enum contiguitas_side side)
{
	return &contiguitas_nodes[nid].regions[side];
}

static inline long region_stat(struct contiguitas_region *region, enum contiguitas_stat stat)
{
	return atomic_long_read(&region->stats[stat]);
}

static inline struct zone *movable_zone_of(int nid)
{
	return &NODE_DATA(nid)->node_zones[ZONE_MOVABLE];
}

static inline unsigned long block_pages(void)
{
	return PHYS_PFN(memory_block_size_bytes());
}

/* interface.c. docs/paging.md describes the tunables. */
struct contiguitas_tunables {
	unsigned int resize;
	unsigned int interval_ms;
	unsigned int threshold[NR_SIDES];
	unsigned int expand[NR_SIDES];	/* c_ue and c_me */
	unsigned int shrink[NR_SIDES];	/* c_us and c_ms */
	unsigned int max_step;
	unsigned int headroom;
	unsigned int deadline_ms;
};

extern struct contiguitas_tunables contiguitas_tunables;
#define tunable(name)	READ_ONCE(contiguitas_tunables.name)

/* bias.c */
void contiguitas_choose_far_zone(int nid);

/* pressure.c */
struct region_size {
	unsigned long present;
	unsigned long free;
	unsigned long spare;	/* free, beyond the high watermarks and reserves */
};

void pressure_init(void);
u64 pressure_stalled_ns(struct contiguitas_region *region);
unsigned int pressure_now(int nid, enum contiguitas_side side);
void pressure_end_period(int nid);
void pressure_forget(struct contiguitas_region *region);
struct region_size region_size(int nid, enum contiguitas_side side);

/* blocks.c. Only the resizer calls these. They return whether the region gained a block. */
bool grow_unmovable(int nid, bool anywhere);
bool grow_movable(int nid, bool anywhere, bool may_drop_slab);

/* resizer.c */
/* A waiter may hold a lock that the resizer needs, such as that of a page in its block. */
#define CONTIGUITAS_SHORT_WAIT	HZ
#define CONTIGUITAS_LONG_WAIT	(60 * HZ)

enum wait_result { NO_GROWTH, STILL_TRYING, HAS_GROWN };

bool resizer_is_late(void);
int resizer_run_round(void);
enum wait_result resizer_wait(int nid, enum contiguitas_side side, long timeout);

#endif /* _MM_CONTIGUITAS_H */
