// SPDX-License-Identifier: GPL-2.0
/*
 * Hybrid coalescing (Park et al., ISCA 2017), which replaces the L2. Every Nth page is an
 * anchor, whose entry says how many pages after it are contiguous. The L2 holds anchors
 * beside ordinary entries, and a page that its anchor reaches needs no entry of its own.
 *
 * N is the anchor distance, which the OS chooses for a process. There is an L2 here for
 * each distance, so that the best is known afterwards.
 */
#include "assoc.h"
#include "model.h"

/* Distance number D is 2 << D pages. */
#define NR_DISTANCES	16

/*
 * An entry is a key above a reach: the 4 KiB pages that an anchor covers, or 1 if it is no
 * anchor.
 */
#define REACH_BITS	17
#define KIND_BITS	2

/* The kind of an ordinary entry equals the level of its leaf. */
enum kind { KIND_4K, KIND_2M, KIND_1G, KIND_ANCHOR };

enum { PARAM_DISTANCE, NR_PARAMS };

static const char *const distances[] = {
	"best", "2", "4", "8", "16", "32", "64", "128", "256", "512", "1024", "2048", "4096",
	"8192", "16384", "32768", "65536", NULL
};

static const struct emu_param params[NR_PARAMS + 1] = {
	[PARAM_DISTANCE] = { .key = "distance", .type = EMU_CHOICE, .choices = distances },
};

/*
 * The stored counters differ from the reported ones (see hybrid_derive()). HITS stores
 * every L1 miss, and WALKS stores the walks for page sizes that `l2` does not hold.
 */
enum { HITS, WALKS, WALKS_BY_DISTANCE };

static const char *const counters[] = {
	[HITS] = "hits",
	[WALKS] = "walks",
	[WALKS_BY_DISTANCE] = "walks_2", "walks_4", "walks_8", "walks_16", "walks_32", "walks_64",
	"walks_128", "walks_256", "walks_512", "walks_1024", "walks_2048", "walks_4096",
	"walks_8192", "walks_16384", "walks_32768", "walks_65536",
	NULL
};

static const struct emu_scheme schemes[] = {
	{
		.meaning = "removed by hybrid coalescing in the L2",
		.outcomes = { { HITS, "0" }, { WALKS, "walk" } },
	},
	{ .meaning = NULL }
};

struct hybrid {
	u64 *entries;		/* by set, then by distance, then by way: newest first, and a guard */
	u16 *mixed;		/* by set, a bit for each distance that may have ordinary entries */
	u32 sets;
	u32 ways;
	u32 first;		/* the distances that are modelled */
	u32 count;
	u8 data_kinds;		/* a bit for each page size that the L2 holds */
	u8 fetch_kinds;
	/* Used only if the L2 is halved. Its entries then stay in their ways, in no order. */
	u64 *stamps;		/* one for each of @entries */
	u64 clock;
	struct emu_way_range ranges[EMU_NR_PAGE_SIZES];
};

static int hybrid_init(struct emu_model *model, struct emu_pool *pool, struct emu_text *error)
{
	const struct emu_tlb_config *tlb = model->config->tlb;
	const struct emu_value *l2 = &tlb->settings.values[EMU_L2];
	u32 choice = emu_model_param(model, PARAM_DISTANCE);
	struct hybrid *hybrid = model->state;
	size_t bytes;

	if (!l2->number)
		return emu_refuse(error, "it keeps its anchors in the TLB's L2, and 'l2=0' leaves none");
	/* One anchor saves many walks, so this L2 takes longer to fill than a plain L2. */
	model->warm_up = 4 * l2->number;
	hybrid->ways = emu_geometry_ways(l2);
	hybrid->sets = l2->number / hybrid->ways;
	hybrid->first = choice ? choice - 1 : 0;
	hybrid->count = choice ? 1 : NR_DISTANCES;
	for (u32 size = 0; size < EMU_NR_PAGE_SIZES; size++) {
		struct emu_tlb_levels levels = emu_tlb_levels_of(tlb, size);

		hybrid->data_kinds |= (levels.l2 == EMU_L2) << size;
		hybrid->fetch_kinds |= (levels.fetch_l2 == EMU_L2) << size;
		hybrid->ranges[size] = emu_tlb_l2_ways(tlb, size);
	}
	bytes = (l2->number + hybrid->sets) * hybrid->count * sizeof(u64);
	if (emu_tlb_is_halved(tlb)) {
		hybrid->stamps = emu_pool_zalloc(pool, bytes);
		if (!hybrid->stamps)
			return -ENOMEM;
	}
	hybrid->entries = emu_pool_zalloc(pool, bytes);
	hybrid->mixed = emu_pool_zalloc(pool, hybrid->sets * sizeof(*hybrid->mixed));
	return hybrid->entries && hybrid->mixed ? 0 : -ENOMEM;
}

