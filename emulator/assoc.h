/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A set-associative array of tags, for TLB levels and prediction tables.
 *
 * The victim of a set is the way with the oldest stamp, so a user that touches
 * its hits gets LRU and one that does not gets FIFO. Ways never move: a user
 * keeps any payload in an array of its own, by emu_assoc_slot().
 */
#ifndef TLBTRAP_ASSOC_H
#define TLBTRAP_ASSOC_H

#include "text.h"

#define EMU_MAX_ENTRIES	262144
/* Ways are searched one by one, with the caller's lock held. */
#define EMU_MAX_WAYS	4096

struct emu_way {
	u64 tag;
	u64 stamp;	/* 0 if empty, which makes it the oldest */
};

/* All zeros is a valid array without entries, in which nothing is inserted. */
struct emu_assoc {
	struct emu_way *slots;
	u64 *filled_sets;	/* a bit for each set that may hold a tag */
	u64 clock;
	u32 sets;
	u32 ways;
	u32 used;
	bool sets_power_of_two;
};

/* Says in @error why a geometry is impossible, if it is. */
int emu_assoc_check(u64 entries, u64 ways, struct emu_text *error);

/* The geometry must have passed emu_assoc_check(). Returns 0 or -ENOMEM. */
int emu_assoc_init(struct emu_assoc *assoc, u32 entries, u32 ways);
void emu_assoc_destroy(struct emu_assoc *assoc);

/*
 * Removes each tag for which @doomed returns true. The cost follows the sets
 * in use, not the size of the array.
 */
void emu_assoc_sweep(struct emu_assoc *assoc, bool (*doomed)(void *context, u64 tag),
		     void *context);

static inline u32 emu_assoc_set(const struct emu_assoc *assoc, u64 index)
{
	return assoc->sets_power_of_two ? index & (assoc->sets - 1) : index % assoc->sets;
}

static inline struct emu_way *emu_assoc_way(const struct emu_assoc *assoc, u32 set, u32 way)
{
	return &assoc->slots[set * assoc->ways + way];
}

static inline u32 emu_assoc_slot(const struct emu_assoc *assoc, const struct emu_way *way)
{
	return way - assoc->slots;
}

/* Looks for @tag in the set that @index selects. */
static inline struct emu_way *emu_assoc_find(const struct emu_assoc *assoc, u64 index, u64 tag)
{
	struct emu_way *way, *end;

	if (!assoc->used)
		return NULL;
	way = emu_assoc_way(assoc, emu_assoc_set(assoc, index), 0);
	for (end = way + assoc->ways; way < end; way++)
		if (way->tag == tag && way->stamp)
			return way;
	return NULL;
}

static inline struct emu_way *emu_assoc_oldest(const struct emu_assoc *assoc, u32 set)
{
	struct emu_way *oldest = emu_assoc_way(assoc, set, 0);
	struct emu_way *end = oldest + assoc->ways;

	for (struct emu_way *way = oldest + 1; way < end; way++)
		if (way->stamp < oldest->stamp)
			oldest = way;
	return oldest;
}

static inline void emu_assoc_touch(struct emu_assoc *assoc, struct emu_way *way)
{
	way->stamp = ++assoc->clock;
}

/* Puts @tag in @way, which belongs to @set, over whatever it held. */
static inline void emu_assoc_fill(struct emu_assoc *assoc, u32 set, struct emu_way *way, u64 tag)
{
	if (!way->stamp) {
		assoc->used++;
		assoc->filled_sets[set / 64] |= 1ULL << (set % 64);
	}
	way->tag = tag;
	emu_assoc_touch(assoc, way);
}

/* Puts @tag, which must be absent, in the oldest way of its set. */
static inline struct emu_way *emu_assoc_insert(struct emu_assoc *assoc, u64 index, u64 tag)
{
	u32 set = emu_assoc_set(assoc, index);
	struct emu_way *way = emu_assoc_oldest(assoc, set);

	emu_assoc_fill(assoc, set, way, tag);
	return way;
}

static inline void emu_assoc_remove(struct emu_assoc *assoc, struct emu_way *way)
{
	way->stamp = 0;
	assoc->used--;
}

#endif /* TLBTRAP_ASSOC_H */
