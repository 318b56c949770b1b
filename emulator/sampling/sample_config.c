// SPDX-License-Identifier: GPL-2.0
/* Parses the spec of a sampled run, and checks that the run can be sampled. */
#include "sample_config.h"

#define LEAST_ERROR	(EMU_DECIMAL_ONE / 10)

static const struct emu_param params[EMU_NR_SAMPLE_PARAMS + 1] = {
	[EMU_SAMPLE_ERROR] = { .key = "error", .type = EMU_DECIMAL, .initial = 4 * EMU_DECIMAL_ONE,
			       .min = 1, .max = 10 * EMU_DECIMAL_ONE },
	[EMU_SAMPLE_SEED] = { .key = "seed", .initial = 1, .max = ~0ULL },
	[EMU_SAMPLE_WARM_UP] = { .key = "warm_up", .max = EMU_MAX_WARM_UP },
};

int emu_sample_parse(struct emu_settings *settings, const char *spec,
		     const struct emu_tlb_config *tlb, struct emu_text *error)
{
	struct emu_slice rest, method;

	if (emu_spec_accept(spec, &rest, error))
		return -EINVAL;
	method = emu_slice_cut(&rest, ':');
	if (!emu_slice_is(method, EMU_SAMPLE_METHOD))
		return emu_refuse(error, "unknown method " EMU_QUOTE "; use " EMU_SAMPLE_METHOD,
				  EMU_QUOTED(method));
	if (tlb->resident != EMU_RESIDENT_L1)
		return emu_refuse(error, "bursts need the precise engine; leave --engine out");

	emu_settings_init(settings, params);
	if (emu_settings_parse(settings, rest, error))
		return -EINVAL;
	if (settings->values[EMU_SAMPLE_ERROR].number < LEAST_ERROR)
		return emu_refuse(error, "the least error is 0.1 percent; for less, count exactly");
	return 0;
}

const char *emu_sample_obstacle(const struct emu_model_ops *ops)
{
	if (ops->needs_every_walk)
		return ops->needs_every_walk;
	if (ops->settle && !ops->skip)
		return "it keeps counts in its state, and has no skip() to learn of the walks between bursts";
	return NULL;
}

u64 emu_last_level_entries(const struct emu_tlb_config *tlb)
{
	const struct emu_value *values = tlb->settings.values;

	return values[EMU_L2].number ?: values[EMU_L1_4K].number;
}
