// SPDX-License-Identifier: GPL-2.0
/* SpecTLB: a right guess of the frame overlaps the walk with execution. */
#include "speculation.h"

enum {
	CORRECT = EMU_GUESS_RIGHT, MISPREDICTED = EMU_GUESS_WRONG, UNPREDICTED = EMU_NO_GUESS, ATTEMPTS
};

static const char *const counters[] = {
	[CORRECT] = "correct",
	[MISPREDICTED] = "mispredicted",
	[UNPREDICTED] = "unpredicted",
	[ATTEMPTS] = "attempts",
	NULL
};

static const struct emu_scheme schemes[] = {
	{
		.meaning = "overlapped by SpecTLB's correct predictions",
		.outcomes = {
			{ CORRECT, "0" },
			{ MISPREDICTED, "walk + 20" },	/* SpOT's penalty; SpecTLB gives none */
			{ UNPREDICTED, "walk" },
		},
	},
	{ .meaning = NULL }
};

static const struct emu_metric metrics[] = {
	{ "walks with an attempt", "attempts / tlb.walks", true },
	{ "accuracy of the attempts", "correct / attempts", true },
	{ .meaning = NULL }
};

static int spectlb_init(struct emu_model *model, struct emu_pool *pool, struct emu_text *error)
{
	(void)error;
	model->warm_up = emu_speculation_warm_up(model);
	return emu_speculation_init(model->state, model, pool);
}

static void spectlb_walk(struct emu_model *model, const struct emu_miss *miss)
{
	enum emu_guess guess = emu_speculate(model->state, miss->va, emu_miss_offset(miss),
					     emu_leaf_level(miss), miss->reserved);

	model->counters[guess]++;
	model->counters[ATTEMPTS] += guess != EMU_NO_GUESS;
}

static const struct emu_model_ops spectlb_ops = {
	.name = "spectlb",
	.params = emu_speculation_params,
	.counters = counters,
	.schemes = schemes,
	.metrics = metrics,
	.state_size = sizeof(struct emu_speculation),
	.needs = EMU_NEEDS_PHYSICAL,
	.init = spectlb_init,
	.walk = spectlb_walk,
};

EMU_MODEL(spectlb_ops);
