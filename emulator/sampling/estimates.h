/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A sampled run's counters: those of its windows, and whole multiples of each window for the
 * ticks that follow it. Whole multiples keep every sum that the models' outcomes have.
 *
 * The error is judged by how much each window differs from the one before it. Those
 * differences are kept, with random signs, in EMU_DEVIATIONS vectors. The variance of any
 * function of the counters is then the sum of the squares of what each vector changes it by.
 */
#ifndef TLBTRAP_ESTIMATES_H
#define TLBTRAP_ESTIMATES_H

#include "pool.h"
#include "sample_sums.h"

/* What was counted in a window, and the weighted ticks that have as much. */
struct emu_tallied {
	u64 *counts;
	u64 ticks;
	/*
	 * Counting stopped because walks had become rare, so this window is a biased sample of the
	 * ticks after it. It stands for them only until the next window closes and takes them over.
	 */
	bool is_provisional;
};

/* Each array has a value for each of the emulator's stored counters. */
struct emu_estimates {
	u32 count;
	u8 phase;			/* EMU_MARK_GAP, _WARMING or _COUNTING */
	bool had_gap;			/* so that the counts are not exact, even with no tick since */
	u64 *since;			/* the counters when that phase last became _COUNTING */
	struct emu_tallied open;	/* the window that is being counted, up to then */
	struct emu_tallied last;	/* the window that stands for the present ticks */
	struct emu_tallied previous;
	s64 owed;			/* ticks outside windows that nothing stands for yet */
	u64 *counted;			/* in all closed windows */
	u64 *added;			/* for the ticks outside them */
	u64 *deviations;		/* EMU_DEVIATIONS arrays, in two's complement */
	u64 facts[EMU_NR_SAMPLE_FACTS];
	u64 signs;			/* seeds them */
};

/* @estimates starts zeroed. Returns 0 or -ENOMEM. */
int emu_estimates_init(struct emu_estimates *estimates, u32 count, struct emu_pool *pool);

/* @counters have just been zeroed. */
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

/* These three are as if the run ended now. The first gives what is to be added to that count. */
u64 emu_estimates_added(const struct emu_estimates *estimates, u32 index);
u64 emu_estimates_deviation(const struct emu_estimates *estimates, u32 deviation, u32 index);
u64 emu_estimates_fact(const struct emu_estimates *estimates, enum emu_sample_fact fact);

#endif /* TLBTRAP_ESTIMATES_H */
