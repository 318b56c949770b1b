// SPDX-License-Identifier: GPL-2.0
/* Follows a sampled run's marks, and extends each unit over the ticks after it. */
#include "estimates.h"

#include "random.h"

int emu_estimates_init(struct emu_estimates *estimates, u32 count, struct emu_pool *pool)
{
	u64 **arrays[] = {
		&estimates->since, &estimates->open.counts, &estimates->last.counts,
		&estimates->previous.counts, &estimates->counted, &estimates->added,
	};

	estimates->count = count;
	estimates->phase = EMU_MARK_COUNTING;
	for (size_t i = 0; i < ARRAY_SIZE(arrays); i++) {
		*arrays[i] = emu_pool_zalloc(pool, count * sizeof(u64));
		if (!*arrays[i])
			return -ENOMEM;
	}
	estimates->deviations = emu_pool_zalloc(pool, EMU_DEVIATIONS * count * sizeof(u64));
	return estimates->deviations ? 0 : -ENOMEM;
}

static void empty(struct emu_tallied *unit, u32 count)
{
	memset(unit->counts, 0, count * sizeof(u64));
	unit->ticks = 0;
	unit->is_provisional = false;
}

void emu_estimates_reset(struct emu_estimates *estimates)
{
	size_t size = estimates->count * sizeof(u64);

	empty(&estimates->open, estimates->count);
	empty(&estimates->last, estimates->count);
	empty(&estimates->previous, estimates->count);
	estimates->owed = 0;
	estimates->had_gap = false;
	memset(estimates->since, 0, size);
	memset(estimates->counted, 0, size);
	memset(estimates->added, 0, size);
	memset(estimates->deviations, 0, EMU_DEVIATIONS * size);
	memset(estimates->facts, 0, sizeof(estimates->facts));
}

/* How many copies of the last unit come nearest to the ticks that are owed. */
static u64 copies_owed(const struct emu_estimates *estimates)
{
	u64 ticks = estimates->last.ticks;

	return ticks && estimates->owed > 0 ? ((u64)estimates->owed + ticks / 2) / ticks : 0;
}

/*
 * The copies' share of a deviation. Two units differ by sqrt(2) times the error of one, and
 * the stretch that the copies stand for has chance in it too, which counts as half a copy.
 */
static u64 deviation_owed(const struct emu_estimates *estimates, u32 index)
{
	const struct emu_tallied *last = &estimates->last, *previous = &estimates->previous;
	u64 copies = copies_owed(estimates), own = last->counts[index], other = 0, size;
	u64 state = estimates->signs + estimates->facts[EMU_SAMPLE_BURSTS];

	if (!copies)
		return 0;
	if (previous->ticks)
		other = emu_mul_div(previous->counts[index], last->ticks, previous->ticks);
	/* 128 / 181 is 1 / sqrt(2). */
	size = emu_mul_div(own > other ? own - other : other - own, (2 * copies + 1) * 64, 181);
	return (own > other) == (emu_mix(state) & 1) ? size : -size;
}

static u32 deviation_in_turn(const struct emu_estimates *estimates)
{
	return (estimates->signs + estimates->facts[EMU_SAMPLE_BURSTS]) % EMU_DEVIATIONS;
}

static void pay(struct emu_estimates *estimates)
{
	u64 *deviation = estimates->deviations + deviation_in_turn(estimates) * estimates->count;
	u64 copies = copies_owed(estimates);

	if (!copies)
		return;
	for (u32 i = 0; i < estimates->count; i++) {
		estimates->added[i] += copies * estimates->last.counts[i];
		deviation[i] += deviation_owed(estimates, i);
	}
	estimates->owed = (u64)estimates->owed - copies * estimates->last.ticks;
	estimates->facts[EMU_SAMPLE_BURSTS]++;
}

static void close_unit(struct emu_estimates *estimates, u64 ticks)
{
	struct emu_tallied spare = estimates->previous;

	for (u32 i = 0; i < estimates->count; i++)
		estimates->counted[i] += estimates->open.counts[i];
	estimates->open.ticks = ticks;
	if (ticks) {
		if (!estimates->last.is_provisional)
			pay(estimates);
		estimates->previous = estimates->last;
		estimates->last = estimates->open;
		estimates->open = spare;
	}
	empty(&estimates->open, estimates->count);
}

void emu_estimates_mark(struct emu_estimates *estimates, const struct emu_mark *mark,
			const u64 *counters)
{
	for (u32 i = 0; i < estimates->count; i++) {
		if (estimates->phase == EMU_MARK_COUNTING)
			estimates->open.counts[i] += counters[i] - estimates->since[i];
		estimates->since[i] = counters[i];
	}

	switch (mark->kind) {
	case EMU_MARK_START:
		estimates->signs = mark->value;
		break;
	case EMU_MARK_CLOSE:
		close_unit(estimates, mark->value);
		break;
	case EMU_MARK_QUIET:
		estimates->facts[EMU_SAMPLE_QUIET_SPELLS]++;
		estimates->last.is_provisional |= !!mark->value;
		break;
	case EMU_MARK_BLIND:
		estimates->facts[EMU_SAMPLE_UNSEEN_WALKS] += mark->value;
		break;
	default:
		estimates->phase = mark->kind;
		estimates->had_gap |= mark->kind == EMU_MARK_GAP;
	}
}

u64 emu_estimates_raw(const struct emu_estimates *estimates, u32 index, u64 now)
{
	return estimates->counted[index] + estimates->open.counts[index] +
	       (estimates->phase == EMU_MARK_COUNTING ? now - estimates->since[index] : 0);
}

u64 emu_estimates_added(const struct emu_estimates *estimates, u32 index)
{
	return estimates->added[index] + copies_owed(estimates) * estimates->last.counts[index];
}

u64 emu_estimates_deviation(const struct emu_estimates *estimates, u32 deviation, u32 index)
{
	u64 value = estimates->deviations[deviation * estimates->count + index];
	u32 turn = deviation_in_turn(estimates);

	if (deviation == turn)
		return value + deviation_owed(estimates, index);
	/* Only whole copies are added, so the estimate may be off by up to half a unit. */
	if (deviation == (turn + 1) % EMU_DEVIATIONS)
		return value + estimates->last.counts[index] / 3;
	return value;
}

u64 emu_estimates_fact(const struct emu_estimates *estimates, enum emu_sample_fact fact)
{
	if (fact != EMU_SAMPLE_BURSTS)
		return estimates->facts[fact];
	return estimates->facts[fact] + !!copies_owed(estimates) ?: estimates->had_gap;
}
