/* SPDX-License-Identifier: GPL-2.0 */
/* Samples an exact trace as the module would have sampled the run, to show sampling's accuracy. */
#ifndef REPLAY_BURSTS_H
#define REPLAY_BURSTS_H

#include "sampling/sampler.h"

/* The sampling state of one process. */
struct bursts {
	struct emu *emu;
	u64 traps;	/* the traps that the module would have taken */
	u64 passed;	/* the misses since the last trap */
	u64 usual;	/* a running mean of @passed, times 16 */
	struct emu_thread *thread;	/* the thread of the last miss */
	void *unpoisoned;	/* a tree of the pages that have trapped in this epoch */
};

void bursts_start(struct bursts *bursts, struct emu *emu, u64 ordinal);
void bursts_end(struct bursts *bursts);
void bursts_miss(struct bursts *bursts, struct emu_thread *thread, const struct emu_miss *miss);

#endif /* REPLAY_BURSTS_H */
