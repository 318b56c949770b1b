/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a sampled run knows beside its estimates, as one array of numbers that can be added over
 * processes: the facts, and then a row for each counter of emu_read(). A row has the part of the
 * estimate that was not counted, and then the counter's EMU_DEVIATIONS deviations.
 *
 * A run that was counted throughout has rows of zeros.
 */
#ifndef TLBTRAP_SAMPLE_SUMS_H
#define TLBTRAP_SAMPLE_SUMS_H

#include "counters.h"

#define EMU_DEVIATIONS	32
#define EMU_SAMPLE_ROW	(1 + EMU_DEVIATIONS)

enum emu_sample_fact {
	EMU_SAMPLE_BURSTS,		/* units that stand for more than themselves */
	EMU_SAMPLE_TICKS,
	EMU_SAMPLE_QUIET_SPELLS,	/* times that the ticks all but stopped */
	EMU_SAMPLE_UNSEEN_WALKS,	/* upper bound on walks missed in quiet spells */
	EMU_NR_SAMPLE_FACTS
};

static inline size_t emu_sample_sums_length(size_t nr_keys)
{
	return EMU_NR_SAMPLE_FACTS + nr_keys * EMU_SAMPLE_ROW;
}

/* A "sample.FACT N" line for each fact, and sample.raw.KEY, .low.KEY and .high.KEY for each key. */
void emu_print_sample_counters(const struct emu_reading *reading, struct emu_text *text);

/* If the keys are sampled, prints "[deviations]", then a line for each key that has deviations. */
void emu_print_deviations(const struct emu_reading *reading, struct emu_text *text);

#endif /* TLBTRAP_SAMPLE_SUMS_H */
