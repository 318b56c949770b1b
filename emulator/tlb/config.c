// SPDX-License-Identifier: GPL-2.0
/* From a TLB spec to the geometry of each level: presets, overrides, scaling. */
#include "tlb.h"

/* Below this, the pages of a single instruction would evict one another. */
#define MIN_SCALED_ENTRIES	8
#define MAX_SCALE		1024

static const char *const l1_policies[] = {
	[EMU_L1_FIFO] = "fifo",
	[EMU_L1_RANDOM] = "random",
	[EMU_L1_LRU] = "lru",
	NULL
};

static const struct emu_param params[EMU_NR_TLB_PARAMS + 1] = {
	[EMU_L1_4K] = { .key = "l1_4k", .type = EMU_GEOMETRY, .min = 1 },
	[EMU_L1_2M] = { .key = "l1_2m", .type = EMU_GEOMETRY, .min = 1, .may_share = true },
	[EMU_L1_1G] = { .key = "l1_1g", .type = EMU_GEOMETRY, .min = 1, .may_share = true },
	[EMU_ITLB_4K] = { .key = "itlb_4k", .type = EMU_GEOMETRY, .min = 1 },
	[EMU_ITLB_2M] = { .key = "itlb_2m", .type = EMU_GEOMETRY, .min = 1, .may_share = true },
	[EMU_L2] = { .key = "l2", .type = EMU_GEOMETRY },
	[EMU_L2_2M] = { .key = "l2_2m", .type = EMU_GEOMETRY, .may_share = true,
			.may_halve = true },
	[EMU_L2_1G] = { .key = "l2_1g", .type = EMU_GEOMETRY, .may_halve = true },
	[EMU_ITLB_L2] = { .key = "itlb_l2", .type = EMU_GEOMETRY, .initial_ways = EMU_SHARED_WAYS,
			  .may_share = true, .tacitly_shared = true },
	[EMU_TLB_L1_POLICY] = { .key = "l1_policy", .type = EMU_CHOICE, .choices = l1_policies },
	[EMU_TLB_SEED] = { .key = "seed", .initial = 1, .max = ~0ULL },
	[EMU_TLB_SCALE] = { .key = "scale", .type = EMU_DECIMAL, .initial = EMU_DECIMAL_ONE,
			    .min = 1, .max = MAX_SCALE * EMU_DECIMAL_ONE },
};

/* docs/models/tlb.md has the presets' sources, and what each preset leaves out. */
static const struct preset {
	const char *name;
	u8 table_levels;
	const char *l1s;
	const char *l2s;
} presets[] = {
	{
		"broadwell", 4,
		"l1_4k=64x4,l1_2m=32x4,l1_1g=4x4,itlb_4k=128x8,itlb_2m=8x8",
		"l2=1536x6,l2_2m=shared,l2_1g=16x4",
	}, {
		/* Traps at nearly every change of page, for a trace that suits any L1. */
		"minimal", 4,
		"l1_4k=1x1,l1_2m=1x1,l1_1g=1x1,itlb_4k=1x1,itlb_2m=1x1",
		"l2=1536x6,l2_2m=shared,l2_1g=16x4",
	}, {
		"sandybridge", 4,
		"l1_4k=64x4,l1_2m=32x4,l1_1g=4x4,itlb_4k=128x4,itlb_2m=8x8",
		"l2=512x4,l2_2m=0,l2_1g=0",
	}, {
		"opteron10h", 4,
		"l1_4k=48,l1_2m=shared,l1_1g=shared,itlb_4k=32,itlb_2m=16,l1_policy=random",
		"l2=512x4,l2_2m=128x2,l2_1g=16x8,itlb_l2=512x4",
	}, {
		"goldencove", 5,
		"l1_4k=96x6,l1_2m=32x4,l1_1g=8x8,itlb_4k=256x8,itlb_2m=32x8",
		"l2=2048x16,l2_2m=half,l2_1g=half",
	}, {
		"zen4", 5,
		"l1_4k=72,l1_2m=shared,l1_1g=shared,itlb_4k=64,itlb_2m=shared",
		"l2=3072x24,l2_2m=shared,l2_1g=64,itlb_l2=512x4",
	},
};

static const struct preset *find_preset(struct emu_slice name, struct emu_text *error)
{
	for (size_t i = 0; i < ARRAY_SIZE(presets); i++)
		if (emu_slice_is(name, presets[i].name))
			return &presets[i];

	emu_print(error, "unknown preset " EMU_QUOTE "; write PRESET[:key=value,...] with one of: ",
		  EMU_QUOTED(name));
	for (size_t i = 0; i < ARRAY_SIZE(presets); i++)
		emu_print(error, "%s%s", i ? ", " : "", presets[i].name);
	return NULL;
}

static u64 scaled_entries(const struct emu_value *level, u64 scale)
{
	u64 step = level->ways ? level->ways : 1;
	u64 entries = level->number * scale / EMU_DECIMAL_ONE / step * step;
	u64 least = (MIN_SCALED_ENTRIES + step - 1) / step * step;

	if (least > level->number)
		least = level->number;
	return entries > least ? entries : least;
}

/* Leaves a scale of 1, so that the settings show the sizes really in use. */
static int apply_scale(struct emu_value *values, struct emu_text *error)
{
	size_t mark = error->length;

	for (u32 i = 0; i < EMU_NR_LEVELS; i++) {
		struct emu_value *level = &values[i];

		if (!level->number)
			continue;
		level->number = scaled_entries(level, values[EMU_TLB_SCALE].number);
		emu_print(error, "the scale gives %s ", params[i].key);
		if (emu_assoc_check(level->number, emu_geometry_ways(level), error))
			return -EINVAL;
		emu_text_truncate(error, mark);
	}
	values[EMU_TLB_SCALE].number = EMU_DECIMAL_ONE;
	return 0;
}

