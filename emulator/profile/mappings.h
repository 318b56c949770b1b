/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The mappings that exist now. A mapping keeps its identity while it grows, shrinks or has
 * holes cut in it, and ends with its last piece.
 */
#ifndef TLBTRAP_MAPPINGS_H
#define TLBTRAP_MAPPINGS_H

#include "names.h"

/* Beyond this many pieces, small and cold ones are forgotten as if they had been unmapped. */
#define EMU_MAX_PIECES	2040

struct emu_mapping {
	u64 start;	/* [start, end) spans all that the mapping has ever covered */
	u64 end;
	u64 offset;	/* of @start, in the file */
	u64 walks;
	u16 name;
	u16 pieces;	/* 0 in a free slot */
	struct emu_mapping *next_free;
};

struct emu_piece {
	u64 start;
	u64 end;
	struct emu_mapping *mapping;
};

struct emu_mappings {
	struct emu_piece *pieces;	/* disjoint, in address order */
	u32 nr_pieces;
	u32 nr_slots;			/* the slots that have ever been used */
	struct emu_mapping *slots;
	struct emu_mapping *free;
	u32 hand;			/* where the next search for a victim starts */
	/* Called when a mapping ends. Takes over the mapping's walks and its hold on its name. */
	void (*ended)(void *context, const struct emu_mapping *mapping);
	void *context;
};

/* @mappings starts zeroed, but for @ended and @context. Returns 0 or -ENOMEM. */
int emu_mappings_init(struct emu_mappings *mappings, struct emu_pool *pool);

/* Returns NULL if no piece holds @va. Any change to @mappings invalidates the result. */
const struct emu_piece *emu_mappings_find(const struct emu_mappings *mappings, u64 va);

void emu_mappings_remove(struct emu_mappings *mappings, u64 start, u64 end);

/* For emu_mappings_add() and emu_mappings_grow(), [start, end) must be vacant. */
void emu_mappings_add(struct emu_mappings *mappings, u64 start, u64 end, u64 offset, u16 name);
/* Returns false unless a piece with @name ends at @start. */
bool emu_mappings_grow(struct emu_mappings *mappings, u64 start, u64 end, u16 name);

#endif /* TLBTRAP_MAPPINGS_H */
