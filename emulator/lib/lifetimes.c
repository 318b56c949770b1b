// SPDX-License-Identifier: GPL-2.0
/* Follows the regions of anonymous memory in two arrays of fixed size. */
#include "lifetimes.h"

#include "search.h"

int emu_lifetimes_init(struct emu_lifetimes *lifetimes, u32 capacity, struct emu_pool *pool)
{
	lifetimes->capacity = capacity;
	lifetimes->live = emu_pool_alloc(pool, capacity * sizeof(*lifetimes->live));
	lifetimes->dead = emu_pool_alloc(pool, capacity * sizeof(*lifetimes->dead));
	return lifetimes->live && lifetimes->dead ? 0 : -ENOMEM;
}
EMU_EXPORT(emu_lifetimes_init);

static inline u64 end_of(const void *live, size_t index)
{
	return ((const struct emu_live_region *)live)[index].end;
}

static inline u32 first_ending_after(const struct emu_lifetimes *lifetimes, u64 va)
{
	return emu_first_ending_after(lifetimes->live, lifetimes->nr_live, end_of, va);
}

static inline struct emu_live_region *region_at(struct emu_lifetimes *lifetimes, u64 va)
{
	u32 index = first_ending_after(lifetimes, va);

	if (index == lifetimes->nr_live || lifetimes->live[index].start > va)
		return NULL;
	return &lifetimes->live[index];
}

bool emu_lifetimes_walk(struct emu_lifetimes *lifetimes, u64 va, u64 weight)
{
	struct emu_live_region *region = &lifetimes->live[lifetimes->recent];

	lifetimes->now++;
	if (lifetimes->recent >= lifetimes->nr_live || va < region->start || va >= region->end) {
		region = region_at(lifetimes, va);
		if (!region)
			return false;
		lifetimes->recent = region - lifetimes->live;
	}
	region->walks += weight;
	return true;
}
EMU_EXPORT(emu_lifetimes_walk);

void emu_lifetimes_forget_walks(struct emu_lifetimes *lifetimes)
{
	for (u32 i = 0; i < lifetimes->nr_live; i++)
		lifetimes->live[i].walks = 0;
	lifetimes->nr_dead = 0;
}
EMU_EXPORT(emu_lifetimes_forget_walks);

/* The run only gets longer, so a dead region that is short-lived now stays short-lived. */
static void forget_short_lived(struct emu_lifetimes *lifetimes)
{
	u32 kept = 0;

	for (u32 i = 0; i < lifetimes->nr_dead; i++)
		if (lifetimes->dead[i].expiry >= lifetimes->now)
			lifetimes->dead[kept++] = lifetimes->dead[i];
	lifetimes->nr_dead = kept;
}

static void bury(struct emu_lifetimes *lifetimes, const struct emu_live_region *region)
{
	u64 lifetime = lifetimes->now - region->born;

	if (!region->walks)
		return;
	if (lifetimes->nr_dead == lifetimes->capacity)
		forget_short_lived(lifetimes);
	if (lifetimes->nr_dead == lifetimes->capacity) {
		lifetimes->untracked++;
		return;
	}
	/* The region stays long-lived until the run has gone on for a quarter of its lifetime. */
	lifetimes->dead[lifetimes->nr_dead++] =
		(struct emu_dead_region){ lifetimes->now + (lifetime - 1) / 4, region->walks };
}

/* Moves the live regions from index @from onwards so that they start at @to. */
static void move_tail(struct emu_lifetimes *lifetimes, u32 from, u32 to)
{
	u32 count = lifetimes->nr_live - from;

	if (from == to)
		return;
	memmove(lifetimes->live + to, lifetimes->live + from, count * sizeof(*lifetimes->live));
	lifetimes->nr_live = to + count;
}

static void insert(struct emu_lifetimes *lifetimes, const struct emu_live_region *region)
{
	u32 index = first_ending_after(lifetimes, region->start);

	if (lifetimes->nr_live == lifetimes->capacity) {
		lifetimes->untracked++;
		return;
	}
	move_tail(lifetimes, index, index + 1);
	lifetimes->live[index] = *region;
}

/*
 * The addresses of a region's walks are not kept, so the walks stay with the region unless
 * it loses most of its size at once. The heap and a stack survive any partial loss, because
 * only their limit moves.
 */
