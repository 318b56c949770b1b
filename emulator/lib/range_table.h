/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The range table of Redundant Memory Mappings: a B-tree with four ranges and five
 * children to a node. It is kept only for its shape, which says what a fill reads.
 */
#ifndef TLBTRAP_RANGE_TABLE_H
#define TLBTRAP_RANGE_TABLE_H

#include "pool.h"

#define EMU_MAX_TABLE_RANGES	65536

struct emu_range_table {
	struct emu_range_node *nodes;	/* number 0 stands for none */
	u32 capacity;
	u32 ranges;
	u16 root;
	u16 made;			/* how many nodes have ever been used */
	u16 spare;			/* the free list, linked through children[0] */
};

/* Returns 0 or -ENOMEM. */
int emu_range_table_init(struct emu_range_table *table, u32 capacity, struct emu_pool *pool);

/*
 * Inserts a range in place of any ranges that it overlaps, and returns how many nodes a search for
 * it reads. If the table is full, *@listed is false and the search ends in a leaf.
 */
u32 emu_range_table_fetch(struct emu_range_table *table, u64 start, u64 end, bool *listed);

/* Removes every range that overlaps these addresses. */
void emu_range_table_remove(struct emu_range_table *table, u64 start, u64 end);

#endif /* TLBTRAP_RANGE_TABLE_H */
