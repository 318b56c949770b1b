/* SPDX-License-Identifier: GPL-2.0 */
/* Samples an exact trace as the module would have sampled its run, to show how good that is. */
#ifndef REPLAY_BURSTS_H
#define REPLAY_BURSTS_H

#include "sampling/sampler.h"

/* For one process. */
struct bursts {
	struct emu *emu;
	u64 traps;	/* that the module would have taken */
	u64 passed;	/* misses since the last of those */
	u64 usual;	/* how many that is, times 16 */
	struct emu_thread *thread;	/* of the last miss */
	void *unpoisoned;	/* a tree of the pages that have trapped in this epoch */
};

void bursts_start(struct bursts *bursts, struct emu *emu, u64 ordinal);
void bursts_end(struct bursts *bursts);
void bursts_miss(struct bursts *bursts, struct emu_thread *thread, const struct emu_miss *miss);

#endif /* REPLAY_BURSTS_H */
