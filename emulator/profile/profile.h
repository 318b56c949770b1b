/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Walks by mapping and by PC, in memory that is fixed when it is made. A walk
 * that has no row, or whose row has made room for another, is in the totals alone.
 */
#ifndef TLBTRAP_PROFILE_H
#define TLBTRAP_PROFILE_H

#include "mappings.h"
#include "record.h"
#include "tally.h"

#define EMU_PC_ROWS	2048
#define EMU_ENDED_ROWS	1024
#define EMU_PC_HINT_BITS	9

struct emu_profile {
	u64 walks;
	struct emu_piece recent;	/* the piece of the last walk, or empty */
	/*
	 * Changes with the address space, and whenever rows move. A hinted row with a
	 * different stamp may belong to code that was unmapped, or may have been removed.
	 */
	u32 stamp;
	struct emu_tally pcs;		/* by PC, file offset and name */
	struct emu_mappings live;
	struct emu_tally ended;		/* mappings, by start, end and name */
	struct emu_names names;
	/* Indexed by a hash of the PC alone: the row that the PC last counted in, plus one. */
	u16 pc_hints[1 << EMU_PC_HINT_BITS];
};

/* @profile starts zeroed. Returns 0 or -ENOMEM. */
int emu_profile_init(struct emu_profile *profile, struct emu_pool *pool);

void emu_profile_walk(struct emu_profile *profile, const struct emu_miss *miss, u64 weight);
void emu_profile_region(struct emu_profile *profile, const struct emu_region *region);

/* Forgets the walks, but not the address space. */
void emu_profile_reset(struct emu_profile *profile);

/* As emu_print_profile(), with the rows scaled so that each kind adds up to @walks. */
void emu_profile_print(const struct emu_profile *profile, u64 walks, struct emu_text *text);

#endif /* TLBTRAP_PROFILE_H */
