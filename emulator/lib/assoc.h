/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A set-associative array of tags: one level of a TLB. No tag is 0, which
 * marks an empty way.
 *
 * An ordered array keeps each set's newest tag first and its empty ways last,
 * so a user that promotes its hits gets LRU and one that does not gets FIFO.
 * In any other, tags stay where they are put.
 */
#ifndef TLBTRAP_ASSOC_H
#define TLBTRAP_ASSOC_H

#include "pool.h"
#include "text.h"

#define EMU_MAX_ENTRIES	262144
/* Ways are searched one by one, with the caller's lock held. */
#define EMU_MAX_WAYS	4096

/* All zeros is an array without entries, fit only for removing and sweeping. */
struct emu_assoc {
	u64 *tags;
	u64 *filled_sets;	/* a bit for each set that may hold a tag */
	u32 sets;
	u32 ways;
	u32 used;
	bool ordered;
};

/* Returns 0 if the geometry is possible, or -EINVAL with the reason in @error. */
int emu_assoc_check(u64 entries, u64 ways, struct emu_text *error);

/* The geometry must have passed emu_assoc_check(). Returns 0 or -ENOMEM. */
int emu_assoc_init(struct emu_assoc *assoc, u32 entries, u32 ways, bool ordered,
		   struct emu_pool *pool);

/* Call this after filling an empty way in the set that @index selects. */
void emu_assoc_note_filled(struct emu_assoc *assoc, u64 index);

/* Returns whether @tag was there. */
bool emu_assoc_remove(struct emu_assoc *assoc, u64 index, u64 tag);

/*
 * Removes each tag for which @doomed returns true. The cost follows the sets
 * in use, not the size of the array.
 */
void emu_assoc_sweep(struct emu_assoc *assoc, bool (*doomed)(void *context, u64 tag),
		     void *context);

void emu_assoc_clear(struct emu_assoc *assoc);

/* @index modulo @sets, without a division for the usual sizes. */
static inline size_t emu_set_of(u64 index, u32 sets)
{
	return sets & (sets - 1) ? index % sets : index & (sets - 1);
}

/* The first way of the set that @index selects. */
static inline u64 *emu_assoc_set(const struct emu_assoc *assoc, u64 index)
{
	return assoc->tags + emu_set_of(index, assoc->sets) * assoc->ways;
}

/* A @tag of 0 finds the first empty way. */
static inline u64 *emu_assoc_find(const struct emu_assoc *assoc, u64 index, u64 tag)
{
	u64 *way = emu_assoc_set(assoc, index), *end = way + assoc->ways;

	do {
		if (*way == tag)
			return way;
	} while (++way < end);
	return NULL;
}

/*
 * Makes @tag the first of @ways tags. Returns @tag if it was there; else the
 * tag that fell out, which is 0 if a way was empty.
 */
static inline u64 emu_ways_promote(u64 *way, u32 ways, u64 tag)
{
	u64 *end = way + ways, carried = tag;

	do {
		u64 older = *way;

		*way = carried;
		carried = older;
	} while (carried != tag && ++way < end);
	return carried;
}

/*
 * Like emu_ways_promote(), for a set with a spare word after its ways. A guard in that word
 * ends the search, which saves a branch for each way. Returns whether @tag was there.
 */
static inline bool emu_guarded_promote(u64 *way, u32 ways, u64 tag)
{
	u64 *guard = way + ways, carried = tag;

	*guard = tag;
	/* Handle two ways at a time, so that the tags need not move between registers. */
	for (;; way += 2) {
		u64 older = way[0];

		way[0] = carried;
		if (older == tag)
			return way < guard;
		carried = way[1];
		way[1] = older;
		if (carried == tag)
			return way + 1 < guard;
	}
}

/* Puts a new @tag at the front of an ordered array's set. Returns the evicted tag, or 0. */
static inline u64 emu_assoc_push(struct emu_assoc *assoc, u64 index, u64 tag)
{
	u64 *first = emu_assoc_set(assoc, index), *way = first + assoc->ways - 1, oldest = *way;

	for (; way > first; way--)
		*way = way[-1];
	*first = tag;
	if (!oldest)
		emu_assoc_note_filled(assoc, index);
	return oldest;
}

/* emu_ways_promote() for the set of an ordered array that @index selects. */
static inline u64 emu_assoc_promote(struct emu_assoc *assoc, u64 index, u64 tag)
{
	u64 carried = emu_ways_promote(emu_assoc_set(assoc, index), assoc->ways, tag);

	if (!carried)
		emu_assoc_note_filled(assoc, index);
	return carried;
}

#endif /* TLBTRAP_ASSOC_H */
