/* SPDX-License-Identifier: GPL-2.0 */
/*
 * SpecTLB's tables of reservations: aligned blocks in which each small page is expected at
 * the same offset in physical as in virtual memory. The walk checks every guess, so
 * invalidations leave the tables alone.
 */
#ifndef TLBTRAP_SPECULATION_H
#define TLBTRAP_SPECULATION_H

#include "lru.h"
#include "model.h"

/* Reservations of 2 MiB, made of 4 KiB pages; and of 1 GiB, made of 2 MiB pages. */
#define EMU_RESERVATION_SIZES	2

/* The parameters of both SpecTLB models. */
enum {
	EMU_SPEC_ENTRIES,
	EMU_SPEC_MARKING = EMU_SPEC_ENTRIES + EMU_RESERVATION_SIZES,
	EMU_SPEC_REPLACEMENT,
	EMU_SPEC_SEED,
	EMU_NR_SPEC_PARAMS
};

extern const struct emu_param emu_speculation_params[EMU_NR_SPEC_PARAMS + 1];

static inline u64 emu_speculation_warm_up(const struct emu_model *model)
{
	return emu_warm_up_for(emu_model_param(model, EMU_SPEC_ENTRIES) +
			       emu_model_param(model, EMU_SPEC_ENTRIES + 1));
}

enum emu_guess { EMU_GUESS_RIGHT, EMU_GUESS_WRONG, EMU_NO_GUESS };

struct emu_speculation {
	struct emu_reservations {
		struct emu_lru lru;	/* has capacity 0 if this size is disabled */
		u64 *offsets;
	} tables[EMU_RESERVATION_SIZES];
	u64 random_state;
	bool marks;
	bool random;
};

/* Takes the parameters from @model, and adds to its needs. Returns 0 or -ENOMEM. */
int emu_speculation_init(struct emu_speculation *spec, struct emu_model *model,
			 struct emu_pool *pool);

/*
 * Guesses the offset of @address, then learns the real @offset. @level is that of the leaf
 * entry.
 */
enum emu_guess emu_speculate(struct emu_speculation *spec, u64 address, u64 offset, u32 level,
			     bool marked);

#endif /* TLBTRAP_SPECULATION_H */
