/* SPDX-License-Identifier: GPL-2.0 */
/* What the sampler keeps for a process, and for each TLB of it. Private to the emulator. */
#ifndef TLBTRAP_SAMPLER_STATE_H
#define TLBTRAP_SAMPLER_STATE_H

#include "sample_config.h"
#include "sampler.h"
#include "ticking_sets.h"

/* How far a TLB has come in a burst. */
enum emu_warmth {
	EMU_COLD,	/* every set is trapped, and the misses warm the FIFO, the L2 and the models */
	EMU_WIDE,	/* as EMU_COLD, but the FIFO is warm */
	EMU_ORDERING,	/* a page's first use in each epoch traps, and puts the L2 in order */
	EMU_PRECISE,	/* every L1 miss traps, which completes the L2's order */
	EMU_WARM,
};

struct emu_sampler_thread {
	struct emu_tlb fifo;	/* the last level, as the fast engine has it */
	u64 burst;		/* the burst that the fields below describe */
	enum emu_warmth warmth;
	u64 misses;		/* of the FIFO, at this warmth */
	u64 traps;
	u64 epoch_misses;	/* of the FIFO, in this epoch */
};

enum emu_sampler_stage {
	EMU_IN_GAP,
	EMU_IN_PROBE,		/* a gap in which all sets are watched, as the ticks have stalled */
	EMU_IN_WARM_UP,
	EMU_IN_LEAD_IN,		/* the sets are drawn; calibration starts at a random tick */
	EMU_IN_CALIBRATION,	/* finds the FIFO's misses for each tick */
	EMU_IN_UNIT,		/* finds all the counters for each miss of the FIFO */
};

/* A stretch in which every miss of the FIFO was seen. */
struct emu_stretch {
	u64 ticks;
	u64 misses;
	u64 data_misses;
};

/* Ticks are weighted unless a comment says otherwise. */
struct emu_sampler {
	struct emu_sampler_engine engine;
	struct emu_ticking_sets sets;
	enum emu_sampler_stage stage;
	u8 phase;		/* the phase last announced to the emulator */
	bool wide[EMU_NR_PAGE_SIZES];	/* this size has no ticking sets; every miss ticks */
	bool stayed_wide;	/* every set ticked in the last gap */

	/* What the present trap did. */
	bool missed;
	bool evicted;
	bool is_data;
	u32 tick;

	u64 seed;
	u64 random_state;
	u64 draws;
	u64 burst;		/* the number of the current burst */
	u64 ticks;		/* since the start */
	u64 traps;
	u64 ticks_outside;	/* since the last unit */
	/* What is left of this stage. @ticks_left is unweighted in a lead-in. */
	u64 ticks_left;
	u64 misses_left;
	u64 traps_left;

	struct emu_stretch calibration;
	struct emu_stretch unit;
	u64 unit_traps;
	u64 unit_walks;
	u64 ordering_misses;	/* FIFO misses for the next EMU_ORDERING and EMU_PRECISE */
	u64 precise_traps;	/* the mean traps of EMU_PRECISE plus a unit */
	u64 traps_per_miss;	/* in the last unit */
	u64 weight;		/* of the unit's walks */
	u64 weighty_misses;	/* the misses that are yet to come at @weight */
	/* Since the last mark that closed a unit, which may be several bursts ago. */
	u64 open_misses;
	u64 open_walks;
	u64 open_ticks;		/* the ticks that @open_misses stand for */
	u64 open_burst;		/* the number of the burst at that mark */
	u64 last_ratio;		/* open_walks / open_ticks, scaled by RATIO_ONE */
	u64 noise;		/* the units' variance over chance's, scaled by RATIO_ONE */

	/* Of a probe. */
	u64 probe_misses;
	u64 probe_ticks;
	u64 most_unseen;

	/* Constant. */
	u64 period_share;	/* a period's share of the ticks so far, as an EMU_DECIMAL */
	u64 calibration_ticks;	/* unweighted */
	u64 wide_walks;
	u64 precise_walks;
	struct emu_tlb_config fifo_config;
	u64 fifo_counters[EMU_NR_TLB_COUNTERS];	/* never read */
};

/*
 * These return 0 or -ENOMEM. emu_sampler_init() needs the shared thread's models to exist,
 * and calls emu_sampler_init_thread() for that thread.
 */
int emu_sampler_init(struct emu *emu, struct emu_pool *pool);
int emu_sampler_init_thread(struct emu_thread *thread, struct emu_pool *pool);

#endif /* TLBTRAP_SAMPLER_STATE_H */
