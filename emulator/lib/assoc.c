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
EMU_EXPORT(emu_assoc_check);

int emu_assoc_init(struct emu_assoc *assoc, u32 entries, u32 ways, bool ordered,
		   struct emu_pool *pool)
{
	*assoc = (struct emu_assoc){ .sets = entries / ways, .ways = ways, .ordered = ordered };
	assoc->tags = emu_pool_zalloc(pool, entries * sizeof(*assoc->tags));
	assoc->filled_sets = emu_pool_zalloc(pool, bitmap_words(assoc) * sizeof(u64));
	return assoc->tags && assoc->filled_sets ? 0 : -ENOMEM;
}
EMU_EXPORT(emu_assoc_init);

void emu_assoc_note_filled(struct emu_assoc *assoc, u64 index)
{
	size_t set = emu_set_of(index, assoc->sets);

	assoc->used++;
	assoc->filled_sets[set / 64] |= 1ULL << (set % 64);
}
EMU_EXPORT(emu_assoc_note_filled);

bool emu_assoc_remove(struct emu_assoc *assoc, u64 index, u64 tag)
{
	u64 *way = assoc->used ? emu_assoc_find(assoc, index, tag) : NULL, *last;

	if (!way)
		return false;
	last = emu_assoc_set(assoc, index) + assoc->ways - 1;
	for (; assoc->ordered && way < last; way++)
		way[0] = way[1];
	*way = 0;
	assoc->used--;
	return true;
}
EMU_EXPORT(emu_assoc_remove);

/* Returns whether @set is now empty. */
static bool sweep_set(struct emu_assoc *assoc, u32 set, bool (*doomed)(void *context, u64 tag),
		      void *context)
{
	u64 *ways = emu_assoc_set(assoc, set);
	u32 kept = 0;

	for (u32 i = 0; i < assoc->ways; i++) {
		u64 tag = ways[i];

		if (!tag)
			continue;
		ways[i] = 0;
		if (doomed(context, tag)) {
			assoc->used--;
		} else {
			ways[assoc->ordered ? kept : i] = tag;
			kept++;
		}
	}
	return !kept;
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
EMU_EXPORT(emu_assoc_sweep);

static bool always(void *context, u64 tag)
{
	(void)context;
	(void)tag;
	return true;
}

void emu_assoc_clear(struct emu_assoc *assoc)
{
	emu_assoc_sweep(assoc, always, NULL);
}
EMU_EXPORT(emu_assoc_clear);
