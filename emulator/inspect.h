/* SPDX-License-Identifier: GPL-2.0 */
/* Questions about a configuration: which traces it can replay, and what its outcomes cost. */
#ifndef TLBTRAP_INSPECT_H
#define TLBTRAP_INSPECT_H

#include "emulator.h"

/*
 * Whether the two emulators keep the same pages resident, and so trap alike. If not, the
 * first difference is appended to @difference as "KEY is WANTED, not RECORDED". sees_hits
 * is not compared.
 */
bool emu_same_resident_set(const struct emu *recorded, const struct emu *wanted,
			   struct emu_text *difference);

/* Whether the L1s are resident and of one entry each, as in the minimal preset. */
bool emu_is_minimal(const struct emu *emu);

/* The number of walks in each burst's warm-up. @emu must be sampled. */
u64 emu_warm_up(const struct emu *emu);

/* Whether some page size has fewer L2 entries in @emu than in @other. */
bool emu_has_smaller_l2(const struct emu *emu, const struct emu *other);

struct emu_model_info {
	const char *kind;	/* such as "spot" */
	const char *name;	/* its counters' group */
	u32 needs;		/* EMU_NEEDS_* */
};

/* Returns false past the last model. The strings live as long as @emu. */
bool emu_model_info(const struct emu *emu, u32 index, struct emu_model_info *info);

/*
 * What each model declares for the report, in lines of these forms:
 *
 *	scheme KIND[.VARIANT] MEANING
 *	basis COUNTER			what its outcomes add up to, unless that is tlb.walks
 *	outcome COUNTER COST		one line for each outcome
 *	metric KIND MEANING
 *	share|number FORMULA		of that metric
 */
void emu_print_schemes(const struct emu *emu, struct emu_text *text);

#endif /* TLBTRAP_INSPECT_H */
