// SPDX-License-Identifier: GPL-2.0
/*
 * ASAP: range registers say where a window's page tables should be, so a walk's deepest
 * entries can be prefetched as it starts. The walk itself goes on as ever, and gains
 * only where the entry really is at that address.
 *
 * A second, conventional walker takes the same misses, to give the baseline.
 */
#include "clusters.h"
#include "page_walk.h"

enum {
	PARAM_PREFETCH = EMU_NR_WALK_PARAMS, PARAM_REGISTERS, PARAM_CLUSTERED, PARAM_SIDES, NR_PARAMS
};

enum { BOTH_SIDES, GUEST_SIDE, HOST_SIDE };

static const char *const side_choices[] = {
	[BOTH_SIDES] = "both", [GUEST_SIDE] = "guest", [HOST_SIDE] = "host", NULL
};

/* The index of each choice is the number of levels that it prefetches. */
static const char *const prefetch_choices[] = { "none", "p1", "p1+p2", NULL };

static const struct emu_param params[NR_PARAMS + 1] = {
	EMU_WALK_PARAMS,
	[PARAM_PREFETCH] = { .key = "prefetch", .type = EMU_CHOICE, .initial = EMU_ORDERED_LEVELS,
			     .choices = prefetch_choices },
	[PARAM_REGISTERS] = { .key = "registers", .initial = 16, .min = 1, .max = EMU_MAX_WINDOWS },
	[PARAM_CLUSTERED] = { .key = "clustered", .max = EMU_MAX_WAYS },
	[PARAM_SIDES] = { .key = "side", .type = EMU_CHOICE, .choices = side_choices },
};

enum {
	WALKS, CYCLES, BASELINE_CYCLES, COALESCED,
	UNCOVERED, PREFETCHES, CORRECT, WRONG,
	HOST_UNCOVERED, HOST_PREFETCHES, HOST_CORRECT, HOST_WRONG,
	SERVED
};

static const char *const counters[] = {
	[WALKS] = "walks",
	[CYCLES] = "cycles",
	[BASELINE_CYCLES] = "baseline_cycles",
	[COALESCED] = "coalesced",
	[UNCOVERED] = "uncovered",
	[PREFETCHES] = "prefetches",
	[CORRECT] = "correct",
	[WRONG] = "wrong",
	[HOST_UNCOVERED] = "host_uncovered",
	[HOST_PREFETCHES] = "host_prefetches",
	[HOST_CORRECT] = "host_correct",
	[HOST_WRONG] = "host_wrong",
	[SERVED] = EMU_SERVED_NAMES,
	NULL
};

static const struct emu_scheme schemes[] = {
	{
		.meaning = "shortened by ASAP's prefetches",
		.outcomes = { { WALKS, "walk * cycles / baseline_cycles" } },
	},
	{ .meaning = NULL }
};

static const struct emu_metric metrics[] = {
	{ "mean cycles of a walk without it", "baseline_cycles / walks", false },
	{ "mean cycles of a walk with it", "cycles / walks", false },
	{ "cut in the cycles of walks", "1 - cycles / baseline_cycles", true },
	{ "walks inside a range register", "1 - uncovered / (walks - coalesced)", true },
	{ "prefetches that were of the real entry", "correct / prefetches", true },
	{ .meaning = NULL }
};

struct asap {
	u32 levels[EMU_DIMENSIONS];
	u32 registers;
	struct emu_clusters clusters;	/* unused if it has no entries */
	struct emu_walker walker;
	struct emu_walker baseline;
	u64 baseline_served[EMU_NR_SERVED];	/* required by the walker, but never read */
};

/* The OS loads the registers with its largest windows. */
static const struct emu_window *find_register(const struct emu_model *model, u32 dimension,
					      u64 address)
{
	const struct emu_windows *windows = &model->config->windows[dimension];
	const struct asap *asap = model->state;

	for (u32 i = 0; i < windows->count; i++)
		if (address >= windows->at[i].start && address < windows->at[i].end &&
		    windows->ranks[i] < asap->registers)
			return &windows->at[i];
	return NULL;
}

/*
 * @real has the entries' host addresses, from @leaf up. The page's size is not known yet, so
 * a huge page gets a needless prefetch too.
 */
