// SPDX-License-Identifier: GPL-2.0
/* The finding, replacing and removing of a tally's rows. */
#include "tally.h"

int emu_tally_init(struct emu_tally *tally, u32 rows, struct emu_names *names,
		   struct emu_pool *pool)
{
	tally->names = names;
	tally->set_bits = emu_highest_bit(rows / EMU_TALLY_WAYS);
	tally->rows = emu_pool_alloc(pool, rows * sizeof(*tally->rows));
	tally->used = emu_pool_zalloc(pool, emu_tally_sets(tally));
	return tally->rows && tally->used ? 0 : -ENOMEM;
}

/* Hashes the whole key, because many files may be mapped at one address in turn. */
static size_t set_of(const struct emu_tally *tally, const struct emu_tally_key *key)
{
	u64 mixed = key->address ^ emu_hash(key->detail + key->name, 48);

	return emu_hash(mixed, tally->set_bits);
}

struct emu_tally_row *emu_tally_find(const struct emu_tally *tally,
				     const struct emu_tally_key *key)
{
	size_t set = set_of(tally, key);

	emu_tally_for_each_in_set(row, tally, set)
		if (row->address == key->address && row->detail == key->detail &&
		    row->name == key->name)
			return row;
	return NULL;
}

static u64 weight_of(const struct emu_tally_row *row)
{
	return row->inherited + row->walks;
}

struct emu_tally_row *emu_tally_get(struct emu_tally *tally, const struct emu_tally_key *key)
{
	struct emu_tally_row *taken = emu_tally_find(tally, key);
	size_t set = set_of(tally, key);
	u64 inherited = 0;

	if (taken)
		return taken;

	emu_names_hold(tally->names, key->name);
	taken = tally->rows + set * EMU_TALLY_WAYS;
	if (tally->used[set] < EMU_TALLY_WAYS) {
		taken += tally->used[set]++;
	} else {
		emu_tally_for_each_in_set(row, tally, set)
			if (weight_of(row) < weight_of(taken))
				taken = row;
		inherited = weight_of(taken);
		emu_names_release(tally->names, taken->name);
	}
	*taken = (struct emu_tally_row){
		.address = key->address,
		.detail = key->detail,
		.name = key->name,
		.inherited = inherited,
	};
	return taken;
}

void emu_tally_sweep(struct emu_tally *tally,
		     bool (*doomed)(void *context, const struct emu_tally_row *row), void *context)
{
	for (size_t set = 0; set < emu_tally_sets(tally); set++) {
		struct emu_tally_row *rows = tally->rows + set * EMU_TALLY_WAYS;

		for (u32 i = tally->used[set]; i--;) {
			if (doomed && !doomed(context, &rows[i]))
				continue;
			emu_names_release(tally->names, rows[i].name);
			rows[i] = rows[--tally->used[set]];
		}
	}
}
