/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TLBTRAP_WATCHDOG_H
#define TLBTRAP_WATCHDOG_H

#include <linux/hrtimer.h>
#include <linux/workqueue.h>

/* Once the watchdog has started, only its timer changes these fields, except for @push_downs. */
struct watchdog {
	struct hrtimer timer;
	struct work_struct work;
	u64 interval_ns;
	u64 last_ticks;
	u64 last_traps;
	atomic_t push_downs;	/* since the last look; traps add to it */
	u64 ran_ns;		/* the process's total running time */
	/* The usual rate: a history that fades, and the stretch that is being judged. */
	struct watchdog_span {
		u64 ns;
		u64 ticks;
	} history, recent;
	u64 unjudged_ns;	/* time since the ticks were last seen to keep up */
	u64 patience_ns;	/* the least time from one alarm to the next */
	u64 next_alarm_ns;	/* on the clock of @ran_ns */
	u64 stalled_at_ns;	/* monotonic time, for report_stall() */
};

struct tlbtrap_process;

/* The watchdog runs while a sampled process is armed. Both functions need process->life. */
void watchdog_start(struct tlbtrap_process *process);
void watchdog_stop(struct tlbtrap_process *process);

#endif /* TLBTRAP_WATCHDOG_H */
