// SPDX-License-Identifier: GPL-2.0
/* The data in the LLC's slices. The LLC is write-back, and not inclusive of the private caches. */
#include "machine.h"

struct emu_mig_cached *emu_mig_llc_read(struct emu_mig *m, u32 line)
{
	struct emu_mig_cache *cache = &emu_mig_slice_of(m, line)->cache;
	u32 slot = emu_lru_find(&cache->lru, emu_mig_key(line));

	if (slot) {
		emu_lru_touch(&cache->lru, slot);
		return &cache->slots[slot];
	}
	slot = emu_lru_oldest(&cache->lru);
	if (cache->slots[slot].dirty) {
		m->memory[emu_mig_line_in(cache, slot)] = cache->slots[slot].data;
		m->counters[EMU_MIG_LLC_WRITE_BACKS]++;
	}
	emu_lru_fill(&cache->lru, slot, emu_mig_key(line));
	cache->slots[slot] = (struct emu_mig_cached){ m->memory[line], false };
	return &cache->slots[slot];
}

void emu_mig_llc_write(struct emu_mig *m, u32 line, struct emu_mig_data data)
{
	*emu_mig_llc_read(m, line) = (struct emu_mig_cached){ data, true };
}
