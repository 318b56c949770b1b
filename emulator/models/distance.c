// SPDX-License-Identifier: GPL-2.0
/*
 * The distance prefetcher of Kandiraju and Sivasubramaniam (ISCA 2002), which is SpecTLB's
 * baseline. A distance is the number of pages from one miss to the next. A table says which
 * distances have followed each, and their pages are walked ahead, into a buffer.
 *
 * As in the SpecTLB paper, each page size has a whole prefetcher of its own.
 */
#include "lru.h"
#include "model.h"

#define MAX_SLOTS	8
/* Added to each signed distance, so that 0 is free to mean "no distance". */
#define BIAS		(1ULL << 62)

enum { PARAM_ENTRIES, PARAM_SLOTS, PARAM_BUFFER, NR_PARAMS };

static const struct emu_param params[NR_PARAMS + 1] = {
	[PARAM_ENTRIES] = { .key = "entries", .initial = 32, .min = 1, .max = EMU_MAX_WAYS },
	[PARAM_SLOTS] = { .key = "slots", .initial = 2, .min = 1, .max = MAX_SLOTS },
	[PARAM_BUFFER] = { .key = "buffer", .initial = 32, .min = 1, .max = EMU_MAX_WAYS },
};

enum { HITS, MISSES, PREFETCHES };

static const char *const counters[] = {
	[HITS] = "hits",
	[MISSES] = "misses",
	[PREFETCHES] = "prefetches",
	NULL
};

static const struct emu_scheme schemes[] = {
	{
		.meaning = "done ahead by a distance prefetcher",
		.outcomes = { { HITS, "0" }, { MISSES, "walk" } },
	},
	{ .meaning = NULL }
};

static const struct emu_metric metrics[] = {
	{ "walks for each miss, with its own", "(misses + prefetches) / tlb.walks", false },
	{ "prefetches that were used", "hits / prefetches", true },
	{ .meaning = NULL }
};

struct prefetcher {
	struct emu_lru table;	/* by distance */
	u64 *followers;		/* for each of its rows, the next distances, newest first */
	struct emu_lru buffer;
	u64 last_page;
	u64 last_distance;
	bool started;
};

struct prefetchers {
	u32 slots;
	struct prefetcher of_size[EMU_NR_PAGE_SIZES];
};

static int distance_init(struct emu_model *model, struct emu_pool *pool, struct emu_text *error)
{
	u32 entries = emu_model_param(model, PARAM_ENTRIES);
	struct prefetchers *all = model->state;

	(void)error;
	model->warm_up = emu_warm_up_for(entries + emu_model_param(model, PARAM_BUFFER));
	all->slots = emu_model_param(model, PARAM_SLOTS);
	for (u32 size = 0; size < EMU_NR_PAGE_SIZES; size++) {
		struct prefetcher *one = &all->of_size[size];

		one->followers = emu_pool_alloc(pool, (entries + 1) * all->slots * sizeof(u64));
		if (!one->followers || emu_lru_init(&one->table, entries, pool) ||
		    emu_lru_init(&one->buffer, emu_model_param(model, PARAM_BUFFER), pool))
			return -ENOMEM;
	}
	return 0;
}

/* Returns the row of @distance and makes it the newest. A row that had to be created is empty. */
static u64 *row_of(struct prefetcher *one, u32 slots, u64 distance)
{
	u32 row = emu_lru_find(&one->table, distance);

	if (row) {
		emu_lru_touch(&one->table, row);
	} else {
		row = emu_lru_fill(&one->table, emu_lru_oldest(&one->table), distance);
		for (u32 i = 0; i < slots; i++)
			one->followers[row * slots + i] = 0;
	}
	return &one->followers[row * slots];
}

/* Prefetches @page. Returns whether a walk was needed, which it is unless the page is buffered. */
static bool walk_ahead(struct prefetcher *one, u64 page, u32 shift)
{
	u64 tag = emu_page_tag(page, shift);

	if (emu_lru_find(&one->buffer, tag))
		return false;
	emu_lru_fill(&one->buffer, emu_lru_oldest(&one->buffer), tag);
	return true;
}

static void distance_walk(struct emu_model *model, const struct emu_miss *miss)
{
	struct prefetchers *all = model->state;
	u32 size = emu_leaf_level(miss), shift = emu_level_shift(size);
	struct prefetcher *one = &all->of_size[size];
	u64 page = miss->va >> shift, distance = BIAS + page - one->last_page;
	u32 buffered = emu_lru_find(&one->buffer, emu_page_tag(page, shift));
	const u64 *next;

	model->counters[buffered ? HITS : MISSES]++;
	if (buffered)
		emu_lru_remove(&one->buffer, buffered);
	one->last_page = page;
	if (!one->started) {
		one->started = true;
		return;
	}

	next = row_of(one, all->slots, distance);
	for (u32 i = 0; i < all->slots && next[i]; i++)
		model->counters[PREFETCHES] += walk_ahead(one, page + next[i] - BIAS, shift);
	if (one->last_distance)
		emu_ways_promote(row_of(one, all->slots, one->last_distance), all->slots, distance);
	one->last_distance = distance;
}

static void distance_invalidate(struct emu_model *model, const struct emu_invalidation *inval)
{
	struct prefetchers *all = model->state;

	for (u32 size = 0; size < EMU_NR_PAGE_SIZES; size++)
		emu_lru_invalidate(&all->of_size[size].buffer, emu_level_shift(size), inval);
}

static const struct emu_model_ops distance_ops = {
	.name = "distance",
	.params = params,
	.counters = counters,
	.schemes = schemes,
	.metrics = metrics,
	.state_size = sizeof(struct prefetchers),
	.init = distance_init,
	.walk = distance_walk,
	.invalidate = distance_invalidate,
};

EMU_MODEL(distance_ops);
