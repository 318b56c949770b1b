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

struct prediction {
	u64 offset;
	u8 perms;
	u8 confidence;
};

struct spot {
	struct emu_assoc pcs;
	struct prediction *predictions;	/* by slot of pcs */
	u64 min_size;
};

static int spot_init(struct emu_model *model, struct emu_text *error)
{
	struct spot *spot = model->state;
	u32 entries = emu_model_param(model, PARAM_ENTRIES);
	u32 ways = emu_model_param(model, PARAM_WAYS);

	if (emu_assoc_check(entries, ways, error))
		return -EINVAL;
	spot->min_size = emu_model_param(model, PARAM_MIN_PAGES) << EMU_SHIFT_4K;
	spot->predictions = emu_zalloc(entries * sizeof(*spot->predictions));
	return spot->predictions ? emu_assoc_init(&spot->pcs, entries, ways) : -ENOMEM;
}

static void spot_destroy(struct emu_model *model)
{
	struct spot *spot = model->state;

	emu_assoc_destroy(&spot->pcs);
	emu_free(spot->predictions);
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

static struct prediction *prediction_of(struct spot *spot, const struct emu_way *way)
{
	return &spot->predictions[emu_assoc_slot(&spot->pcs, way)];
}

static void spot_walk(struct emu_model *model, const struct emu_miss *miss)
{
	struct spot *spot = model->state;
	struct emu_way *way = emu_assoc_find(&spot->pcs, miss->pc, miss->pc);

	if (way) {
		struct prediction *prediction = prediction_of(spot, way);

		emu_assoc_touch(&spot->pcs, way);
		model->counters[verify(prediction, miss)]++;
		if (prediction->confidence)
			return;
	} else {
		model->counters[UNPREDICTED]++;
	}

	/* The offset of a short range would seldom be of use again. */
	if (emu_miss_range_size(miss) < spot->min_size)
		return;
	if (!way)
		way = emu_assoc_insert(&spot->pcs, miss->pc, miss->pc);
	*prediction_of(spot, way) = (struct prediction){
		.offset = emu_miss_offset(miss),
		.perms = miss->perms,
		.confidence = CONFIDENCE_NEW,
	};
}

const struct emu_model_ops emu_spot_ops = {
	.name = "spot",
	.params = params,
	.counters = counters,
	.state_size = sizeof(struct spot),
	.init = spot_init,
	.destroy = spot_destroy,
	.walk = spot_walk,
};
