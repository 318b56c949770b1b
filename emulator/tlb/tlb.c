// SPDX-License-Identifier: GPL-2.0
/*
 * Lookups, fills and invalidations in the TLB hierarchy.
 *
 * The resident levels hold the pages that the trap engine leaves unpoisoned.
 * It never sees their hits, so only a replay can make them LRU. A level behind
 * them sees every miss of theirs, is LRU, and evicts without regard to them.
 */
#include "tlb.h"

#include "random.h"

static const char *const counter_names[] = {
	[EMU_TLB_L1_MISSES] = "l1_misses",
	[EMU_TLB_WALKS] = "walks",
	[EMU_TLB_WALKS_4K] = "walks_4k",
	[EMU_TLB_WALKS_2M] = "walks_2m",
	[EMU_TLB_WALKS_1G] = "walks_1g",
	[EMU_TLB_ITLB_MISSES] = "itlb_misses",
	[EMU_TLB_ITLB_WALKS] = "itlb_walks",
	[EMU_TLB_KERNEL_MISSES] = "kernel_misses",
	[EMU_TLB_KERNEL_WALKS] = "kernel_walks",
	[EMU_TLB_INVALIDATIONS] = "invalidations",
	[EMU_TLB_FLUSHES] = "flushes",
};

const char *emu_tlb_counter_name(const struct emu_tlb_config *config, enum emu_tlb_counter counter)
{
	bool of_l1 = counter == EMU_TLB_L1_MISSES || counter == EMU_TLB_ITLB_MISSES ||
		     counter == EMU_TLB_KERNEL_MISSES;

	return of_l1 && config->resident != EMU_RESIDENT_L1 ? NULL : counter_names[counter];
}

static bool is_resident(const struct emu_tlb *tlb, u32 level)
{
	return tlb->resident_levels >> level & 1;
}

/* Returns NULL if the engine does not model @level. */
static struct emu_assoc *level_at(struct emu_tlb *tlb, u32 level)
{
	return level != EMU_NO_LEVEL && tlb->levels[level].sets ? &tlb->levels[level] : NULL;
}

static struct emu_tlb_route route_through(struct emu_tlb *tlb, struct emu_tlb_levels levels,
					  enum emu_resident resident)
{
	struct emu_assoc *data = level_at(tlb, levels.data_l1), *l2 = level_at(tlb, levels.l2);
	struct emu_assoc *fetch = level_at(tlb, levels.fetch_l1);
	struct emu_assoc *fetch_l2 = level_at(tlb, levels.fetch_l2);

	if (resident == EMU_RESIDENT_L1)
		return (struct emu_tlb_route){ data, fetch, { l2, fetch_l2 } };
	return (struct emu_tlb_route){ .data = l2 ?: data, .fetch = fetch_l2 ?: fetch };
}

static int init_halves(struct emu_tlb *tlb, const struct emu_tlb_config *config,
		       struct emu_pool *pool)
{
	struct emu_assoc *l2 = level_at(tlb, EMU_L2);

	if (!l2 || !emu_tlb_is_halved(config))
		return 0;
	l2->ordered = false;
	tlb->halved = l2;
	for (u32 size = 0; size < EMU_NR_PAGE_SIZES; size++)
		tlb->ways[size] = emu_tlb_l2_ways(config, size);
	tlb->stamps = emu_pool_zalloc(pool, sizeof(*tlb->stamps) * l2->sets * l2->ways);
	return tlb->stamps ? 0 : -ENOMEM;
}

int emu_tlb_init(struct emu_tlb *tlb, const struct emu_tlb_config *config, u64 *counters,
		 struct emu_pool *pool)
{
	const struct emu_value *values = config->settings.values;

	tlb->counters = counters;
	tlb->sees_hits = config->sees_hits;
	tlb->policy = values[EMU_TLB_L1_POLICY].number;
	tlb->random_state = values[EMU_TLB_SEED].number;

