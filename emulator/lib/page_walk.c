// SPDX-License-Identifier: GPL-2.0
/* A walk is a chain of dependent loads, so its latency is the sum of their latencies. */
#include "page_walk.h"

const char *const emu_walk_levels[] = {
	[EMU_WALK_REAL_LEVELS] = "real", [EMU_WALK_FOUR_LEVELS] = "4", NULL
};
EMU_EXPORT(emu_walk_levels);

u64 emu_walk_levels_for(const struct emu_tlb_config *tlb)
{
	/* The hardware engine's TLB is that of the CPU which runs the kernel. */
	if (tlb->resident == EMU_RESIDENT_NONE || tlb->table_levels == EMU_LEVELS)
		return EMU_WALK_REAL_LEVELS;
	return EMU_WALK_FOUR_LEVELS;
}
EMU_EXPORT(emu_walk_levels_for);

static u32 scaled(u64 count, const struct emu_value *values)
{
	return count * values[EMU_WALK_SCALE].number / EMU_DECIMAL_ONE ?: 1;
}

static int init_pwc(struct emu_assoc *pwc, const struct emu_value *geometry,
		    const struct emu_value *values, struct emu_pool *pool)
{
	u32 ways;

	if (!geometry->number)
		return 0;
	ways = geometry->ways ?: scaled(geometry->number, values);
	return emu_assoc_init(pwc, scaled(geometry->number / emu_geometry_ways(geometry), values) * ways,
			      ways, true, pool);
}

static int init_cache(struct emu_walker *walker, u32 level, const struct emu_value *values,
		      struct emu_pool *pool, struct emu_text *error)
{
	u64 lines = values[EMU_WALK_KIB + level].number << (10 - EMU_CACHE_LINE_SHIFT);
	u64 ways = values[EMU_WALK_WAYS + level].number;
	/* The co-runner's addresses are random, so each misses every level. */
	u64 unseen = values[EMU_WALK_FILLS + level].number + values[EMU_WALK_CORUNNER].number;

	if (lines % ways)
		return emu_refuse(error, "l%u_ways=%llu does not divide the %llu lines of l%u_kib",
				  level + 1, ways, lines, level + 1);
	return emu_cache_init(&walker->caches[level], scaled(lines / ways, values), ways, unseen,
			      values[EMU_WALK_SEED].number * EMU_NR_CACHES + level, pool);
}

int emu_walker_init(struct emu_walker *walker, const struct emu_value *values,
		    struct emu_pool *pool, struct emu_text *error)
{
	int err = init_pwc(&walker->ntlb, &values[EMU_WALK_NTLB], values, pool);

	walker->top_level = emu_walk_top_level(values[EMU_WALK_LEVELS].number);
	for (u32 source = 0; source < EMU_NR_SOURCES; source++)
		walker->cycles[source] = values[EMU_WALK_CYCLES + source].number;
	for (u32 side = 0; side < EMU_DIMENSIONS; side++)
		for (u32 level = 1; !err && level < EMU_LEVELS; level++)
			err = init_pwc(&walker->sides[side].pwcs[level],
				       &values[EMU_WALK_PWCS + (level < 3 ? level - 1 : 2)], values, pool);
	for (u32 level = 0; !err && level < EMU_NR_CACHES; level++)
		err = init_cache(walker, level, values, pool, error);
	return err;
}
EMU_EXPORT(emu_walker_init);

u64 emu_walker_warm_up(const struct emu_value *values)
{
	u64 most = 1;

	for (u32 level = 0; level < EMU_NR_CACHES; level++) {
		u64 lines = values[EMU_WALK_KIB + level].number << (10 - EMU_CACHE_LINE_SHIFT);
		u64 rate = EMU_DECIMAL_ONE + values[EMU_WALK_FILLS + level].number +
			   values[EMU_WALK_CORUNNER].number;
		u64 walks = scaled(lines, values) * EMU_DECIMAL_ONE / rate;

		most = walks > most ? walks : most;
	}
	return most;
}
EMU_EXPORT(emu_walker_warm_up);

enum emu_source emu_walker_load(struct emu_walker *walker, u64 pa)
{
	u32 level = 0;

	while (level < EMU_NR_CACHES && !emu_cache_access(&walker->caches[level], pa, walker->now))
		level++;
	return EMU_FROM_L1 + level;
}
EMU_EXPORT(emu_walker_load);

emu_flatten void emu_walker_prefetch(struct emu_walker *walker, u32 dimension, u32 level, u64 pa)
{
	enum emu_source source = emu_walker_load(walker, pa);

	walker->sides[dimension].prefetches[level] =
		(struct emu_prefetch){ pa, walker->elapsed + walker->cycles[source], source };
}
EMU_EXPORT(emu_walker_prefetch);

/* Fills the page-walk cache on a miss, because the walk is about to read that entry. */
static bool pwc_has(struct emu_assoc *pwc, u64 index)
{
	return pwc->sets && emu_assoc_promote(pwc, index, index + 1) == index + 1;
}

