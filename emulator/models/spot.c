// SPDX-License-Identifier: GPL-2.0
/*
 * SpOT guesses that an instruction's next walk will find the same offset and
 * permissions as its earlier ones. A correct guess hides the walk.
 *
 * The walk checks every guess, so invalidations leave the table alone.
 */
#include "assoc.h"
#include "model.h"

#define CONFIDENCE_NEW		1
#define CONFIDENCE_TO_PREDICT	2
#define CONFIDENCE_MAX		3

enum { PARAM_ENTRIES, PARAM_WAYS, PARAM_MIN_PAGES, NR_PARAMS };

static const struct emu_param params[NR_PARAMS + 1] = {
	[PARAM_ENTRIES] = { .key = "entries", .initial = 32, .min = 1, .max = EMU_MAX_ENTRIES },
	[PARAM_WAYS] = { .key = "ways", .initial = 4, .min = 1, .max = EMU_MAX_WAYS },
	[PARAM_MIN_PAGES] = { .key = "min_pages", .initial = 32, .min = 1, .max = EMU_MAX_PAGES },
};

enum { CORRECT, MISPREDICTED, UNPREDICTED };

static const char *const counters[] = {
	[CORRECT] = "correct",
	[MISPREDICTED] = "mispredicted",
	[UNPREDICTED] = "unpredicted",
	NULL
};

static const struct emu_scheme schemes[] = {
	{
		.meaning = "hidden by SpOT's correct predictions",
		.outcomes = {
			{ CORRECT, "0" },
			{ MISPREDICTED, "walk + 20" },	/* to flush the pipeline */
			{ UNPREDICTED, "walk" },
		},
	},
	{ .meaning = NULL }
};

struct prediction {
	u64 pc;
	u64 last_use;	/* 0 if empty, so that an empty entry is the oldest */
	u64 offset;
	u8 perms;
	u8 confidence;
};

struct spot {
	struct prediction *table;
	u32 sets;
	u32 ways;
	u64 clock;
	u64 min_size;
};

static int spot_init(struct emu_model *model, struct emu_pool *pool, struct emu_text *error)
{
	struct spot *spot = model->state;
	u32 entries = emu_model_param(model, PARAM_ENTRIES);

	spot->ways = emu_model_param(model, PARAM_WAYS);
	if (emu_assoc_check(entries, spot->ways, error))
		return -EINVAL;
	model->warm_up = emu_warm_up_for(entries);
	spot->sets = entries / spot->ways;
	spot->min_size = emu_model_param(model, PARAM_MIN_PAGES) << EMU_SHIFT_4K;
	spot->table = emu_pool_zalloc(pool, entries * sizeof(*spot->table));
	return spot->table ? 0 : -ENOMEM;
}

/* Returns the outcome of @prediction, and then adjusts its confidence. */
static u32 verify(struct prediction *prediction, const struct emu_miss *miss)
{
	bool used = prediction->confidence >= CONFIDENCE_TO_PREDICT;

	if (prediction->offset == emu_miss_offset(miss) && prediction->perms == miss->perms) {
		if (prediction->confidence < CONFIDENCE_MAX)
			prediction->confidence++;
		return used ? CORRECT : UNPREDICTED;
	}
	if (prediction->confidence)
		prediction->confidence--;
	return used ? MISPREDICTED : UNPREDICTED;
}

/* Returns the entry of @pc or, if it has none, the one that it would replace. */
static struct prediction *look_up(struct spot *spot, u64 pc)
{
	struct prediction *entry = spot->table + emu_set_of(pc, spot->sets) * spot->ways;
	struct prediction *end = entry + spot->ways, *oldest = entry;

	/* Entries fill in order and are never emptied, so an empty one may match PC 0. */
	do {
		if (entry->pc == pc)
			return entry;
		if (entry->last_use < oldest->last_use)
			oldest = entry;
	} while (++entry < end);
	return oldest;
}

/*
 * Only long ranges are marked, because a short range's offset is seldom of use again. In a
 * guest, the guest's range and the host's must both be long.
 */
static bool is_marked(const struct spot *spot, const struct emu_miss *miss)
{
	const struct emu_nested *nested = miss->nested;

	if (!nested)
		return emu_miss_range_size(miss) >= spot->min_size;
	return nested->guest_range_end - nested->guest_range_start >= spot->min_size &&
	       nested->host_range_end - nested->host_range_start >= spot->min_size;
}

static void spot_walk(struct emu_model *model, const struct emu_miss *miss)
{
	struct spot *spot = model->state;
	struct prediction *entry = look_up(spot, miss->pc);

	if (entry->pc == miss->pc && entry->last_use) {
		entry->last_use = ++spot->clock;
		model->counters[verify(entry, miss)]++;
		if (entry->confidence)
			return;
	} else {
		model->counters[UNPREDICTED]++;
	}

	if (!is_marked(spot, miss))
		return;
	*entry = (struct prediction){
		.pc = miss->pc,
		.last_use = ++spot->clock,
		.offset = emu_miss_offset(miss),
		.perms = miss->perms,
		.confidence = CONFIDENCE_NEW,
	};
}

static const struct emu_model_ops spot_ops = {
	.name = "spot",
	.params = params,
	.counters = counters,
	.schemes = schemes,
	.state_size = sizeof(struct spot),
	.needs = EMU_NEEDS_PHYSICAL,
	.init = spot_init,
	.walk = spot_walk,
};

EMU_MODEL(spot_ops);
