// SPDX-License-Identifier: GPL-2.0
/* Compares and lists what emulators were configured with, and what their outcomes cost. */
#include "inspect.h"

#include "instance.h"

static const char *const resident_names[] = {
	[EMU_RESIDENT_L1] = "the L1",
	[EMU_RESIDENT_L2] = "the L2",
	[EMU_RESIDENT_NONE] = "a real TLB",
};

static bool same_setting(const struct emu_tlb_config *recorded, const struct emu_tlb_config *wanted,
			 u32 index, struct emu_text *difference)
{
	const struct emu_param *param = &wanted->settings.params[index];
	const struct emu_value *was = &recorded->settings.values[index];
	const struct emu_value *is = &wanted->settings.values[index];

	/* Compare the effective ways, because "4" and "4x4" are the same geometry. */
	if (is->number == was->number && emu_geometry_ways(is) == emu_geometry_ways(was))
		return true;
	emu_print(difference, "%s is ", param->key);
	emu_value_print(param, is, difference);
	emu_print(difference, ", not ");
	emu_value_print(param, was, difference);
	return false;
}

bool emu_same_resident_set(const struct emu *recorded, const struct emu *wanted,
			   struct emu_text *difference)
{
	const struct emu_tlb_config *was = &recorded->setup->tlb, *is = &wanted->setup->tlb;
	bool has_choice = false;

	if (is->resident != was->resident) {
		emu_print(difference, "the resident level is %s, not %s",
			  resident_names[is->resident], resident_names[was->resident]);
		return false;
	}
	/* The L2s come first, since they decide which of the L1s are resident. */
	for (u32 n = 0; n < EMU_NR_LEVELS; n++) {
		u32 i = (EMU_L2 + n) % EMU_NR_LEVELS;

		if (!emu_tlb_is_resident(was, i) && !emu_tlb_is_resident(is, i))
			continue;
		if (!same_setting(was, is, i, difference))
			return false;
		has_choice |= is->settings.values[i].number &&
			      emu_geometry_ways(&is->settings.values[i]) > 1;
	}
	if (!has_choice)
		return true;
	return same_setting(was, is, EMU_TLB_L1_POLICY, difference) &&
	       (is->settings.values[EMU_TLB_L1_POLICY].number != EMU_L1_RANDOM ||
		same_setting(was, is, EMU_TLB_SEED, difference));
}

bool emu_is_minimal(const struct emu *emu)
{
	const struct emu_tlb_config *config = &emu->setup->tlb;

	for (u32 i = 0; i < EMU_L2; i++)
		if (config->settings.values[i].number != 1)
			return false;
	return config->resident == EMU_RESIDENT_L1;
}

u64 emu_warm_up(const struct emu *emu)
{
	return emu->setup->sample.values[EMU_SAMPLE_WARM_UP].number;
}

bool emu_has_smaller_l2(const struct emu *emu, const struct emu *other)
{
	for (u32 size = 0; size < EMU_NR_PAGE_SIZES; size++) {
		const struct emu_assoc *own = emu->shared.tlb.routes[size].behind[0];
		const struct emu_assoc *its = other->shared.tlb.routes[size].behind[0];

		if (its && (!own || own->sets * own->ways < its->sets * its->ways))
			return true;
	}
	return false;
}

bool emu_model_info(const struct emu *emu, u32 index, struct emu_model_info *info)
{
	const struct emu_model_config *config;

	if (index >= emu->setup->nr_models)
		return false;
	config = &emu->setup->models[index];
	*info = (struct emu_model_info){
		.kind = config->ops->name,
		.name = config->settings.name,
		.needs = emu->shared.models[index].needs,
	};
	return true;
}

static void print_scheme(const struct emu_model_ops *ops, const struct emu_scheme *scheme,
			 struct emu_text *text)
{
	emu_print(text, "scheme %s", ops->name);
	if (scheme->variant)
		emu_print(text, ".%s", scheme->variant);
	emu_print(text, " %s\n", scheme->meaning);
	if (ops->l1_miss)
		emu_print(text, "basis tlb.l1_misses\n");

	for (u32 i = 0; i < EMU_MAX_OUTCOMES && scheme->outcomes[i].cost; i++)
		emu_print(text, "outcome %s %s\n", ops->counters[scheme->outcomes[i].counter],
			  scheme->outcomes[i].cost);
}

void emu_print_schemes(const struct emu *emu, struct emu_text *text)
{
	for (u32 i = 0; i < emu->setup->nr_models; i++) {
		const struct emu_model_ops *ops = emu->setup->models[i].ops;

		for (u32 n = 0; ops->schemes && ops->schemes[n].meaning; n++)
			print_scheme(ops, &ops->schemes[n], text);
		for (const struct emu_metric *m = ops->metrics; m && m->meaning; m++)
			emu_print(text, "metric %s %s\n%s %s\n", ops->name, m->meaning,
				  m->is_share ? "share" : "number", m->formula);
	}
}