	for (u32 i = 0; i < EMU_NR_LEVELS; i++) {
		bool resident = emu_tlb_is_resident(config, i);

		if (!values[i].number || (!resident && config->resident != EMU_RESIDENT_L1))
			continue;
		tlb->resident_levels |= resident << i;
		if (emu_assoc_init(&tlb->levels[i], values[i].number, emu_geometry_ways(&values[i]),
				   !resident || tlb->policy != EMU_L1_RANDOM, pool))
			return -ENOMEM;
	}
	for (u32 size = 0; size < EMU_NR_PAGE_SIZES; size++)
		tlb->routes[size] = route_through(tlb, emu_tlb_levels_of(config, size),
						  config->resident);
	return init_halves(tlb, config, pool);
}

/* As emu_assoc_promote(), for the halved L2 and a page of @size. */
static emu_out_of_line u64 promote_in_halves(struct emu_tlb *tlb, u32 size, u64 page_number, u64 tag)
{
	struct emu_assoc *l2 = tlb->halved;
	struct emu_way_range range = tlb->ways[size];
	u64 *set = emu_assoc_set(l2, page_number), *stamps = tlb->stamps + (set - l2->tags);
	u64 *way = emu_assoc_find(l2, page_number, tag), was;

	if (!way) {
		way = set + emu_oldest_way(set, stamps, range);
		if (!*way)
			emu_assoc_note_filled(l2, page_number);
		else if (tlb->policy == EMU_L1_RANDOM && is_resident(tlb, EMU_L2))
			way = set + range.first +
			      emu_random_below(&tlb->random_state, range.end - range.first);
	}
	was = *way;
	*way = tag;
	stamps[way - set] = ++tlb->clock;
	return was;
}

static inline u64 promote(struct emu_tlb *tlb, struct emu_assoc *level, u32 size, u64 page_number,
			  u64 tag)
{
	if (level == tlb->halved)
		return promote_in_halves(tlb, size, page_number, tag);
	return emu_assoc_promote(level, page_number, tag);
}

/* Returns the tag that @tag replaces, or 0. */
static emu_out_of_line u64 fill_at_random(struct emu_tlb *tlb, struct emu_assoc *level,
					  u64 page_number, u64 tag)
{
	u64 *way = emu_assoc_find(level, page_number, 0), victim;

	if (way)
		emu_assoc_note_filled(level, page_number);
	else
		way = emu_assoc_set(level, page_number) +
		      emu_random_below(&tlb->random_state, level->ways);
	victim = *way;
	*way = tag;
	return victim;
}

/* The bit of tlb->fetched_zones for the 2 MiB that @va lies in. Code sets few of the 64 bits. */
static u64 zone_of(u64 va)
{
	return 1ULL << (va >> EMU_SHIFT_2M) % 64;
}

/* Whether the side that an access does not use holds @tag. */
static inline bool other_side_holds(const struct emu_tlb *tlb, const struct emu_tlb_route *route,
				    bool fetch, u64 tag)
{
	if ((!fetch && !(tlb->fetched_zones & zone_of(tag))) || route->data == route->fetch)
		return false;
	return emu_assoc_find(fetch ? route->data : route->fetch, tag >> emu_page_of(tag).shift,
			      tag);
}

/*
 * Whether the other side still holds @victim. A shared level can evict a page of another
 * size than the new page, so look up the victim's own route.
 */
static emu_out_of_line bool outlasts_eviction(const struct emu_tlb *tlb,
					      const struct emu_assoc *level, u64 victim)
{
	const struct emu_tlb_route *route;

	if (!victim)
		return false;
	route = &tlb->routes[(emu_page_of(victim).shift - EMU_SHIFT_4K) / EMU_LEVEL_BITS];
	return other_side_holds(tlb, route, level == route->fetch, victim);
}