static u32 shift_of(enum kind kind, u32 distance)
{
	return kind == KIND_ANCHOR ? EMU_SHIFT_4K + 1 + distance : emu_level_shift(kind);
}

static u64 *set_of(const struct hybrid *hybrid, u32 distance, u64 number)
{
	size_t set = emu_set_of(number, hybrid->sets);

	return hybrid->entries + (set * hybrid->count + distance - hybrid->first) * (hybrid->ways + 1);
}

static u64 entry_of(u64 number, enum kind kind)
{
	return (number << KIND_BITS | kind) << REACH_BITS | (kind != KIND_ANCHOR);
}

static u32 reach_of(u64 entry)
{
	return entry & ((1U << REACH_BITS) - 1);
}

static enum kind kind_of(u64 entry)
{
	return entry >> REACH_BITS & ((1U << KIND_BITS) - 1);
}

/* Clears @bit in @mixed if the set has only anchors, so that it need not be searched again. */
static bool has_ordinary(const struct hybrid *hybrid, const u64 *set, u64 entry, u16 *mixed, u16 bit)
{
	bool any = false;

	for (u32 way = 0; way < hybrid->ways && set[way]; way++) {
		if (set[way] == entry)
			return true;
		any |= kind_of(set[way]) != KIND_ANCHOR;
	}
	if (!any)
		*mixed &= ~bit;
	return false;
}

/* The entry of the anchor of @miss, with the reach that it has now. */
static inline u64 anchor_entry(u32 shift, const struct emu_miss *miss)
{
	u64 number = miss->va >> shift, reach = miss->range_end - (number << shift);

	return entry_of(number, KIND_ANCHOR) | (reach >> shift ? 1ULL << shift : reach) >> EMU_SHIFT_4K;
}

static inline bool reaches(u64 entry, u32 shift, const struct emu_miss *miss)
{
	return (miss->va & ((1ULL << shift) - 1)) >> EMU_SHIFT_4K < reach_of(entry);
}

/* Looks up a page that its anchor now reaches. Returns whether the L2's anchor entry reached it. */
static inline bool use_anchor(const struct hybrid *hybrid, u32 distance, const struct emu_miss *miss)
{
	u32 shift = shift_of(KIND_ANCHOR, distance);
	u64 number = miss->va >> shift;
	u64 *set = set_of(hybrid, distance, number), key = entry_of(number, KIND_ANCHOR);
	u64 held = set[0];
	bool hit;

	/* The guard ends the search. Its reach is 0, so it never counts as a hit. */
	set[hybrid->ways] = key;
	for (u64 *way = set + 1; (held ^ key) >> REACH_BITS; way++) {
		u64 older = *way;

		*way = held;
		held = older;
	}
	hit = reaches(held, shift, miss);
	set[0] = hit ? held : anchor_entry(shift, miss);
	return hit;
}

/* The way of @set that has the key of @entry, or NULL. */
static u64 *find_key(const struct hybrid *hybrid, u64 *set, u64 entry)
{
	for (u32 way = 0; way < hybrid->ways; way++)
		if (set[way] && !((set[way] ^ entry) >> REACH_BITS))
			return &set[way];
	return NULL;
}

/* The whole lookup at one distance, in a halved L2. An anchor may take any way. */
static emu_out_of_line bool use_halves(struct hybrid *hybrid, u32 distance, bool anchored,
				       const struct emu_miss *miss)
{
	u32 leaf = emu_leaf_level(miss), shift = shift_of(KIND_ANCHOR, distance);
	u64 number = miss->va >> emu_level_shift(leaf), entry = entry_of(number, leaf);
	u64 *set = set_of(hybrid, distance, number), *way = find_key(hybrid, set, entry);
	struct emu_way_range range = hybrid->ranges[leaf];
	bool hit = way;

	if (!hit && anchored) {
		set = set_of(hybrid, distance, miss->va >> shift);
		entry = anchor_entry(shift, miss);
		range = hybrid->ranges[KIND_4K];
		way = find_key(hybrid, set, entry);
		hit = way && reaches(*way, shift, miss);
	}
	if (!way)
		way = set + emu_oldest_way(set, hybrid->stamps + (set - hybrid->entries), range);
	if (!hit)
		*way = entry;
	hybrid->stamps[way - hybrid->entries] = ++hybrid->clock;
	return hit;
}

/* Returns a bit for each distance that is larger than the page and has its anchor in the range. */
static u32 anchored_distances(const struct emu_miss *miss)
{
	u64 differing = miss->va ^ (miss->range_start - 1);
	u32 first = EMU_LEVEL_BITS * emu_leaf_level(miss), end;

	if (!emu_miss_range_size(miss))
		return 0;
	/*
	 * An anchor is in the range if its number differs from that of the byte before the
	 * range.
	 */
	end = miss->range_start ? emu_highest_bit(differing) : 63;
	if (end <= EMU_SHIFT_4K)
		return 0;
	return ((1ULL << (end - EMU_SHIFT_4K)) - 1) & ~0U << first;
}

