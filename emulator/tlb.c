// SPDX-License-Identifier: GPL-2.0
/*
 * Lookups, fills and invalidations in the TLB hierarchy.
 *
 * The resident levels hold the pages that the trap engine leaves unpoisoned.
 * It never sees their hits, so only a replay can make them LRU. A level behind
 * them sees every miss of theirs, is LRU, and evicts without regard to them.
 */
#include "tlb.h"

#include "invlpg.h"

/* Past this many INVLPGs, testing each entry is cheaper than probing. */
#define MAX_PROBES	64

/* A tag is the page's address, with its shift in the unused low bits. */
#define TAG_SHIFT_MASK	0xffULL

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

/* Where pages of each size are held, smallest first. */
static const struct size_levels {
	u8 data_l1;
	u8 fetch_l1;
	u8 l2;
} size_levels[EMU_NR_PAGE_SIZES] = {
	{ EMU_L1_4K, EMU_ITLB_4K, EMU_L2 },
	{ EMU_L1_2M, EMU_ITLB_2M, EMU_L2 },
	{ EMU_L1_1G, EMU_L1_1G, EMU_L2_1G },
};

const char *emu_tlb_counter_name(const struct emu_tlb_config *config, enum emu_tlb_counter counter)
{
	bool of_l1 = counter == EMU_TLB_L1_MISSES || counter == EMU_TLB_ITLB_MISSES ||
		     counter == EMU_TLB_KERNEL_MISSES;

	return of_l1 && config->resident != EMU_RESIDENT_L1 ? NULL : counter_names[counter];
}

static u32 shift_of(u32 size)
{
	return EMU_SHIFT_4K + size * (EMU_SHIFT_2M - EMU_SHIFT_4K);
}

static u64 tag_of(u64 page_number, u32 shift)
{
	return page_number << shift | shift;
}

static struct emu_page page_of(u64 tag)
{
	return (struct emu_page){ tag & ~TAG_SHIFT_MASK, tag & TAG_SHIFT_MASK };
}

static bool is_resident(const struct emu_tlb *tlb, u32 level)
{
	return tlb->resident_levels >> level & 1;
}

static struct emu_tlb_route route_through(struct emu_tlb *tlb, const struct size_levels *size)
{
	struct emu_assoc *l2 = tlb->levels[size->l2].sets ? &tlb->levels[size->l2] : NULL;

	if (!is_resident(tlb, size->data_l1))
		return (struct emu_tlb_route){ .data = l2, .fetch = l2 };
	return (struct emu_tlb_route){
		.data = &tlb->levels[size->data_l1],
		.fetch = &tlb->levels[size->fetch_l1],
		.behind = l2,
	};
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
		tlb->routes[size] = route_through(tlb, &size_levels[size]);
	return 0;
}

/* A linear congruential generator, of which only the high half is good. */
static u32 random_below(struct emu_tlb *tlb, u32 limit)
{
	tlb->random_state = tlb->random_state * 6364136223846793005ULL + 1;
	return (tlb->random_state >> 32) * limit >> 32;
}

/* Returns the tag that @tag replaces, or 0. */
static emu_out_of_line u64 fill_at_random(struct emu_tlb *tlb, struct emu_assoc *level,
					  u64 page_number, u64 tag)
{
	u64 *way = emu_assoc_find(level, page_number, 0), victim;

	if (way)
		emu_assoc_note_filled(level, page_number);
	else
		way = emu_assoc_set(level, page_number) + random_below(tlb, level->ways);
	victim = *way;
	*way = tag;
	return victim;
}

/* One of 64 bits, by the 2 MiB that @va lies in. Code lies in few of them. */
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
	return emu_assoc_find(fetch ? route->data : route->fetch, tag >> page_of(tag).shift, tag);
}

static enum emu_lookup count_miss(u64 *counters, u8 access, u32 size, bool walk)
{
	switch (access) {
	case EMU_FETCH:
		counters[EMU_TLB_ITLB_MISSES]++;
		counters[EMU_TLB_ITLB_WALKS] += walk;
		return EMU_FILLED;
	case EMU_KERNEL:
		counters[EMU_TLB_KERNEL_MISSES]++;
		counters[EMU_TLB_KERNEL_WALKS] += walk;
		return EMU_FILLED;
	default:
		counters[EMU_TLB_L1_MISSES]++;
		if (!walk)
			return EMU_FILLED;
		counters[EMU_TLB_WALKS]++;
		counters[EMU_TLB_WALKS_4K + size]++;
		return EMU_WALK;
	}
}