static void start_prefetches(struct emu_model *model, u32 dimension, u64 address, u32 leaf,
			     const u64 *real)
{
	const struct emu_window *window = find_register(model, dimension, address);
	u64 *counts = model->counters + dimension * (HOST_UNCOVERED - UNCOVERED);
	struct asap *asap = model->state;

	counts[UNCOVERED] += !window;
	for (u32 level = 0; window && level < asap->levels[dimension]; level++) {
		u64 index = (address - window->start) >> emu_level_shift(level);
		u64 pa = window->bases[level] + index * EMU_ENTRY_BYTES;

		emu_walker_prefetch(&asap->walker, dimension, level, pa);
		counts[PREFETCHES]++;
		if (level >= leaf)
			counts[pa == real[level] ? CORRECT : WRONG]++;
	}
}

static void prefetch_for_guest(struct emu_model *model, const struct emu_miss *miss)
{
	u64 real[EMU_ORDERED_LEVELS];

	for (u32 level = 0; level < EMU_ORDERED_LEVELS; level++)
		real[level] = miss->nested ? miss->nested->tables[level].pa : miss->entries[level];
	start_prefetches(model, EMU_GUEST, miss->va, emu_last_level(miss), real);
}

static void prefetch_for_host(void *model, u64 gpa, const struct emu_host_page *page)
{
	start_prefetches(model, EMU_HOST, gpa, emu_level_of(page->shift), page->entries);
}

static int asap_init(struct emu_model *model, struct emu_pool *pool, struct emu_text *error)
{
	const struct emu_value *values = model->config->settings.values;
	u32 clustered = emu_model_param(model, PARAM_CLUSTERED);
	u32 levels = emu_model_param(model, PARAM_PREFETCH);
	u32 side = emu_model_param(model, PARAM_SIDES);
	struct asap *asap = model->state;

	model->warm_up = emu_walker_warm_up(values) + emu_warm_up_for(clustered);
	asap->levels[EMU_GUEST] = side == HOST_SIDE ? 0 : levels;
	asap->levels[EMU_HOST] = side == GUEST_SIDE ? 0 : levels;
	asap->registers = emu_model_param(model, PARAM_REGISTERS);
	asap->walker.on_host_walk = prefetch_for_host;
	asap->walker.context = model;
	if (clustered) {
		model->needs |= EMU_NEEDS_LINE;
		if (emu_clusters_init(&asap->clusters, clustered, EMU_LINE_ENTRIES,
				      EMU_CLUSTER_THRESHOLD, pool))
			return -ENOMEM;
	}
	return emu_walker_init(&asap->walker, values, pool, error) ?:
	       emu_walker_init(&asap->baseline, values, pool, error);
}

static void asap_walk(struct emu_model *model, const struct emu_miss *miss)
{
	struct asap *asap = model->state;
	u64 *counts = model->counters;

	counts[WALKS]++;
	counts[BASELINE_CYCLES] += emu_walker_walk(&asap->baseline, miss, asap->baseline_served);
	emu_walker_finish(&asap->baseline, miss);

	if (asap->clusters.entries && emu_clusters_hit(&asap->clusters, miss)) {
		counts[COALESCED]++;
	} else {
		prefetch_for_guest(model, miss);
		counts[CYCLES] += emu_walker_walk(&asap->walker, miss, &counts[SERVED]);
		if (asap->clusters.entries)
			emu_clusters_fill(&asap->clusters, miss);
	}
	emu_walker_finish(&asap->walker, miss);
}

static void asap_invalidate(struct emu_model *model, const struct emu_invalidation *inval)
{
	struct asap *asap = model->state;

	emu_walker_invalidate(&asap->walker, inval);
	emu_walker_invalidate(&asap->baseline, inval);
	if (asap->clusters.entries)
		emu_clusters_invalidate(&asap->clusters, inval);
}

static const struct emu_model_ops asap_ops = {
	.name = "asap",
	.params = params,
	.counters = counters,
	.schemes = schemes,
	.metrics = metrics,
	.state_size = sizeof(struct asap),
	.needs = EMU_NEEDS_PHYSICAL | EMU_NEEDS_TABLES,
	.init = asap_init,
	.walk = asap_walk,
	.invalidate = asap_invalidate,
};

EMU_MODEL(asap_ops);
