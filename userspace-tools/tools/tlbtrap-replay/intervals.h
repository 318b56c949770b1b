/* SPDX-License-Identifier: GPL-2.0 */
/* The totals at regular times of the recorded run. */
#ifndef REPLAY_INTERVALS_H
#define REPLAY_INTERVALS_H

#include "processes.h"

struct intervals {
	u64 length_ns;	/* 0 if none were asked for */
	u64 due_ns;	/* an event from this time on belongs to a later interval */
	u32 count;
	u64 *values;	/* a row for each interval: the resets, then the totals */
};

/* @intervals needs intervals_free() even after a failure. */
int intervals_init(struct intervals *intervals, const struct emu_keys *keys, u64 length_ns,
		   struct tlbtrap_error *error);
void intervals_free(struct intervals *intervals);

/* Ends the intervals that are due. Call it before the event at @now_ns. */
void intervals_advance(struct intervals *intervals, struct processes *all, u64 now_ns);

/* Prints the intervals, and then a last interval with the final totals. */
void intervals_print(const struct intervals *intervals, const struct processes *all, u64 end_ns,
		     FILE *output);

#endif /* REPLAY_INTERVALS_H */
