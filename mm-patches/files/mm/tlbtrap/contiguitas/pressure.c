// SPDX-License-Identifier: GPL-2.0
/*
 * How short of memory each region is. Its pressure is like PSI's "some": the share of the
 * time in which a task stalled for it, in reclaim, compaction, a refault or a wait for growth.
 */
#include <linux/timekeeping.h>

#include "contiguitas.h"

void __init pressure_init(void)
{
	for (int nid = 0; nid < MAX_NUMNODES; nid++) {
		contiguitas_fences[nid] = (struct page *)ULONG_MAX;
		for (int side = 0; side < NR_SIDES; side++)
			spin_lock_init(&region_of(nid, side)->lock);
	}
}

/* Returns what to give contiguitas_unstall(). The resizer's own stalls do not count as demand. */
struct contiguitas_region *contiguitas_stall(int nid, bool movable)
{
	struct contiguitas_region *region = region_of(nid, movable ? MOVABLE : UNMOVABLE);

	if (!contiguitas_enabled || contiguitas_is_resizer())
		return NULL;

	guard(spinlock)(&region->lock);

	if (!region->nr_stalled++)
		region->stalled_since = ktime_get_ns();
	return region;
}

void contiguitas_unstall(struct contiguitas_region *region)
{
	if (!region)
		return;

	guard(spinlock)(&region->lock);

	if (!--region->nr_stalled)
		region->stalled_ns += ktime_get_ns() - region->stalled_since;
}

u64 pressure_stalled_ns(struct contiguitas_region *region)
{
	guard(spinlock)(&region->lock);

	return region->stalled_ns + (region->nr_stalled ? ktime_get_ns() - region->stalled_since : 0);
}

/* A period that has only begun counts at its full length, or one short stall would fill it. */
static unsigned int in_period(int nid, enum contiguitas_side side)
{
	struct contiguitas_region *region = region_of(nid, side);
	u64 before = READ_ONCE(region->stalled_before_period);
	u64 stalled = pressure_stalled_ns(region) - before;
	u64 length = max(ktime_get_ns() - READ_ONCE(contiguitas_nodes[nid].period_start),
			 (u64)tunable(interval_ms) * NSEC_PER_MSEC);

	return mul_u64_u64_div_u64(min(stalled, length), 100 * PRESSURE_PERCENT, length);
}

unsigned int pressure_now(int nid, enum contiguitas_side side)
{
	return max(READ_ONCE(region_of(nid, side)->last_pressure), in_period(nid, side));
}

/* Once a region has grown, its earlier stalls must not make it grow again. */
void pressure_forget(struct contiguitas_region *region)
{
	WRITE_ONCE(region->stalled_before_period, pressure_stalled_ns(region));
	WRITE_ONCE(region->last_pressure, 0);
}

void pressure_end_period(int nid)
{
	for (int side = 0; side < NR_SIDES; side++) {
		unsigned int pressure = in_period(nid, side);

		pressure_forget(region_of(nid, side));
		WRITE_ONCE(region_of(nid, side)->last_pressure, pressure);
	}
	WRITE_ONCE(contiguitas_nodes[nid].period_start, ktime_get_ns());
}

struct region_size region_size(int nid, enum contiguitas_side side)
{
	enum zone_type highest = side == MOVABLE ? ZONE_MOVABLE : ZONE_NORMAL;
	struct region_size size = {};

	for (enum zone_type type = side == MOVABLE ? ZONE_MOVABLE : 0; type <= highest; type++) {
		struct zone *zone = &NODE_DATA(nid)->node_zones[type];
		unsigned long free = zone_page_state_snapshot(zone, NR_FREE_PAGES);

		size.present += zone->present_pages;
		size.free += free;
		size.spare += free - min(free, high_wmark_pages(zone) + zone->lowmem_reserve[highest]);
	}
	return size;
}
