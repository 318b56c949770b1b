/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Counts walks by key in fixed memory, keeping the keys that have the most.
 *
 * Each set follows the Space-Saving algorithm: a new key replaces the lightest
 * row and inherits its weight, so two hot newcomers cannot keep evicting each
 * other from a table full of lukewarm rows. A row reports only the walks that
 * it has seen itself, and so never too many.
 */
#ifndef TLBTRAP_TALLY_H
#define TLBTRAP_TALLY_H

#include "names.h"

#define EMU_TALLY_WAYS	8

struct emu_tally_key {
	u64 address;
	u64 detail;
	u16 name;
};

struct emu_tally_row {
	u64 address;
	u64 detail;
	u64 walks;
	u64 inherited;
	u32 stamp;	/* for the caller's use; 0 in a new row */
	u16 name;	/* the row has a hold on this name */
};

struct emu_tally {
	struct emu_tally_row *rows;
	u8 *used;	/* the rows in use in each set, which come first */
	u32 set_bits;
	struct emu_names *names;
};

/* @rows is a power of two above EMU_TALLY_WAYS. Returns 0 or -ENOMEM. */
int emu_tally_init(struct emu_tally *tally, u32 rows, struct emu_names *names,
		   struct emu_pool *pool);

/* Fibonacci hashing, which spreads evenly spaced numbers. */
static inline size_t emu_hash(u64 number, u32 bits)
{
	return number * 0x9e3779b97f4a7c15ULL >> (64 - bits);
}

#define emu_tally_for_each_in_set(row, tally, set) \
	for (struct emu_tally_row *row = (tally)->rows + (set) * EMU_TALLY_WAYS; \
	     row < (tally)->rows + (set) * EMU_TALLY_WAYS + (tally)->used[set]; row++)

static inline size_t emu_tally_sets(const struct emu_tally *tally)
{
	return (size_t)1 << tally->set_bits;
}

struct emu_tally_row *emu_tally_find(const struct emu_tally *tally,
				     const struct emu_tally_key *key);

/* Returns the row of @key, which is made if there is none. */
struct emu_tally_row *emu_tally_get(struct emu_tally *tally, const struct emu_tally_key *key);

/* Removes each row for which @doomed returns true; every row, if it is NULL. */
void emu_tally_sweep(struct emu_tally *tally,
		     bool (*doomed)(void *context, const struct emu_tally_row *row), void *context);

#endif /* TLBTRAP_TALLY_H */
