/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The sampler, as a trap engine drives it: decides which pages are trapped, and when the misses are
 * counted. docs/trapping.md has the method. It needs an emulator with config.sample, and its calls
 * are serialized with that emulator's, except for emu_sampler_watches().
 */
#ifndef TLBTRAP_SAMPLER_H
#define TLBTRAP_SAMPLER_H

#include "emulator.h"

/**
 * struct emu_sampler_engine - what the sampler asks of the engine
 * @marked: a mark has been given to the emulator, and belongs in a trace.
 * @repoison: every resident page is about to stop being resident. If @rewatch,
 *	emu_sampler_watches() has new answers too.
 * @context: passed to both callbacks.
 */
struct emu_sampler_engine {
	void (*marked)(void *context, const struct emu_mark *mark);
	void (*repoison)(void *context, bool rewatch);
	void *context;
};

/* Call this first. Each process of a run has its own @ordinal, and so its own random numbers. */
void emu_sampler_start(struct emu *emu, const struct emu_sampler_engine *engine, u64 ordinal);

/* Whether a page must be poisoned unless it is resident. A racing caller may get a stale answer. */
bool emu_sampler_watches(const struct emu *emu, u64 va, u32 page_shift);

enum emu_sample_use {
	EMU_USE_NONE,
	EMU_USE_WARM,	/* fill the miss in, and give it to emu_warm() */
	EMU_USE_ACCESS,	/* give the miss to emu_access(), as without sampling */
	EMU_USE_ORDER,	/* as EMU_USE_ACCESS, but do not poison what an L1 evicts */
};

/*
 * Call these two before and after handling each trap on a watched page. The sampler keeps a FIFO
 * copy of the last level, apart from the pages that emu_access() keeps resident. @evicted is the
 * page that has left the FIFO. @lookup is EMU_RESIDENT if emu_access() was not called.
 */
enum emu_sample_use emu_sampler_enter(struct emu_thread *thread, const struct emu_miss *miss,
				      struct emu_page *evicted);
void emu_sampler_leave(struct emu_thread *thread, enum emu_lookup lookup);
/* Whether the FIFO lacked the page that emu_sampler_enter() was last given. */
bool emu_sampler_missed(const struct emu *emu);

/* Starts afresh, after a reset of the counters. */
void emu_sampler_restart(struct emu *emu);
/* Resumes the schedule after a time in which nothing was trapped. */
void emu_sampler_resume(struct emu *emu);

struct emu_sampler_clock {
	u64 ticks;
	u64 traps;
	u32 weight;		/* of a usual tick */
	bool in_gap;
	bool in_warm_up;	/* trapping slows the ticks, so a stall means no traps at all */
};

/*
 * Misses outside the ticking sets move no clock, nor do hits in the last level, so the engine
 * watches the time. It calls emu_sampler_stalled() if the ticks have all but stopped while the
 * program ran, with the most walks that the program could have made meanwhile.
 */
struct emu_sampler_clock emu_sampler_clock(const struct emu *emu);
void emu_sampler_stalled(struct emu *emu, u64 most_walks);

#endif /* TLBTRAP_SAMPLER_H */