static int check_engine(const struct emu_tlb_config *config, struct emu_text *error)
{
	const struct emu_value *values = config->settings.values;

	if (values[EMU_TLB_L1_POLICY].number == EMU_L1_LRU && !config->sees_hits)
		return emu_refuse(error, "'l1_policy=lru' needs to see hits, which do not trap; use fifo or random, or replay a trace recorded with the minimal preset");
	if (config->resident == EMU_RESIDENT_L2 && !values[EMU_L2].number)
		return emu_refuse(error, "the fast engine traps the misses of the L2, and 'l2=0' leaves none; use the precise engine");
	return 0;
}

/*
 * Returns the level that holds @level's pages: @other if @level is shared or half, else
 * @level. Returns EMU_NO_LEVEL if the holder has no entries.
 */
static u8 holder(const struct emu_tlb_config *config, u8 level, u8 other)
{
	const struct emu_value *values = config->settings.values;

	if (emu_geometry_is_shared(&values[level]) || emu_geometry_is_half(&values[level]))
		level = other;
	return values[level].number ? level : EMU_NO_LEVEL;
}

struct emu_tlb_levels emu_tlb_levels_of(const struct emu_tlb_config *config, u32 size)
{
	bool code_apart = !emu_geometry_is_shared(&config->settings.values[EMU_ITLB_L2]);
	u8 data_l1 = holder(config, EMU_L1_4K + size, EMU_L1_4K);
	u8 l2 = holder(config, EMU_L2 + size, EMU_L2), fetch_l2 = l2;

	if (size == 2)
		return (struct emu_tlb_levels){ data_l1, data_l1, l2, l2 };
	/* An L2 for code holds the sizes that EMU_L2 does. */
	if (code_apart)
		fetch_l2 = !size || l2 == EMU_L2 ? holder(config, EMU_ITLB_L2, EMU_L2) : EMU_NO_LEVEL;
	return (struct emu_tlb_levels){
		data_l1, holder(config, EMU_ITLB_4K + size, EMU_ITLB_4K), l2, fetch_l2
	};
}
EMU_EXPORT(emu_tlb_levels_of);

bool emu_tlb_is_halved(const struct emu_tlb_config *config)
{
	const struct emu_value *values = config->settings.values;

	return emu_geometry_is_half(&values[EMU_L2_2M]) || emu_geometry_is_half(&values[EMU_L2_1G]);
}
EMU_EXPORT(emu_tlb_is_halved);

struct emu_way_range emu_tlb_l2_ways(const struct emu_tlb_config *config, u32 size)
{
	const struct emu_value *values = config->settings.values;
	u32 ways = emu_geometry_ways(&values[EMU_L2]);

	if (emu_geometry_is_half(&values[EMU_L2 + size]))
		return emu_half_of(ways, size);
	return (struct emu_way_range){ 0, ways };
}
EMU_EXPORT(emu_tlb_l2_ways);

/* Without an L2 of their own, the last level for pages of a size is their L1. */
static bool is_last_l1(const struct emu_tlb_config *config, enum emu_tlb_level level)
{
	for (u32 size = 0; size < EMU_NR_PAGE_SIZES; size++) {
		struct emu_tlb_levels levels = emu_tlb_levels_of(config, size);

		if ((levels.l2 == EMU_NO_LEVEL && level == levels.data_l1) ||
		    (levels.fetch_l2 == EMU_NO_LEVEL && level == levels.fetch_l1))
			return true;
	}
	return false;
}

bool emu_tlb_is_resident(const struct emu_tlb_config *config, enum emu_tlb_level level)
{
	switch (config->resident) {
	case EMU_RESIDENT_L1:
		return level < EMU_L2;
	case EMU_RESIDENT_L2:
		return level >= EMU_L2 || is_last_l1(config, level);
	default:
		return false;
	}
}

/*
 * Whether the spec gave every key but itlb_l2, as a printed spec does if code shares the
 * L2. Results and traces store such specs, so they must take nothing from a preset, which a
 * later release may correct.
 */
static bool is_spelt_out(const struct emu_settings *settings)
{
	return settings->given == (((1U << EMU_NR_TLB_PARAMS) - 1) & ~(1U << EMU_ITLB_L2));
}

int emu_tlb_config_parse(struct emu_tlb_config *config, const struct emu_config *wanted,
			 struct emu_text *error)
{
	const char *spec = wanted->tlb ? wanted->tlb : EMU_DEFAULT_TLB;
	const struct preset *preset;
	struct emu_slice rest;

	if (emu_spec_accept(spec, &rest, error))
		return -EINVAL;
	preset = find_preset(emu_slice_cut(&rest, ':'), error);
	if (!preset)
		return -EINVAL;

	config->preset = preset->name;
	config->table_levels = preset->table_levels;
	config->resident = wanted->resident;
	config->sees_hits = wanted->sees_hits;
	emu_settings_init(&config->settings, params);
	if (emu_settings_parse(&config->settings, emu_slice_of(preset->l1s), error) ||
	    emu_settings_parse(&config->settings, emu_slice_of(preset->l2s), error) ||
	    emu_settings_parse(&config->settings, rest, error) || check_engine(config, error))
		return -EINVAL;
	if (is_spelt_out(&config->settings))
		config->settings.values[EMU_ITLB_L2] = (struct emu_value){ 0, EMU_SHARED_WAYS };
	return apply_scale(config->settings.values, error);
}
