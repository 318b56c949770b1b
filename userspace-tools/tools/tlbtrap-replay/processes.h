/* SPDX-License-Identifier: GPL-2.0 */
/* The emulators of a recorded run, which get the same calls as the live emulators got. */
#ifndef REPLAY_PROCESSES_H
#define REPLAY_PROCESSES_H

#include "reading.h"
#include "trace/trace.h"

/* The module's limits. A trace that exceeds either of the last two is damaged. */
#define MAX_LISTED		4096
#define MAX_PROFILE_BYTES	(16U << 20)
#define MAX_ALIVE		4096
#define MAX_PRIVATE_THREADS	1024

/* What is kept of a process that the processes view lists. */
struct listing {
	u32 pid;
	u64 *values;	/* NULL until the process ends */
	char *profile;	/* NULL after a reset, or if there was no room for it */
};

struct process;

/* Starts zeroed, except for the first four fields. */
struct processes {
	const struct emu_config *config;
	const struct emu_keys *keys;
	const struct outputs *outputs;
	bool draws_bursts;	/* the trace is exact, and is to be sampled here */
	u64 burst_traps;	/* the traps that such sampling would have taken */
	u64 nr_started;
	void *alive;		/* a tsearch() tree of struct process */
	struct process *last;	/* the last event's process, unless it has ended */
	u32 nr_alive;
	u64 *ended;		/* the sum over the processes that have ended */
	u64 resets;
	u64 walks;		/* of all processes, counted or not */
	size_t profile_bytes;
	u32 nr_listed;
	struct listing listed[MAX_LISTED];
};

int processes_apply(struct processes *all, const struct emu_event *event,
		    struct tlbtrap_error *error);

/* Sets @values to the totals at a time no earlier than the last event. */
void processes_read(struct processes *all, u64 now_ns, u64 *values);

void processes_free(struct processes *all);

#endif /* REPLAY_PROCESSES_H */
