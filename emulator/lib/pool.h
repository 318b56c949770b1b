/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Memory that is taken piece by piece and freed at once. Small pieces lie side by side,
 * because under TCG each page that a trap touches costs a miss in QEMU's own TLB.
 */
#ifndef TLBTRAP_POOL_H
#define TLBTRAP_POOL_H

#include "platform.h"

/* All zeros is an empty pool. */
struct emu_pool {
	struct emu_block *blocks;
	u8 *next;
	size_t room;
};

/* Both return NULL if memory is short. Not zeroing a large array leaves its pages untouched. */
void *emu_pool_alloc(struct emu_pool *pool, size_t size);
void *emu_pool_zalloc(struct emu_pool *pool, size_t size);

/* @pool may itself lie in memory that came from it. */
void emu_pool_free(struct emu_pool *pool);

#endif /* TLBTRAP_POOL_H */
