// SPDX-License-Identifier: GPL-2.0
/*
 * SpecTLB under nested paging. Diagonal speculation guesses the host address straight from
 * the guest's virtual one. Failing that, horizontal speculation guesses each host address
 * that the guest's walk needs, which leaves only a native walk's accesses in the way.
 */
#include "speculation.h"

enum { DIAGONAL, HORIZONTAL, MISPREDICTED, UNPREDICTED };

static const char *const counters[] = {
	[DIAGONAL] = "diagonal",
	[HORIZONTAL] = "horizontal",
	[MISPREDICTED] = "mispredicted",
	[UNPREDICTED] = "unpredicted",
	NULL
};

static const struct emu_scheme schemes[] = {
	{
		.meaning = "overlapped by SpecTLB's diagonal speculation",
		.outcomes = {
			{ DIAGONAL, "0" },
			{ HORIZONTAL, "walk_native + 5" },	/* a cycle for each lookup */
			{ MISPREDICTED, "walk + 20" },
			{ UNPREDICTED, "walk" },
		},
	},
	{ .meaning = NULL }
};

static const struct emu_metric metrics[] = {
	{ "walks made native by horizontal speculation", "horizontal / tlb.walks", true },
	{ .meaning = NULL }
};

struct spectlb_2d {
	struct emu_speculation diagonal;
	struct emu_speculation host;
};

static int spectlb_2d_init(struct emu_model *model, struct emu_pool *pool, struct emu_text *error)
{
	struct spectlb_2d *spec = model->state;
	int err = emu_speculation_init(&spec->diagonal, model, pool) ?:
		  emu_speculation_init(&spec->host, model, pool);

	(void)error;
	model->warm_up = emu_speculation_warm_up(model);
	/* The host does not disclose its marks. */
	spec->host.marks = false;
	return err;
}

/* Treats a 1 GiB host page as the paper's 1 GiB reservation, which no policy here makes. */
static u32 guess_host(struct spectlb_2d *spec, u64 gpa, const struct emu_host_page *page)
{
	if (!page->shift)
		return 1 << EMU_NO_GUESS;
	return 1 << emu_speculate(&spec->host, gpa, page->pa - gpa, page->shift > EMU_SHIFT_4K, false);
}

static void spectlb_2d_walk(struct emu_model *model, const struct emu_miss *miss)
{
	const struct emu_nested *nested = miss->nested;
	struct spectlb_2d *spec = model->state;
	enum emu_guess diagonal = emu_speculate(&spec->diagonal, miss->va, emu_miss_offset(miss),
						emu_leaf_level(miss), miss->reserved);
	u32 guesses = 0;

	/* The walk is made in any case, so the host's table always learns. */
	for (u32 level = EMU_LEVELS; level--;)
		if (miss->entries[level])
			guesses |= guess_host(spec, miss->entries[level], &nested->tables[level]);
	guesses |= guess_host(spec, nested->guest_pa, &nested->data);

	if (diagonal == EMU_GUESS_RIGHT)
		model->counters[DIAGONAL]++;
	else if (diagonal == EMU_GUESS_WRONG || guesses & 1 << EMU_GUESS_WRONG)
		model->counters[MISPREDICTED]++;
	else
		model->counters[guesses == 1 << EMU_GUESS_RIGHT ? HORIZONTAL : UNPREDICTED]++;
}

static const struct emu_model_ops spectlb_2d_ops = {
	.name = "spectlb_2d",
	.params = emu_speculation_params,
	.counters = counters,
	.schemes = schemes,
	.metrics = metrics,
	.state_size = sizeof(struct spectlb_2d),
	.needs = EMU_NEEDS_PHYSICAL | EMU_NEEDS_TABLES | EMU_NEEDS_HOST,
	.init = spectlb_2d_init,
	.walk = spectlb_2d_walk,
};

EMU_MODEL(spectlb_2d_ops);