static void hybrid_l1_miss(struct emu_model *model, const struct emu_miss *miss)
{
	const struct hybrid hybrid = *(struct hybrid *)model->state;
	u32 leaf = emu_leaf_level(miss), anchored = anchored_distances(miss);
	u64 number = miss->va >> emu_level_shift(leaf), entry = entry_of(number, leaf);
	u64 *set = set_of(&hybrid, hybrid.first, number), *walks = model->counters + WALKS_BY_DISTANCE;
	u16 *mixed = &hybrid.mixed[emu_set_of(number, hybrid.sets)];
	bool counts = emu_miss_is_data(miss);

	model->counters[HITS] += counts;
	if (!((miss->access == EMU_FETCH ? hybrid.fetch_kinds : hybrid.data_kinds) >> leaf & 1))
		return;

	for (u32 d = hybrid.first; d < hybrid.first + hybrid.count; d++, set += hybrid.ways + 1) {
		u16 bit = 1U << d;
		bool hit;

		if (hybrid.stamps)
			hit = use_halves(model->state, d, anchored & bit, miss);
		else if (anchored & bit && !(*mixed & bit && has_ordinary(&hybrid, set, entry, mixed, bit)))
			hit = use_anchor(&hybrid, d, miss);
		else
			hit = emu_guarded_promote(set, hybrid.ways, entry);
		if (!hit)
			walks[d] += counts;
	}
	*mixed |= ~anchored;
}

/* Larger pages have an L2 of their own, or none, and fare as they do without anchors. */
static void hybrid_walk(struct emu_model *model, const struct emu_miss *miss)
{
	const struct hybrid *hybrid = model->state;

	model->counters[WALKS] += !(hybrid->data_kinds >> emu_leaf_level(miss) & 1);
}

static void sweep_set(const struct hybrid *hybrid, u32 distance, u64 number,
		      const struct emu_invalidation *inval)
{
	u64 *set = set_of(hybrid, distance, number);
	u32 kept = 0;

	for (u32 way = 0; way < hybrid->ways && (set[way] || hybrid->stamps); way++) {
		u64 entry = set[way];
		enum kind kind = kind_of(entry);
		u32 shift = shift_of(kind, distance);
		u64 first = entry >> (REACH_BITS + KIND_BITS) << shift;
		u64 size = kind == KIND_ANCHOR ? (u64)reach_of(entry) << EMU_SHIFT_4K : 1ULL << shift;

		set[way] = 0;
		if (entry && !emu_invlpg_drops(inval, first, first + size - 1))
			set[hybrid->stamps ? way : kept++] = entry;
	}
}

static void hybrid_invalidate(struct emu_model *model, const struct emu_invalidation *inval)
{
	const struct hybrid *hybrid = model->state;

	for (u32 d = hybrid->first; d < hybrid->first + hybrid->count; d++) {
		if (emu_invlpg_sweeps(inval)) {
			for (u32 set = 0; set < hybrid->sets; set++)
				sweep_set(hybrid, d, set, inval);
			continue;
		}
		for (u64 n = 0; n < emu_invlpg_count(inval); n++)
			for (enum kind kind = KIND_4K; kind <= KIND_ANCHOR; kind++)
				sweep_set(hybrid, d, emu_invlpg_address(inval, n) >> shift_of(kind, d),
					  inval);
	}
}

static u64 hybrid_derive(const struct emu_model *model, u32 counter)
{
	const struct hybrid *hybrid = model->state;
	const u64 *stored = model->counters;
	u64 fewest = ~0ULL;

	if (counter >= WALKS_BY_DISTANCE)
		return counter - WALKS_BY_DISTANCE - hybrid->first < hybrid->count ?
		       stored[counter] + stored[WALKS] : 0;
	for (u32 d = hybrid->first; d < hybrid->first + hybrid->count; d++)
		if (stored[WALKS_BY_DISTANCE + d] < fewest)
			fewest = stored[WALKS_BY_DISTANCE + d];
	fewest += stored[WALKS];
	return counter == WALKS ? fewest : stored[HITS] - fewest;
}

static const struct emu_model_ops hybrid_ops = {
	.name = "hybrid",
	.params = params,
	.counters = counters,
	.schemes = schemes,
	.state_size = sizeof(struct hybrid),
	.needs = EMU_NEEDS_PHYSICAL,
	.init = hybrid_init,
	.l1_miss = hybrid_l1_miss,
	.walk = hybrid_walk,
	.invalidate = hybrid_invalidate,
	.derive = hybrid_derive,
};

EMU_MODEL(hybrid_ops);
