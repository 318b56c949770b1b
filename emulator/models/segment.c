// SPDX-License-Identifier: GPL-2.0
/*
 * A direct segment: one base, limit and offset, inside which there are no walks. It is
 * judged twice. The real segment covers only memory that is contiguous in this run. The
 * ideal one supposes that the OS had put all the long-lived regions together, wherever
 * their frames really are, but is never credited with fewer hits than the real segment.
 */
#include "lifetimes.h"
#include "segment_registers.h"

enum { PARAM_REGIONS, NR_PARAMS };

static const struct emu_param params[NR_PARAMS + 1] = {
	[PARAM_REGIONS] = { .key = "regions", .initial = 4096, .min = 1, .max = 65536 },
};

enum { HITS, MISSES, IDEAL_HITS, IDEAL_MISSES, UNTRACKED_REGIONS };

static const char *const counters[] = {
	[HITS] = "hits",
	[MISSES] = "misses",
	[IDEAL_HITS] = "ideal_hits",
	[IDEAL_MISSES] = "ideal_misses",
	[UNTRACKED_REGIONS] = "untracked_regions",
	NULL
};

/* The papers take what lies outside a segment to be in 4 KiB pages. */
static const struct emu_scheme schemes[] = {
	{
		.variant = "real",
		.meaning = "removed by a direct segment over really contiguous memory",
		.outcomes = { { HITS, "0" }, { MISSES, "walk_4k" } },
	}, {
		.variant = "ideal",
		.meaning = "removed by one over all regions that last, joined",
		.outcomes = { { IDEAL_HITS, "0" }, { IDEAL_MISSES, "walk_4k" } },
	},
	{ .meaning = NULL }
};

struct direct_segment {
	struct emu_segment registers;
	struct emu_lifetimes lifetimes;
	u64 weighed;	/* the total weight of the walks given to @lifetimes */
	bool stopped;
};

static int segment_init(struct emu_model *model, struct emu_pool *pool, struct emu_text *error)
{
	struct direct_segment *segment = model->state;

	(void)error;
	return emu_lifetimes_init(&segment->lifetimes, emu_model_param(model, PARAM_REGIONS), pool);
}

static void segment_walk(struct emu_model *model, const struct emu_miss *miss)
{
	struct direct_segment *segment = model->state;
	u64 weight = segment->stopped ? 0 : emu_walk_weight(model);
	bool is_hit = emu_segment_follow(&segment->registers, miss);

	model->counters[is_hit ? HITS : MISSES]++;
	/* skip() reports the warm-up's walks, so they must not advance the clock here too. */
	if (!emu_walk_weight(model))
		return;
	segment->weighed += weight;
	/*
	 * segment_settle() overwrites these counts. A sampled run needs them to see how
	 * much its bursts differ.
	 */
	is_hit |= emu_lifetimes_walk(&segment->lifetimes, miss->va, weight);
	model->counters[is_hit ? IDEAL_HITS : IDEAL_MISSES]++;
}

static void segment_skip(struct emu_model *model, s64 walks)
{
	struct direct_segment *segment = model->state;

	segment->lifetimes.now += walks;
}

static void segment_invalidate(struct emu_model *model, const struct emu_invalidation *inval)
{
	struct direct_segment *segment = model->state;

	emu_segment_cut(&segment->registers, inval);
	emu_lifetimes_invalidate(&segment->lifetimes, inval);
}

static void segment_region(struct emu_model *model, const struct emu_region *region)
{
	struct direct_segment *segment = model->state;

	emu_lifetimes_update(&segment->lifetimes, region);
}

static void segment_control(struct emu_model *model, enum emu_control action)
{
	struct direct_segment *segment = model->state;

	if (action == EMU_RESET) {
		emu_lifetimes_forget_walks(&segment->lifetimes);
		segment->weighed = 0;
	} else {
		segment->stopped = action == EMU_STOP;
	}
}

static void segment_settle(struct emu_model *model, u64 now_ns)
{
	struct direct_segment *segment = model->state;
	u64 long_lived = emu_lifetimes_long_lived_walks(&segment->lifetimes);
	u64 *counts = model->counters;

	(void)now_ns;
	if (segment->weighed)
		long_lived = emu_mul_div(long_lived, counts[HITS] + counts[MISSES], segment->weighed);
	/* The real segment can beat the ideal: it may lie on a file, or on short-lived regions. */
	counts[IDEAL_HITS] = long_lived > counts[HITS] ? long_lived : counts[HITS];
	counts[IDEAL_MISSES] = counts[HITS] + counts[MISSES] - counts[IDEAL_HITS];
	/* This count survives a stop or a reset, because the regions stay untracked. */
	counts[UNTRACKED_REGIONS] = segment->lifetimes.untracked;
}

static const struct emu_model_ops segment_ops = {
	.name = "segment",
	.params = params,
	.counters = counters,
	.schemes = schemes,
	.state_size = sizeof(struct direct_segment),
	.per_process = true,
	.needs = EMU_NEEDS_PHYSICAL,
	.warm_up = 1,
	.init = segment_init,
	.walk = segment_walk,
	.invalidate = segment_invalidate,
	.region = segment_region,
	.control = segment_control,
	.settle = segment_settle,
	.skip = segment_skip,
};

EMU_MODEL(segment_ops);
