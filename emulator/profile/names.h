/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The names of mappings, each stored once for as long as something holds it.
 * A name is a chain of small blocks, so the store never needs compacting.
 */
#ifndef TLBTRAP_NAMES_H
#define TLBTRAP_NAMES_H

#include "pool.h"
#include "text.h"

#define EMU_NAME_BLOCKS		1024
#define EMU_NAME_BUCKETS	256

/* The numbers of the built-in names, which always exist. Higher numbers are stored names. */
enum {
	EMU_NAME_UNKNOWN,	/* outside every mapping that is followed */
	EMU_NAME_ANONYMOUS,
	EMU_NAME_HEAP,
	EMU_NAME_STACK,
	EMU_NAME_UNNAMED,	/* its name was empty, or found no room */
	EMU_FIRST_STORED_NAME
};

struct emu_names {
	struct emu_name_block *blocks;	/* by number, so the first few are unused */
	u16 *buckets;
	u16 free;		/* a chain of blocks; 0 ends every chain */
	u16 never_used;		/* the first block that has never been used */
	u16 room;		/* the number of free blocks */
};

/* @names starts zeroed. Returns 0 or -ENOMEM. */
int emu_names_init(struct emu_names *names, struct emu_pool *pool);

/* Takes a hold on @string, which is not empty. Returns its number, or 0 if there is no room. */
u16 emu_names_add(struct emu_names *names, const char *string);

void emu_names_hold(struct emu_names *names, u16 name);
void emu_names_release(struct emu_names *names, u16 name);

/* Prints the name as emu_print_escaped() does. */
void emu_names_print(const struct emu_names *names, u16 name, struct emu_text *text);

#endif /* TLBTRAP_NAMES_H */
