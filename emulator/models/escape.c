// SPDX-License-Identifier: GPL-2.0
/*
 * A direct segment with an escape filter: a parallel Bloom filter of the bad frames in it.
 * A page that the filter holds is walked as if there were no segment, and so is a page
 * that it only seems to hold. The bad frames are made up.
 */
#include "random.h"
#include "segment_registers.h"

#define MAX_BITS	4096
#define MAX_BAD_PAGES	256
#define FRAME_BITS	(64 - EMU_SHIFT_4K)
/* The bad frames are drawn again once the segment has grown by 1/GROWTH. */
#define GROWTH		16

enum { PARAM_BAD_PAGES, PARAM_BITS, PARAM_HASHES, PARAM_SEED, NR_PARAMS };

static const struct emu_param params[NR_PARAMS + 1] = {
	[PARAM_BAD_PAGES] = { .key = "bad_pages", .initial = 16, .max = MAX_BAD_PAGES },
	[PARAM_BITS] = { .key = "bits", .initial = 256, .min = 2, .max = MAX_BITS },
	[PARAM_HASHES] = { .key = "hashes", .initial = 4, .min = 1, .max = 8 },
	[PARAM_SEED] = { .key = "seed", .initial = 1, .max = ~0ULL },
};

enum { HITS, ESCAPED, FALSE_POSITIVES, MISSES };

static const char *const counters[] = {
	[HITS] = "hits",
	[ESCAPED] = "escaped",
	[FALSE_POSITIVES] = "false_positives",
	[MISSES] = "misses",
	NULL
};

static const struct emu_scheme schemes[] = {
	{
		.meaning = "removed by a direct segment with bad pages in it",
		.outcomes = {
			{ HITS, "0" },
			{ ESCAPED, "walk_4k" },
			{ FALSE_POSITIVES, "walk_4k" },
			{ MISSES, "walk_4k" },
		},
	},
	{ .meaning = NULL }
};

static const struct emu_metric metrics[] = {
	{ "false positives of the filter", "false_positives / (hits + false_positives)", true },
	{ .meaning = NULL }
};

struct escape_filter {
	struct emu_segment segment;
	struct emu_segment drawn_for;
	u32 hashes;
	u32 index_bits;			/* the width of one hash; each hash has its own bank */
	u32 nr_bad;
	u64 draw_seed;
	/* H3 hashing XORs a random row for each set bit of the frame. One row serves all hashes. */
	u64 rows[FRAME_BITS];
	u64 bits[MAX_BITS / 64];
	u64 bad[MAX_BAD_PAGES];
};

static int escape_init(struct emu_model *model, struct emu_pool *pool, struct emu_text *error)
{
	u32 bits = emu_model_param(model, PARAM_BITS), hashes = emu_model_param(model, PARAM_HASHES);
	struct escape_filter *filter = model->state;
	u64 state = emu_model_param(model, PARAM_SEED);

	(void)pool;
	filter->hashes = hashes;
	filter->index_bits = emu_highest_bit(bits / hashes | 1);
	filter->nr_bad = emu_model_param(model, PARAM_BAD_PAGES);
	if (hashes << filter->index_bits != bits || hashes * filter->index_bits > 64)
		return emu_refuse(error, "bits must be hashes times a power of two, of at most 2^%u",
				  64 / hashes);

	for (u32 bit = 0; bit < FRAME_BITS; bit++) {
		filter->rows[bit] = emu_random(&state);
		filter->rows[bit] |= (u64)emu_random(&state) << 32;
	}
	filter->draw_seed = state;
	return 0;
}

static u64 hash_frame(const struct escape_filter *filter, u64 frame)
{
	u64 hash = 0;

	for (; frame; frame &= frame - 1)
		hash ^= filter->rows[emu_lowest_bit(frame)];
	return hash;
}

static u32 bit_in_bank(const struct escape_filter *filter, u64 hash, u32 bank)
{
	u32 size = 1U << filter->index_bits;

	return bank * size + (hash >> bank * filter->index_bits & (size - 1));
}

static bool seems_bad(const struct escape_filter *filter, u64 frame)
{
	u64 hash = hash_frame(filter, frame);

	for (u32 bank = 0; bank < filter->hashes; bank++) {
		u32 bit = bit_in_bank(filter, hash, bank);

		if (!(filter->bits[bit / 64] >> bit % 64 & 1))
			return false;
	}
	return true;
}

static bool is_bad(const struct escape_filter *filter, u64 frame)
{
	for (u32 i = 0; i < filter->nr_bad; i++)
		if (filter->bad[i] == frame)
			return true;
	return false;
}

static bool has_moved(const struct emu_segment *now, const struct emu_segment *then)
{
	u64 size = then->limit - then->base;

	return now->offset != then->offset || now->base > then->base || now->limit < then->limit ||
	       now->limit - now->base - size > size / GROWTH;
}

static void draw_bad_frames(struct escape_filter *filter)
{
	const struct emu_segment *segment = &filter->segment;
	u64 pages = (segment->limit - segment->base) >> EMU_SHIFT_4K, state = filter->draw_seed;

	filter->drawn_for = *segment;
	for (u32 word = 0; word * 64 < filter->hashes << filter->index_bits; word++)
		filter->bits[word] = 0;
	for (u32 i = 0; i < filter->nr_bad; i++) {
		u64 pa = segment->base + segment->offset +
			 (emu_random_below(&state, pages) << EMU_SHIFT_4K);
		u64 hash = hash_frame(filter, pa >> EMU_SHIFT_4K);

		filter->bad[i] = pa >> EMU_SHIFT_4K;
		for (u32 bank = 0; bank < filter->hashes; bank++) {
			u32 bit = bit_in_bank(filter, hash, bank);

			filter->bits[bit / 64] |= 1ULL << bit % 64;
		}
	}
}

static u32 judge(struct escape_filter *filter, const struct emu_miss *miss)
{
	u64 frame = miss->pa >> EMU_SHIFT_4K;

	if (!emu_segment_follow(&filter->segment, miss))
		return MISSES;
	if (has_moved(&filter->segment, &filter->drawn_for))
		draw_bad_frames(filter);
	if (!seems_bad(filter, frame))
		return HITS;
	return is_bad(filter, frame) ? ESCAPED : FALSE_POSITIVES;
}

static void escape_walk(struct emu_model *model, const struct emu_miss *miss)
{
	model->counters[judge(model->state, miss)]++;
}

static void escape_invalidate(struct emu_model *model, const struct emu_invalidation *inval)
{
	struct escape_filter *filter = model->state;

	emu_segment_cut(&filter->segment, inval);
}

static const struct emu_model_ops escape_ops = {
	.name = "escape",
	.params = params,
	.counters = counters,
	.schemes = schemes,
	.metrics = metrics,
	.state_size = sizeof(struct escape_filter),
	.per_process = true,
	.warm_up = 1,
	.needs = EMU_NEEDS_PHYSICAL,
	.init = escape_init,
	.walk = escape_walk,
	.invalidate = escape_invalidate,
};

EMU_MODEL(escape_ops);
