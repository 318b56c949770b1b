/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A sampled run's counters: those of its sampling units, and whole multiples of each unit for the
 * ticks that follow it. Whole multiples keep every sum that the models' outcomes have.
 *
 * The error is judged by how much each unit differs from the one before it. Those
 * differences are kept, with random signs, in EMU_DEVIATIONS vectors. The variance of any
 * function of the counters is then the sum of the squares of what each vector changes it by.
 */
#ifndef TLBTRAP_ESTIMATES_H
#define TLBTRAP_ESTIMATES_H

#include "pool.h"
#include "sample_sums.h"

/* The counts of one unit, and the number of weighted ticks that they correspond to. */
struct emu_tallied {
	u64 *counts;
	u64 ticks;
	/*
	 * Counting stopped because walks had become rare, so this unit is a biased sample of the
	 * ticks after it. It stands for them only until the next unit closes and takes them over.
	 */
	bool is_provisional;
};

/* Each array has a value for each of the emulator's stored counters. */
struct emu_estimates {
	u32 count;
	u8 phase;			/* EMU_MARK_GAP, _WARMING or _COUNTING */
	bool had_gap;			/* if so, the counts are inexact even with no tick since */
	u64 *since;			/* the running counters at the last mark */
	struct emu_tallied open;	/* the unit being counted, up to the last mark */
	struct emu_tallied last;	/* the unit that stands for the present ticks */
	struct emu_tallied previous;
	s64 owed;			/* ticks outside units that nothing stands for yet */
	u64 *counted;			/* the sum of all closed units */
	u64 *added;			/* the estimate for the ticks outside units */
	u64 *deviations;		/* EMU_DEVIATIONS arrays, in two's complement */
	u64 facts[EMU_NR_SAMPLE_FACTS];
	u64 signs;			/* seeds the deviations' random signs */
};

/* @estimates starts zeroed. Returns 0 or -ENOMEM. */
int emu_estimates_init(struct emu_estimates *estimates, u32 count, struct emu_pool *pool);

/* The caller has just zeroed the emulator's counters. */
void emu_estimates_reset(struct emu_estimates *estimates);

static inline void emu_estimates_tick(struct emu_estimates *estimates, u64 weight)
{
	if (estimates->phase != EMU_MARK_COUNTING)
		estimates->owed += weight;
	estimates->facts[EMU_SAMPLE_TICKS]++;
}

/* For any mark but a tick. @counters are the emulator's, which run on through every phase. */
void emu_estimates_mark(struct emu_estimates *estimates, const struct emu_mark *mark,
			const u64 *counters);

/* What has been counted of the counter at @index, whose running value is @now. */
u64 emu_estimates_raw(const struct emu_estimates *estimates, u32 index, u64 now);

/*
 * These three answer as if the run ended now. emu_estimates_added() gives the amount to add
 * to emu_estimates_raw().
 */
u64 emu_estimates_added(const struct emu_estimates *estimates, u32 index);
u64 emu_estimates_deviation(const struct emu_estimates *estimates, u32 deviation, u32 index);
u64 emu_estimates_fact(const struct emu_estimates *estimates, enum emu_sample_fact fact);

#endif /* TLBTRAP_ESTIMATES_H */