static bool survives(const struct emu_live_region *region, u64 left)
{
	return left && (region->kind != EMU_REGION_ANONYMOUS ||
			left >= region->end - region->start - left);
}

/* Cuts [start, end) out of the regions. @heir, unless NULL, inherits from any region that ends. */
static void cut(struct emu_lifetimes *lifetimes, u64 start, u64 end, struct emu_live_region *heir)
{
	u32 first = first_ending_after(lifetimes, start), next = first, kept = first;
	struct emu_live_region spare = { 0 };

	for (; next < lifetimes->nr_live && lifetimes->live[next].start < end; next++) {
		struct emu_live_region region = lifetimes->live[next], low, high;
		u64 below = region.start < start ? start - region.start : 0;
		u64 above = region.end > end ? region.end - end : 0;
		/* A stack comes with all the room below it, and is used from the top. */
		bool goes_on_above = above > (region.kind == EMU_REGION_STACK ? 0 : below);

		if (!survives(&region, below + above)) {
			if (heir) {
				heir->walks += region.walks;
				heir->born = region.born < heir->born ? region.born : heir->born;
			} else {
				bury(lifetimes, &region);
			}
			region.walks = 0;
		}
		low = region;
		low.end = start;
		high = region;
		high.start = end;
		if (below && above) {
			spare = goes_on_above ? low : high;
			spare.walks = 0;
		}
		if (below || above)
			lifetimes->live[kept++] = goes_on_above ? high : low;
	}
	move_tail(lifetimes, next, kept);
	if (spare.end)
		insert(lifetimes, &spare);
}

/*
 * Memory that moves is mapped at its new place, and then unmapped at its old one. That is how
 * a region grows if it has no room where it is, by mremap() or by a copy. A buffer that replaces
 * one of its own size is not a move, unless mremap() has flushed the old one in between.
 */
static struct emu_live_region *heir_of(struct emu_lifetimes *lifetimes, u64 start, u64 end)
{
	bool flushed = lifetimes->flushed > start && lifetimes->flushed <= end;
	struct emu_live_region *heir;

	if (lifetimes->newest_size < end - start ||
	    (lifetimes->newest_size == end - start && !flushed))
		return NULL;
	heir = region_at(lifetimes, lifetimes->newest_start);
	return heir && (heir->end <= start || heir->start >= end) ? heir : NULL;
}

/*
 * A new mapping gets its own region, as it may end early. If the array is full, it joins a
 * neighbour.
 */
static void add(struct emu_lifetimes *lifetimes, const struct emu_region *record)
{
	struct emu_live_region *below = record->start ? region_at(lifetimes, record->start - 1) : NULL;
	struct emu_live_region *above = region_at(lifetimes, record->end);
	struct emu_live_region own = { record->start, record->end, lifetimes->now, 0, record->kind };
	bool is_full = lifetimes->nr_live == lifetimes->capacity;

	if (below && record->change == EMU_REGION_GROWN) {
		below->end = record->end;
		below->kind = record->kind;
	} else if (above && is_full) {
		above->start = record->start;
	} else if (below && is_full) {
		below->end = record->end;
	} else {
		insert(lifetimes, &own);
	}
}

void emu_lifetimes_update(struct emu_lifetimes *lifetimes, const struct emu_region *record)
{
	u64 start = record->start, end = record->end;
	bool is_gone = record->change == EMU_REGION_GONE;
	bool is_anonymous = !is_gone && record->kind != EMU_REGION_NAMED;

	if (start >= end)
		return;
	cut(lifetimes, start, end, is_gone ? heir_of(lifetimes, start, end) : NULL);
	if (is_anonymous)
		add(lifetimes, record);

	lifetimes->newest_start = start;
	lifetimes->newest_size = is_anonymous && record->change == EMU_REGION_NEW ? end - start : 0;
	lifetimes->flushed = 0;
}
EMU_EXPORT(emu_lifetimes_update);

u64 emu_lifetimes_long_lived_walks(const struct emu_lifetimes *lifetimes)
{
	u64 walks = 0;

	for (u32 i = 0; i < lifetimes->nr_live; i++)
		walks += lifetimes->live[i].walks;
	for (u32 i = 0; i < lifetimes->nr_dead; i++)
		if (lifetimes->dead[i].expiry >= lifetimes->now)
			walks += lifetimes->dead[i].walks;
	return walks;
}
EMU_EXPORT(emu_lifetimes_long_lived_walks);
