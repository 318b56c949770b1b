/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The emulator, as a trap engine or a host tool drives it: a TLB hierarchy and
 * a set of models, fed with records.
 *
 * It takes no locks, so the caller serializes all calls on one instance. Only
 * emu_create() and emu_destroy() allocate or sleep.
 */
#ifndef TLBTRAP_EMULATOR_H
#define TLBTRAP_EMULATOR_H

#include "record.h"

struct emu;

/*
 * @tlb is "PRESET[:key=value,...]" and @models is "NAME[:key=value,...]" for
 * each model, joined by spaces. Both are untrusted; NULL means the default.
 * Returns 0, -ENOMEM, or -EINVAL with a one-line message in @error.
 */
int emu_create(struct emu **emu, const char *tlb, const char *models,
	       char *error, size_t error_size);
void emu_destroy(struct emu *emu);

enum emu_lookup {
	EMU_L1_HIT,	/* nothing was counted or changed */
	EMU_L2_HIT,	/* also any miss that the models are not to see */
	EMU_WALK,	/* a walk for user data: emu_walk() must follow */
};

/*
 * Looks @miss up and fills the TLBs. Reads only its va, page_shift and access.
 * A page counts as an L1 hit if the instruction or the data side holds it, as
 * either leaves it unpoisoned. @evicted is the page that left the L1, with a
 * shift of 0 if none did.
 */
enum emu_lookup emu_access(struct emu *emu, const struct emu_miss *miss,
			   struct emu_page *evicted);

/* Feeds a page walk, with every field of @miss filled, to all the models. */
void emu_walk(struct emu *emu, const struct emu_miss *miss);

/* Calls @dropped for each page that the invalidation takes out of an L1. */
void emu_invalidate(struct emu *emu, const struct emu_invalidation *inval,
		    void (*dropped)(void *context, struct emu_page page),
		    void *context);

void emu_region(struct emu *emu, const struct emu_region *region);

/*
 * Calls @emit for every counter, in a fixed order; its key is "group.name".
 * @now_ns is on the clock of the region records, which starts at 0.
 */
void emu_read(struct emu *emu, u64 now_ns,
	      void (*emit)(void *context, const char *group, const char *name,
			   u64 value),
	      void *context);

/*
 * The configuration with every parameter spelt out, as a "tlb SPEC" line and a
 * "model SPEC" line for each model. emu_create() accepts those SPECs. The
 * string lives as long as @emu.
 */
const char *emu_describe(const struct emu *emu);

#endif /* TLBTRAP_EMULATOR_H */
