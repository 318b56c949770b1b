/* SPDX-License-Identifier: GPL-2.0 */
/* The spec of a sampled run, "bursts[:key=value,...]", and the warm-up that its models need. */
#ifndef TLBTRAP_SAMPLE_CONFIG_H
#define TLBTRAP_SAMPLE_CONFIG_H

#include "model.h"

#define EMU_SAMPLE_METHOD	"bursts"

enum {
	EMU_SAMPLE_ERROR,	/* in percent: the half-width to aim at, for tlb.walks */
	EMU_SAMPLE_SEED,
	EMU_SAMPLE_WARM_UP,	/* in walks; raised to what the TLB and the models need */
	EMU_NR_SAMPLE_PARAMS
};

int emu_sample_parse(struct emu_settings *settings, const char *spec,
		     const struct emu_tlb_config *tlb, struct emu_text *error);

/* Returns why sampling would give the model wrong results, or NULL if it would not. */
const char *emu_sample_obstacle(const struct emu_model_ops *ops);

/* The entries of the last level for 4 KiB pages. */
u64 emu_last_level_entries(const struct emu_tlb_config *tlb);

/* The number of walks after which the TLB's content no longer depends on its earlier content. */
static inline u64 emu_tlb_warm_up(const struct emu_tlb_config *tlb)
{
	return 2 * emu_last_level_entries(tlb);
}

#endif /* TLBTRAP_SAMPLE_CONFIG_H */