static enum emu_lookup count_miss(u64 *counters, u8 access, u32 size, bool walk)
{
	switch (access) {
	case EMU_FETCH:
		counters[EMU_TLB_ITLB_MISSES]++;
		counters[EMU_TLB_ITLB_WALKS] += walk;
		return EMU_FILLED;
	case EMU_READ:
	case EMU_WRITE:
		counters[EMU_TLB_L1_MISSES]++;
		if (!walk)
			return EMU_FILLED;
		counters[EMU_TLB_WALKS]++;
		counters[EMU_TLB_WALKS_4K + size]++;
		return EMU_WALK;
	default:
		counters[EMU_TLB_KERNEL_MISSES]++;
		counters[EMU_TLB_KERNEL_WALKS] += walk;
		return EMU_FILLED;
	}
}

enum emu_lookup emu_tlb_access(struct emu_tlb *tlb, const struct emu_miss *miss,
			       struct emu_page *evicted)
{
	u32 size = emu_leaf_level(miss);
	const struct emu_tlb_route *route = &tlb->routes[size];
	bool fetch = miss->access == EMU_FETCH;
	struct emu_assoc *level = fetch ? route->fetch : route->data;
	struct emu_assoc *behind = route->behind[fetch];
	u64 page_number = miss->va >> emu_level_shift(size);
	u64 tag = emu_page_tag(page_number, emu_level_shift(size)), victim;

	*evicted = emu_page_of(0);
	if (!level)
		return count_miss(tlb->counters, miss->access, size, true);

	if (emu_assoc_find(level, page_number, tag)) {
		if (tlb->policy == EMU_L1_LRU)
			promote(tlb, level, size, page_number, tag);
		return EMU_RESIDENT;
	}
	if (!tlb->sees_hits && other_side_holds(tlb, route, fetch, tag))
		return EMU_RESIDENT;

	if (fetch)
		tlb->fetched_zones |= zone_of(tag);
	if (level->ordered)
		victim = emu_assoc_push(level, page_number, tag);
	else if (level == tlb->halved)
		victim = promote_in_halves(tlb, size, page_number, tag);
	else
		victim = fill_at_random(tlb, level, page_number, tag);
	/* Only with sees_hits can both sides hold a page. */
	if (!tlb->sees_hits || !outlasts_eviction(tlb, level, victim))
		*evicted = emu_page_of(victim);

	return count_miss(tlb->counters, miss->access, size,
			  !behind || promote(tlb, behind, size, page_number, tag) != tag);
}

void emu_tlb_invalidate(struct emu_tlb *tlb, const struct emu_invalidation *inval,
			const struct emu_page_visitor *dropped)
{
	for (u32 i = 0; i < EMU_NR_LEVELS; i++)
		if (tlb->levels[i].used)
			emu_pages_invalidate(&tlb->levels[i], inval,
					     is_resident(tlb, i) ? dropped : NULL);
	if (inval->everything)
		tlb->fetched_zones = 0;
}

void emu_tlb_warm(struct emu_tlb *tlb, const struct emu_miss *miss)
{
	u32 size = emu_leaf_level(miss);
	struct emu_assoc *behind = tlb->routes[size].behind[miss->access == EMU_FETCH];
	u64 page_number = miss->va >> emu_level_shift(size);

	if (behind)
		promote(tlb, behind, size, page_number,
			emu_page_tag(page_number, emu_level_shift(size)));
}

void emu_tlb_empty_resident(struct emu_tlb *tlb)
{
	for (u32 i = 0; i < EMU_NR_LEVELS; i++)
		if (is_resident(tlb, i))
			emu_assoc_clear(&tlb->levels[i]);
}

void emu_tlb_visit_resident(struct emu_tlb *tlb, const struct emu_page_visitor *visitor)
{
	for (u32 i = 0; i < EMU_NR_LEVELS; i++)
		if (is_resident(tlb, i))
			emu_pages_visit(&tlb->levels[i], visitor);
}
