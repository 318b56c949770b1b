// SPDX-License-Identifier: GPL-2.0
/* The page walker of a conventional MMU: how long each walk takes, and why. */
#include "page_walk.h"

static const struct emu_param params[EMU_NR_WALK_PARAMS + 1] = { EMU_WALK_PARAMS };

enum { WALKS, CYCLES, SERVED };

static const char *const counters[] = {
	[WALKS] = "walks",
	[CYCLES] = "cycles",
	[SERVED] = EMU_SERVED_NAMES,
	NULL
};

static const struct emu_scheme schemes[] = {
	{
		.meaning = "priced at the page walker's modelled latency",
		.outcomes = { { WALKS, "cycles / walks" } },
	},
	{ .meaning = NULL }
};

static const struct emu_metric metrics[] = {
	{ "mean cycles of a walk", "cycles / walks", false },
	{ "mean accesses of a walk", "accesses / walks", false },
	{ .meaning = NULL }
};

static int walker_init(struct emu_model *model, struct emu_pool *pool, struct emu_text *error)
{
	model->warm_up = emu_walker_warm_up(model->config->settings.values);
	return emu_walker_init(model->state, model->config->settings.values, pool, error);
}

static void walker_walk(struct emu_model *model, const struct emu_miss *miss)
{
	model->counters[WALKS]++;
	model->counters[CYCLES] += emu_walker_walk(model->state, miss, &model->counters[SERVED]);
	emu_walker_finish(model->state, miss);
}

static void walker_invalidate(struct emu_model *model, const struct emu_invalidation *inval)
{
	emu_walker_invalidate(model->state, inval);
}

static const struct emu_model_ops walker_ops = {
	.name = "walker",
	.params = params,
	.counters = counters,
	.schemes = schemes,
	.metrics = metrics,
	.state_size = sizeof(struct emu_walker),
	.needs = EMU_NEEDS_PHYSICAL | EMU_NEEDS_TABLES,
	.init = walker_init,
	.walk = walker_walk,
	.invalidate = walker_invalidate,
};

EMU_MODEL(walker_ops);
