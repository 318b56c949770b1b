// SPDX-License-Identifier: GPL-2.0
/* On a miss inside a reservation, SpecTLB interpolates the frame. */
#include "speculation.h"

#include "random.h"

enum { HEURISTIC, EXPLICIT };
enum { LRU, RANDOM };

static const char *const markings[] = { [HEURISTIC] = "heuristic", [EXPLICIT] = "explicit", NULL };
static const char *const replacements[] = { [LRU] = "lru", [RANDOM] = "random", NULL };

const struct emu_param emu_speculation_params[EMU_NR_SPEC_PARAMS + 1] = {
	[EMU_SPEC_ENTRIES] = { .key = "entries", .initial = 24, .max = EMU_MAX_WAYS },
	{ .key = "entries_1g", .initial = 24, .max = EMU_MAX_WAYS },
	[EMU_SPEC_MARKING] = { .key = "marking", .type = EMU_CHOICE, .choices = markings },
	[EMU_SPEC_REPLACEMENT] = { .key = "replacement", .type = EMU_CHOICE, .choices = replacements },
	[EMU_SPEC_SEED] = { .key = "seed", .initial = 1, .max = ~0ULL },
};
EMU_EXPORT(emu_speculation_params);

int emu_speculation_init(struct emu_speculation *spec, struct emu_model *model,
			 struct emu_pool *pool)
{
	spec->marks = emu_model_param(model, EMU_SPEC_MARKING) == EXPLICIT;
	spec->random = emu_model_param(model, EMU_SPEC_REPLACEMENT) == RANDOM;
	spec->random_state = emu_model_param(model, EMU_SPEC_SEED);
	if (spec->marks)
		model->needs |= EMU_NEEDS_MARK;

	for (u32 size = 0; size < EMU_RESERVATION_SIZES; size++) {
		struct emu_reservations *table = &spec->tables[size];
		u32 entries = emu_model_param(model, EMU_SPEC_ENTRIES + size);

		table->offsets = emu_pool_alloc(pool, (entries + 1) * sizeof(*table->offsets));
		if (!table->offsets || (entries && emu_lru_init(&table->lru, entries, pool)))
			return -ENOMEM;
	}
	return 0;
}
EMU_EXPORT(emu_speculation_init);

static u64 key_of(u64 address, u32 size)
{
	return (address >> emu_level_shift(size + 1)) + 1;
}

static u32 look_up(const struct emu_speculation *spec, u64 address, u32 size)
{
	const struct emu_lru *lru = &spec->tables[size].lru;

	return lru->capacity ? emu_lru_find(lru, key_of(address, size)) : 0;
}

/* The page's size is not known yet, so the smaller reservation that matches is used. */
static enum emu_guess predict(struct emu_speculation *spec, u64 address, u64 offset)
{
	for (u32 size = 0; size < EMU_RESERVATION_SIZES; size++) {
		struct emu_reservations *table = &spec->tables[size];
		u32 slot = look_up(spec, address, size);
		bool right;

		if (!slot)
			continue;
		right = table->offsets[slot] == offset;
		/* After a wrong guess, drop the entry if only the heuristic saw a reservation. */
		if (right || spec->marks)
			emu_lru_touch(&table->lru, slot);
		else
			emu_lru_remove(&table->lru, slot);
		return right ? EMU_GUESS_RIGHT : EMU_GUESS_WRONG;
	}
	return EMU_NO_GUESS;
}

static u32 victim(struct emu_speculation *spec, const struct emu_lru *lru)
{
	if (spec->random && lru->slots[emu_lru_oldest(lru)].key)
		return 1 + emu_random_below(&spec->random_state, lru->capacity);
	return emu_lru_oldest(lru);
}

static void learn(struct emu_speculation *spec, u64 address, u64 offset, u32 size)
{
	struct emu_reservations *table = &spec->tables[size];
	u32 slot;

	if (!table->lru.capacity || offset & ((1ULL << emu_level_shift(size + 1)) - 1))
		return;
	slot = look_up(spec, address, size) ?: victim(spec, &table->lru);
	emu_lru_fill(&table->lru, slot, key_of(address, size));
	table->offsets[slot] = offset;
}

enum emu_guess emu_speculate(struct emu_speculation *spec, u64 address, u64 offset, u32 level,
			     bool marked)
{
	enum emu_guess guess = predict(spec, address, offset);

	if (guess != EMU_GUESS_RIGHT && level < EMU_RESERVATION_SIZES && (marked || !spec->marks))
		learn(spec, address, offset, level);
	return guess;
}
EMU_EXPORT(emu_speculate);