/* Returns the lowest level whose entry is cached. The walk skips that level and all above it. */
static u32 search_pwcs(struct emu_walker *walker, u32 dimension, u64 address, u32 leaf,
		       const u64 entries[EMU_LEVELS], u64 *served)
{
	u32 top = entries[EMU_LEVELS - 1] ? walker->top_level : 3, known = leaf + 1;
	struct emu_assoc *pwcs = walker->sides[dimension].pwcs;

	walker->elapsed += walker->cycles[EMU_FROM_PWC];
	while (known <= top && !pwc_has(&pwcs[known], address >> emu_level_shift(known)))
		known++;
	for (u32 level = known; level <= top; level++)
		served[dimension * EMU_SERVED_HOST + level * EMU_NR_SOURCES + EMU_FROM_PWC]++;
	served[EMU_SERVED_ACCESSES] += known - leaf;
	return known;
}

static void read_entry(struct emu_walker *walker, u32 dimension, u32 level, u64 pa, u64 *served)
{
	const struct emu_prefetch *prefetches = walker->sides[dimension].prefetches;
	enum emu_source source = emu_walker_load(walker, pa);

	walker->elapsed += walker->cycles[source];
	/* If the entry was prefetched, wait for the prefetch, which may still be in flight. */
	if (level < EMU_ORDERED_LEVELS && pa && prefetches[level].pa == pa) {
		source = prefetches[level].source;
		if (walker->elapsed < prefetches[level].done)
			walker->elapsed = prefetches[level].done;
	}
	served[dimension * EMU_SERVED_HOST + level * EMU_NR_SOURCES + source]++;
}

static void forget_prefetches(struct emu_walker *walker, u32 dimension)
{
	for (u32 level = 0; level < EMU_ORDERED_LEVELS; level++)
		walker->sides[dimension].prefetches[level].pa = 0;
}

static emu_out_of_line emu_flatten void walk_host(struct emu_walker *walker, u64 gpa,
						  const struct emu_host_page *page, u64 *served)
{
	u32 leaf = emu_level_of(page->shift);

	if (!page->shift)
		return;
	if (walker->on_host_walk)
		walker->on_host_walk(walker->context, gpa, page);
	for (u32 level = search_pwcs(walker, EMU_HOST, gpa, leaf, page->entries, served); level-- > leaf;)
		read_entry(walker, EMU_HOST, level, page->entries[level], served);
	forget_prefetches(walker, EMU_HOST);
}

/* The nested TLB holds only the pages of the guest's tables, each at the host's size. */
static u64 translate_entry(struct emu_walker *walker, u64 gpa, const struct emu_host_page *page,
			   u64 *served)
{
	u32 shift = emu_level_shift(emu_level_of(page->shift));
	u64 tag = emu_page_tag(gpa >> shift, shift);

	if (walker->ntlb.sets) {
		walker->elapsed += walker->cycles[EMU_FROM_PWC];
		if (emu_assoc_promote(&walker->ntlb, gpa >> shift, tag) == tag) {
			served[EMU_SERVED_NTLB]++;
			return page->pa;
		}
	}
	walk_host(walker, gpa, page, served);
	return page->pa;
}

emu_flatten u32 emu_walker_walk(struct emu_walker *walker, const struct emu_miss *miss, u64 *served)
{
	const struct emu_nested *nested = miss->nested;
	u32 leaf = emu_last_level(miss);

	for (u32 level = search_pwcs(walker, EMU_GUEST, miss->va, leaf, miss->entries, served);
	     level-- > leaf;) {
		u64 pa = miss->entries[level];

		if (nested)
			pa = translate_entry(walker, pa, &nested->tables[level], served);
		read_entry(walker, EMU_GUEST, level, pa, served);
	}
	if (nested)
		walk_host(walker, nested->guest_pa, &nested->data, served);
	return walker->elapsed;
}
EMU_EXPORT(emu_walker_walk);

emu_flatten void emu_walker_finish(struct emu_walker *walker, const struct emu_miss *miss)
{
	forget_prefetches(walker, EMU_GUEST);
	emu_walker_load(walker, miss->pa);
	walker->elapsed = 0;
	walker->now += EMU_CACHE_TICKS;
}
EMU_EXPORT(emu_walker_finish);

static void clear_pwcs(struct emu_walker *walker, u32 dimension)
{
	for (u32 level = 1; level < EMU_LEVELS; level++)
		emu_assoc_clear(&walker->sides[dimension].pwcs[level]);
}

void emu_walker_invalidate(struct emu_walker *walker, const struct emu_invalidation *inval)
{
	if (inval->everything || emu_invlpg_count(inval))
		clear_pwcs(walker, EMU_GUEST);
	if (emu_is_host_flush(inval)) {
		clear_pwcs(walker, EMU_HOST);
		emu_assoc_clear(&walker->ntlb);
	}
}
EMU_EXPORT(emu_walker_invalidate);
