// SPDX-License-Identifier: GPL-2.0
/*
 * Between bursts, a program whose misses move out of the ticking sets would run on unseen. So a
 * timer compares the ticks with their usual rate, and tells the sampler when they stall.
 */
#include "watching.h"

/* The timer's interval is 1/LOOKS_PER_RUN of the run so far, within the limits below. */
#define LOOKS_PER_RUN		2048
#define SHORTEST_INTERVAL_NS	(NSEC_PER_MSEC / 2)
#define LONGEST_INTERVAL_NS	(8 * NSEC_PER_MSEC)
#define IDLE_INTERVAL_NS	(256 * NSEC_PER_MSEC)
#define HISTORY_NS		NSEC_PER_SEC
/*
 * A stretch is judged once it should have had EXPECTED_TICKS ticks. It has stalled if it
 * had less than 1/TOLERANCE of the expected number.
 */
#define EXPECTED_TICKS		24
#define TOLERANCE		6
/* Each alarm costs a probe, which can take tens of milliseconds. */
#define LEAST_PATIENCE_NS	(16 * NSEC_PER_MSEC)
#define MOST_PATIENCE_NS	NSEC_PER_SEC
/*
 * The longest time to push a table down under TCG. That time is not counted as running,
 * because a gap starts with many push-downs and few ticks.
 */
#define PUSH_DOWN_NS		(50 * NSEC_PER_USEC)
/* No page walker is faster. */
#define LEAST_NS_PER_WALK	4

static void report_stall(struct work_struct *work)
{
	struct tlbtrap_process *process = container_of(work, typeof(*process), watchdog.work);
	u64 unseen_ns = ktime_get_ns() - READ_ONCE(process->watchdog.stalled_at_ns);

	scoped_guard(process, process)
		if (!process->asleep)
			emu_sampler_stalled(process->emu, unseen_ns / LEAST_NS_PER_WALK);
	process_pay_flush(process);
}

static void raise_alarm(struct watchdog *dog)
{
	bool is_soon = dog->ran_ns < dog->next_alarm_ns + 2 * dog->patience_ns;

	dog->patience_ns = clamp_t(u64, is_soon ? 2 * dog->patience_ns : dog->patience_ns / 2,
				   LEAST_PATIENCE_NS, MOST_PATIENCE_NS);
	dog->next_alarm_ns = dog->ran_ns + dog->patience_ns;
	WRITE_ONCE(dog->stalled_at_ns, ktime_get_ns() - dog->unjudged_ns);
	dog->unjudged_ns = 0;
	queue_work(system_highpri_wq, &dog->work);
}

static void judge(struct watchdog *dog, bool may_stall, u32 weight)
{
	struct watchdog_span *history = &dog->history, *recent = &dog->recent;
	u64 expected = mul_u64_u64_div_u64(history->ticks, recent->ns, history->ns + recent->ns);

	if (may_stall && history->ticks && expected < EXPECTED_TICKS * weight &&
	    recent->ticks < EXPECTED_TICKS * weight && recent->ns < history->ns)
		return;
	if (!may_stall || recent->ticks * TOLERANCE >= expected) {
		/* A stall may have begun within a stretch that kept up on the whole. */
		dog->unjudged_ns = recent->ns;
	} else if (dog->ran_ns >= dog->next_alarm_ns) {
		raise_alarm(dog);
	} else {
		/*
		 * Keep the history, so that a lasting stall still looks like a stall at the
		 * next alarm.
		 */
		*recent = (struct watchdog_span) {};
		return;
	}

	history->ns += recent->ns;
	history->ticks += recent->ticks;
	if (history->ns > HISTORY_NS)
		*history = (struct watchdog_span) { history->ns / 2, history->ticks / 2 };
	*recent = (struct watchdog_span) {};
}

/* Reads the sampler without the lock. A stale value only costs a probe, or delays one. */
static enum hrtimer_restart look(struct hrtimer *timer)
{
	struct tlbtrap_process *process = container_of(timer, typeof(*process), watchdog.timer);
	struct watchdog *dog = &process->watchdog;
	struct emu_sampler_clock clock = emu_sampler_clock(process->emu);
	bool may_stall = clock.in_gap || (clock.in_warm_up && clock.traps == dog->last_traps);
	u64 gained = clock.ticks - min(clock.ticks, dog->last_ticks);
	u64 late_ns = max(ktime_get() - hrtimer_get_expires(timer), 0LL);

	dog->last_ticks = clock.ticks;
	dog->last_traps = clock.traps;
	if (READ_ONCE(process->counting) && (gained || tlbtrap_is_running(process->mm))) {
		/*
		 * After an idle interval, it is unknown how long the process ran, so cap
		 * the time.
		 */
		u64 ran_ns = min_t(u64, dog->interval_ns, LONGEST_INTERVAL_NS);
		u64 pushing_ns = atomic_xchg(&dog->push_downs, 0) * (u64)PUSH_DOWN_NS;

		dog->ran_ns += ran_ns;
		dog->unjudged_ns += dog->interval_ns + late_ns;
		dog->recent.ns += ran_ns - min(pushing_ns, ran_ns - 1);
		dog->recent.ticks += gained;
		judge(dog, may_stall, clock.weight);
		/*
		 * Where virtual CPUs take turns, each look ends this CPU's turn. So make
		 * the interval at least as long as this look was late, or the other CPUs
		 * would starve this CPU.
		 */
		dog->interval_ns = clamp_t(u64, max(dog->ran_ns / LOOKS_PER_RUN, late_ns),
					   SHORTEST_INTERVAL_NS, LONGEST_INTERVAL_NS);
	} else {
		dog->interval_ns = min_t(u64, dog->interval_ns + dog->interval_ns / 4, IDLE_INTERVAL_NS);
	}
	hrtimer_forward_now(timer, dog->interval_ns);
	return HRTIMER_RESTART;
}

void watchdog_start(struct tlbtrap_process *process)
{
	struct watchdog *dog = &process->watchdog;

	INIT_WORK(&dog->work, report_stall);
	hrtimer_init(&dog->timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL);
	dog->timer.function = look;
	dog->interval_ns = LONGEST_INTERVAL_NS;
	hrtimer_start(&dog->timer, dog->interval_ns, HRTIMER_MODE_REL);
}

void watchdog_stop(struct tlbtrap_process *process)
{
	hrtimer_cancel(&process->watchdog.timer);
	cancel_work_sync(&process->watchdog.work);
}