enum emu_lookup emu_tlb_access(struct emu_tlb *tlb, const struct emu_miss *miss,
			       struct emu_page *evicted)
{
	u32 size = (miss->page_shift >= EMU_SHIFT_2M) + (miss->page_shift >= EMU_SHIFT_1G);
	const struct emu_tlb_route *route = &tlb->routes[size];
	bool fetch = miss->access == EMU_FETCH;
	struct emu_assoc *level = fetch ? route->fetch : route->data;
	u64 page_number = miss->va >> shift_of(size);
	u64 tag = tag_of(page_number, shift_of(size)), victim;

	*evicted = page_of(0);
	if (!level)
		return count_miss(tlb->counters, miss->access, size, true);

	if (emu_assoc_find(level, page_number, tag)) {
		if (tlb->policy == EMU_L1_LRU)
			emu_assoc_promote(level, page_number, tag);
		return EMU_RESIDENT;
	}
	if (!tlb->sees_hits && other_side_holds(tlb, route, fetch, tag))
		return EMU_RESIDENT;

	if (fetch)
		tlb->fetched_zones |= zone_of(tag);
	victim = level->ordered ? emu_assoc_promote(level, page_number, tag) :
				  fill_at_random(tlb, level, page_number, tag);
	/* Only with sees_hits can both sides hold a page. */
	if (!tlb->sees_hits || !other_side_holds(tlb, route, fetch, victim))
		*evicted = page_of(victim);

	return count_miss(tlb->counters, miss->access, size,
			  !route->behind ||
			  emu_assoc_promote(route->behind, page_number, tag) != tag);
}

/* What a sweep of one level needs. Without an invalidation, it only looks. */
struct sweep {
	const struct emu_invalidation *inval;
	const struct emu_page_visitor *visitor;
};

static bool sweep_tag(void *context, u64 tag)
{
	const struct sweep *sweep = context;
	struct emu_page page = page_of(tag);

	if (sweep->inval &&
	    !emu_invlpg_drops(sweep->inval, page.va, page.va + ((1ULL << page.shift) - 1)))
		return false;
	if (sweep->visitor)
		sweep->visitor->visit(sweep->visitor->context, page);
	return sweep->inval;
}

static void shoot_page(struct emu_assoc *level, u64 page_number, u32 shift,
		       const struct emu_page_visitor *dropped)
{
	u64 tag = tag_of(page_number, shift);

	if (level && level->used && emu_assoc_remove(level, page_number, tag) && dropped)
		dropped->visit(dropped->context, page_of(tag));
}

static void shoot_route(const struct emu_tlb_route *route, u32 shift,
			const struct emu_invalidation *inval,
			const struct emu_page_visitor *dropped)
{
	u64 invlpgs = emu_invlpg_count(inval), previous = ~0ULL;

	for (u64 n = 0; n < invlpgs; n++) {
		u64 page_number = emu_invlpg_address(inval, n) >> shift;

		/* Small strides name the same large page over and over. */
		if (page_number == previous)
			continue;
		previous = page_number;
		shoot_page(route->data, page_number, shift, dropped);
		if (route->fetch != route->data)
			shoot_page(route->fetch, page_number, shift, dropped);
		shoot_page(route->behind, page_number, shift, NULL);
	}
}

void emu_tlb_invalidate(struct emu_tlb *tlb, const struct emu_invalidation *inval,
			const struct emu_page_visitor *dropped)
{
	if (!inval->everything && emu_invlpg_count(inval) <= MAX_PROBES) {
		for (u32 size = 0; size < EMU_NR_PAGE_SIZES; size++)
			shoot_route(&tlb->routes[size], shift_of(size), inval, dropped);
		return;
	}
	for (u32 i = 0; i < EMU_NR_LEVELS; i++) {
		struct sweep sweep = { inval, is_resident(tlb, i) ? dropped : NULL };

		emu_assoc_sweep(&tlb->levels[i], sweep_tag, &sweep);
	}
	if (inval->everything)
		tlb->fetched_zones = 0;
}

void emu_tlb_visit_resident(struct emu_tlb *tlb, const struct emu_page_visitor *visitor)
{
	struct sweep sweep = { NULL, visitor };

	for (u32 i = 0; i < EMU_NR_LEVELS; i++)
		if (is_resident(tlb, i))
			emu_assoc_sweep(&tlb->levels[i], sweep_tag, &sweep);
}
