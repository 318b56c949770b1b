// SPDX-License-Identifier: GPL-2.0
/* The operations that change a fully associative table. */
#include "lru.h"

static void leave_bucket(struct emu_lru *lru, u32 slot)
{
	u16 *link;

	if (!lru->slots[slot].key)
		return;
	link = emu_lru_bucket(lru, lru->slots[slot].key);
	while (*link != slot)
		link = &lru->slots[*link].chain;
	*link = lru->slots[slot].chain;
	lru->slots[slot].key = 0;
}

int emu_lru_init(struct emu_lru *lru, u32 capacity, struct emu_pool *pool)
{
	u32 bits = emu_highest_bit(capacity) + 1;

	lru->capacity = capacity;
	lru->hash_shift = 64 - bits;
	lru->slots = emu_pool_zalloc(pool, (capacity + 1) * sizeof(*lru->slots));
	lru->buckets = emu_pool_zalloc(pool, sizeof(*lru->buckets) << bits);
	if (!lru->slots || !lru->buckets)
		return -ENOMEM;
	emu_ages_init(&lru->slots[0].age);
	for (u32 slot = 1; slot <= capacity; slot++)
		emu_age_link_newest(&lru->slots[0].age, &lru->slots[slot].age);
	return 0;
}
EMU_EXPORT(emu_lru_init);

void emu_lru_touch(struct emu_lru *lru, u32 slot)
{
	emu_age_unlink(&lru->slots[slot].age);
	emu_age_link_newest(&lru->slots[0].age, &lru->slots[slot].age);
}
EMU_EXPORT(emu_lru_touch);

u32 emu_lru_fill(struct emu_lru *lru, u32 slot, u64 key)
{
	u16 *bucket = emu_lru_bucket(lru, key);

	leave_bucket(lru, slot);
	lru->slots[slot].key = key;
	lru->slots[slot].chain = *bucket;
	*bucket = slot;
	emu_lru_touch(lru, slot);
	return slot;
}
EMU_EXPORT(emu_lru_fill);

void emu_lru_remove(struct emu_lru *lru, u32 slot)
{
	leave_bucket(lru, slot);
	emu_age_unlink(&lru->slots[slot].age);
	emu_age_link_oldest(&lru->slots[0].age, &lru->slots[slot].age);
}
EMU_EXPORT(emu_lru_remove);

static u32 older_than(const struct emu_lru *lru, u32 slot)
{
	return emu_lru_slot_of(lru, lru->slots[slot].age.older);
}

void emu_lru_invalidate(struct emu_lru *lru, u32 shift, const struct emu_invalidation *inval)
{
	if (emu_invlpg_sweeps(inval)) {
		for (u32 slot = older_than(lru, 0), older; lru->slots[slot].key; slot = older) {
			older = older_than(lru, slot);
			if (emu_invlpg_drops_page(inval, emu_page_of(lru->slots[slot].key)))
				emu_lru_remove(lru, slot);
		}
		return;
	}
	for (u64 n = 0; n < emu_invlpg_count(inval); n++) {
		u64 key = emu_page_tag(emu_invlpg_address(inval, n) >> shift, shift);

		for (u32 slot; (slot = emu_lru_find(lru, key));)
			emu_lru_remove(lru, slot);
	}
}
EMU_EXPORT(emu_lru_invalidate);
