/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A fully associative table in LRU order, which is searched by hashing. Its slots are
 * numbered from 1 to its capacity, so a user keeps its own fields in an array beside it.
 * No key is 0. Several slots may have the same key.
 */
#ifndef TLBTRAP_LRU_H
#define TLBTRAP_LRU_H

#include "ages.h"
#include "page_array.h"

struct emu_lru_slot {
	struct emu_age age;	/* first, so that a link is also its slot */
	u64 key;		/* 0 if empty */
	u16 chain;		/* the next slot in the same bucket */
};

/* Slot 0 closes the ring of ages. Empty slots are the oldest. */
struct emu_lru {
	struct emu_lru_slot *slots;
	u16 *buckets;
	u32 capacity;
	u32 hash_shift;
};

/* @capacity is from 1 to EMU_MAX_WAYS. Returns 0 or -ENOMEM. */
int emu_lru_init(struct emu_lru *lru, u32 capacity, struct emu_pool *pool);

/* Makes a slot in use the newest. */
void emu_lru_touch(struct emu_lru *lru, u32 slot);
/* Gives any slot a new @key, and makes the slot the newest. Returns @slot. */
u32 emu_lru_fill(struct emu_lru *lru, u32 slot, u64 key);
void emu_lru_remove(struct emu_lru *lru, u32 slot);
/* For a table whose keys are each an emu_page_tag() with this @shift. */
void emu_lru_invalidate(struct emu_lru *lru, u32 shift, const struct emu_invalidation *inval);

static inline u32 emu_lru_slot_of(const struct emu_lru *lru, const struct emu_age *age)
{
	return (const struct emu_lru_slot *)age - lru->slots;
}

static inline u32 emu_lru_oldest(const struct emu_lru *lru)
{
	return emu_lru_slot_of(lru, lru->slots[0].age.newer);
}

static inline u16 *emu_lru_bucket(const struct emu_lru *lru, u64 key)
{
	return &lru->buckets[key * 0x9e3779b97f4a7c15ULL >> lru->hash_shift];
}

/* Returns the next slot with @key after @slot (the first, if @slot is 0), or 0 if there is none. */
static inline u32 emu_lru_next(const struct emu_lru *lru, u64 key, u32 slot)
{
	slot = slot ? lru->slots[slot].chain : *emu_lru_bucket(lru, key);
	while (slot && lru->slots[slot].key != key)
		slot = lru->slots[slot].chain;
	return slot;
}

static inline u32 emu_lru_find(const struct emu_lru *lru, u64 key)
{
	return emu_lru_next(lru, key, 0);
}

#endif /* TLBTRAP_LRU_H */
