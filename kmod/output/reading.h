/* SPDX-License-Identifier: GPL-2.0 */
/* The module's own counters, and a reading of them together with the emulator's. */
#ifndef TLBTRAP_READING_H
#define TLBTRAP_READING_H

#include "attach/setup.h"
#include "footprint.h"
#include "sampling/sample_sums.h"

enum counter {
	/* Events, which stop and reset with the emulator's counters. */
	TRAPS,
	TRAPS_RACED,		/* the entry was no longer poisoned */
	TRAPS_REWRITTEN,	/* the entry of a resident page had been rewritten */
	TRAPS_RELOADED,		/* a resident entry had been poisoned for another thread */
	TRAPS_UNTRAPPABLE,	/* the access was made to fail */
	TRAPS_REPEATED,		/* the real TLB had not kept the translation */
	TRAPS_UNWATCHED,	/* the page could not be loaded, and stays unpoisoned */
	SPARED_EVICTIONS,
	REPEATED_MISSES,	/* the page was lost again before its instruction ran */
	STALLS,
	THREAD_SWITCHES,
	THREAD_OVERLAPS,
	/* The remaining events occur only in a guest. */
	TRAPS_SPLIT,		/* a huge page was to be mapped by PTEs first */
	TRAPS_COARSE,		/* a split was impossible, so misses inside went unseen */
	TRAPS_UNBACKED,		/* the host gave no address for the page */
	HOST_FLUSHES,
	GUEST_HUGE_WALKS,
	HOST_HUGE_WALKS,
	NR_EVENT_COUNTERS,

	/* Facts about what the counts cover. */
	THREADS = NR_EVENT_COUNTERS,
	THREADS_WITHOUT_TLB,
	EXECS,
	UNTRAPPED_EXECS,
	CHILDREN,
	UNTRAPPED_CHILDREN,
	UNLISTED,
	NR_COUNTERS
};

/* The counters of one process, or of several added up. */
struct reading {
	u64 own[NR_COUNTERS];
	struct peak_footprint footprint;
	/* See sample_sums.h. @rows is NULL without sampling, or if it is known to be all zeros. */
	u64 facts[EMU_NR_SAMPLE_FACTS];
	u64 *rows;
	u64 emu[];		/* in the order of setup->keys */
};

struct seq_file;

struct reading *reading_alloc(const struct setup *setup);
void reading_shrink(struct reading *reading);
void reading_free(struct reading *reading);
DEFINE_FREE(reading, struct reading *, reading_free(_T))

/* @sum must not have been through reading_shrink(). */
void reading_add_emu(struct reading *sum, struct emu *emu, u64 now_ns);
void reading_add(struct reading *sum, const struct reading *part, const struct setup *setup);
void reading_reset(struct reading *reading, const struct setup *setup);
u64 reading_find(const struct reading *reading, const struct setup *setup, const char *key);
void reading_show(struct seq_file *m, const struct reading *reading, const struct setup *setup,
		  bool final);
void reading_show_deviations(struct seq_file *m, const struct reading *reading,
			     const struct setup *setup);

#endif /* TLBTRAP_READING_H */
