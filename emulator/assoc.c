// SPDX-License-Identifier: GPL-2.0
/* The parts of the set-associative array that a lookup does not need. */
#include "assoc.h"

static u32 bitmap_words(const struct emu_assoc *assoc)
{
	return (assoc->sets + 63) / 64;
}

int emu_assoc_check(u64 entries, u64 ways, struct emu_text *error)
{
	if (!entries || entries > EMU_MAX_ENTRIES)
		return emu_refuse(error, "%llu entries; use 1 to %d", entries, EMU_MAX_ENTRIES);
	if (!ways || ways > EMU_MAX_WAYS)
		return emu_refuse(error, "%llu ways; use 1 to %d", ways, EMU_MAX_WAYS);
	if (entries % ways)
		return emu_refuse(error, "%llu ways do not divide %llu entries; use a multiple of %llu",
				  ways, entries, ways);
	return 0;
}

int emu_assoc_init(struct emu_assoc *assoc, u32 entries, u32 ways)
{
	u32 sets = entries / ways;

	*assoc = (struct emu_assoc){
		.sets = sets,
		.ways = ways,
		.sets_power_of_two = !(sets & (sets - 1)),
	};
	assoc->slots = emu_zalloc(entries * sizeof(*assoc->slots));
	assoc->filled_sets = emu_zalloc(bitmap_words(assoc) * sizeof(*assoc->filled_sets));
	return assoc->slots && assoc->filled_sets ? 0 : -ENOMEM;
}

void emu_assoc_destroy(struct emu_assoc *assoc)
{
	emu_free(assoc->slots);
	emu_free(assoc->filled_sets);
}

/* Returns whether @set is now empty. */
static bool sweep_set(struct emu_assoc *assoc, u32 set, bool (*doomed)(void *context, u64 tag),
		      void *context)
{
	bool empty = true;

	for (u32 i = 0; i < assoc->ways; i++) {
		struct emu_way *way = emu_assoc_way(assoc, set, i);

		if (!way->stamp)
			continue;
		if (doomed(context, way->tag))
			emu_assoc_remove(assoc, way);
		else
			empty = false;
	}
	return empty;
}

void emu_assoc_sweep(struct emu_assoc *assoc, bool (*doomed)(void *context, u64 tag),
		     void *context)
{
	for (u32 word = 0; assoc->used && word < bitmap_words(assoc); word++) {
		for (u64 bits = assoc->filled_sets[word]; bits; bits &= bits - 1) {
			u32 bit = emu_lowest_bit(bits);

			if (sweep_set(assoc, word * 64 + bit, doomed, context))
				assoc->filled_sets[word] &= ~(1ULL << bit);
		}
	}
}
