// SPDX-License-Identifier: GPL-2.0
/* Cuts small pieces from shared chunks, and gives each large piece a block of its own. */
#include "pool.h"

#define CHUNK_SIZE	8192
#define MAX_SMALL	2048

/* Records one allocation. The record lies in a chunk that is freed no sooner than @memory. */
struct emu_block {
	struct emu_block *older;
	void *memory;
};

static void add_block(struct emu_pool *pool, struct emu_block *block, void *memory)
{
	*block = (struct emu_block){ pool->blocks, memory };
	pool->blocks = block;
}

static void *alloc_small(struct emu_pool *pool, size_t size)
{
	size_t aligned = (size + sizeof(emu_u128) - 1) & ~(sizeof(emu_u128) - 1);
	u8 *piece;

	if (pool->room < aligned + EMU_REDZONE) {
		struct emu_block *chunk = emu_alloc(CHUNK_SIZE);

		if (!chunk)
			return NULL;
		add_block(pool, chunk, chunk);
		pool->next = (u8 *)(chunk + 1);
		pool->room = CHUNK_SIZE - sizeof(*chunk);
	}
	piece = pool->next;
	emu_mark_redzone(piece + aligned);
	pool->next += aligned + EMU_REDZONE;
	pool->room -= aligned + EMU_REDZONE;
	return piece;
}

void *emu_pool_alloc(struct emu_pool *pool, size_t size)
{
	struct emu_block *block;

	if (size <= MAX_SMALL)
		return alloc_small(pool, size);
	block = alloc_small(pool, sizeof(*block));
	if (!block)
		return NULL;
	add_block(pool, block, emu_alloc(size));
	return block->memory;
}
EMU_EXPORT(emu_pool_alloc);

void *emu_pool_zalloc(struct emu_pool *pool, size_t size)
{
	void *memory = emu_pool_alloc(pool, size);

	return memory ? memset(memory, 0, size) : NULL;
}
EMU_EXPORT(emu_pool_zalloc);

void emu_pool_free(struct emu_pool *pool)
{
	struct emu_block *block = pool->blocks;

	while (block) {
		struct emu_block *older = block->older;

		emu_free(block->memory);
		block = older;
	}
}
