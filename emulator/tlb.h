/* SPDX-License-Identifier: GPL-2.0 */
/* The TLB hierarchy, which decides what is a page walk. */
#ifndef TLBTRAP_TLB_H
#define TLBTRAP_TLB_H

#include "assoc.h"
#include "emulator.h"
#include "spec.h"

#define EMU_DEFAULT_TLB	"broadwell"

enum emu_tlb_level {
	EMU_L1_4K,
	EMU_L1_2M,
	EMU_L1_1G,
	EMU_ITLB_4K,
	EMU_ITLB_2M,
	EMU_L2,		/* the levels before this one are the L1s */
	EMU_L2_1G,
	EMU_NR_LEVELS
};

/* Each level's geometry is the parameter with that level's number. */
enum emu_tlb_param {
	EMU_TLB_L1_POLICY = EMU_NR_LEVELS,
	EMU_TLB_SEED,
	EMU_TLB_SCALE,
	EMU_NR_TLB_PARAMS
};

enum emu_l1_policy {
	EMU_L1_FIFO,
	EMU_L1_RANDOM,
};

struct emu_tlb_config {
	const char *preset;
	struct emu_settings settings;	/* already scaled */
};

int emu_tlb_config_parse(struct emu_tlb_config *config, const char *spec,
			 struct emu_text *error);

enum emu_tlb_counter {
	EMU_TLB_L1_MISSES,
	EMU_TLB_WALKS,
	EMU_TLB_WALKS_4K,
	EMU_TLB_WALKS_2M,
	EMU_TLB_WALKS_1G,
	EMU_TLB_ITLB_MISSES,
	EMU_TLB_ITLB_WALKS,
	EMU_TLB_KERNEL_MISSES,
	EMU_TLB_KERNEL_WALKS,
	EMU_TLB_INVALIDATIONS,
	EMU_TLB_FLUSHES,
	EMU_NR_TLB_COUNTERS
};

/* Ends with NULL. */
extern const char *const emu_tlb_counter_names[];

struct emu_tlb {
	struct emu_assoc levels[EMU_NR_LEVELS];
	enum emu_l1_policy l1_policy;
	u64 random_state;
	u64 counters[EMU_NR_TLB_COUNTERS];
};

/* @tlb starts zeroed, and needs emu_tlb_destroy() even after a failure. */
int emu_tlb_init(struct emu_tlb *tlb, const struct emu_tlb_config *config);
void emu_tlb_destroy(struct emu_tlb *tlb);

/* As emu_access() and emu_invalidate(). */
enum emu_lookup emu_tlb_access(struct emu_tlb *tlb, const struct emu_miss *miss,
			       struct emu_page *evicted);
void emu_tlb_invalidate(struct emu_tlb *tlb, const struct emu_invalidation *inval,
			void (*dropped)(void *context, struct emu_page page), void *context);

#endif /* TLBTRAP_TLB_H */
