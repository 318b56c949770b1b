// SPDX-License-Identifier: GPL-2.0
/*
 * The thread that moves the boundaries. It runs at each interval, when a region reaches its
 * low watermark, when an allocation has found nothing to reclaim, and when the administrator asks.
 */
#include <linux/delay.h>
#include <linux/freezer.h>
#include <linux/kthread.h>

#include "contiguitas.h"

#define CREATE_TRACE_POINTS
#include "trace.h"

/* The least pause between rounds that nobody waits for. */
#define LEAST_PAUSE_MS		10
/* The pause doubles after each failure to gain a block, up to 2^MAX_BACKOFF intervals. */
#define MAX_BACKOFF		4
/* After this many failures, the block at the boundary is passed over. */
#define PATIENCE		3
/* After a failed round, allocations do not wait for this many times the round's length. */
#define STUCK_FACTOR		8

static struct task_struct *resizer;
static DECLARE_WAIT_QUEUE_HEAD(work_queue);
static DECLARE_WAIT_QUEUE_HEAD(waiters);
static bool is_woken;
static bool is_late;	/* a wait for the current round has timed out */
static unsigned long rounds_begun, rounds_done;
/* Calls of resizer_run_round(), and how many of those have had their round. */
static atomic_long_t requests;
static long requests_served;

bool contiguitas_is_resizer(void)
{
	return current == READ_ONCE(resizer);
}

/* May be called from any context that may wake kswapd. */
void contiguitas_wake(void)
{
	if (contiguitas_enabled && !READ_ONCE(is_woken)) {
		WRITE_ONCE(is_woken, true);
		wake_up(&work_queue);
	}
}

bool resizer_is_late(void)
{
	return READ_ONCE(is_late);
}

/* Asks for one more block. @timeout is in jiffies. */
enum wait_result resizer_wait(int nid, enum contiguitas_side side, long timeout)
{
	struct contiguitas_region *region = region_of(nid, side), *stall;
	unsigned long round, stuck_until = READ_ONCE(region->stuck_until);
	long gained = region_stat(region, GAINED_BLOCKS), left;

	if (!READ_ONCE(resizer) || !tunable(resize) || time_before(jiffies, stuck_until))
		return NO_GROWTH;

	WRITE_ONCE(region->starving, true);
	/* Pairs with the barrier in run(): a round that begins after our read sees the flag. */
	smp_mb();
	round = READ_ONCE(rounds_begun);
	atomic_long_inc(&region->stats[WAITS]);
	stall = contiguitas_stall(nid, side == MOVABLE);
	contiguitas_wake();
	left = wait_event_killable_timeout(waiters, READ_ONCE(rounds_done) > round ||
					   region_stat(region, GAINED_BLOCKS) != gained, timeout);
	contiguitas_unstall(stall);

	if (region_stat(region, GAINED_BLOCKS) != gained)
		return HAS_GROWN;
	if (!left) {
		WRITE_ONCE(is_late, true);
		/*
		 * Stop the waits, or a task that blocks the resizer would wait this long
		 * for each page.
		 */
		if (timeout == CONTIGUITAS_LONG_WAIT)
			WRITE_ONCE(region->stuck_until, jiffies + timeout);
		return STILL_TRYING;
	}
	atomic_long_inc(&region->stats[WAITS_IN_VAIN]);
	return NO_GROWTH;
}

/* Ends the interval now, and waits for its round, which resizes even if resizing is turned off. */
int resizer_run_round(void)
{
	long request;

	if (!READ_ONCE(resizer))
		return -ENODEV;
	/* A full barrier, which pairs with the barrier in run(). */
	request = atomic_long_inc_return(&requests);
	contiguitas_wake();
	return wait_event_killable(waiters, READ_ONCE(requests_served) >= request);
}

/* Algorithm 1 of the Contiguitas paper. Returns its factor F, negated for a shrink. */
static long resize_factor(const unsigned int pressure[NR_SIDES])
{
	unsigned long threshold[] = { tunable(threshold[UNMOVABLE]), tunable(threshold[MOVABLE]) };
	unsigned long unmovable = pressure[UNMOVABLE], movable = pressure[MOVABLE];

	if (unmovable >= threshold[UNMOVABLE] && movable < threshold[MOVABLE])
		return unmovable * tunable(expand[UNMOVABLE]) / threshold[UNMOVABLE] +
		       threshold[MOVABLE] * tunable(expand[MOVABLE]) / max(movable, PRESSURE_PERCENT);
	return -(movable * tunable(shrink[UNMOVABLE]) / threshold[MOVABLE] +
		 threshold[UNMOVABLE] * tunable(shrink[MOVABLE]) / max(unmovable, PRESSURE_PERCENT));
}

/* What the unmovable region keeps spare, since an atomic allocation cannot wait. */
static unsigned long headroom(const struct region_size *size)
{
	return size->present * tunable(headroom) / 100;
}

/* The blocks that the unmovable region could give back, and not need again at once. */
static unsigned long excess_blocks(const struct region_size *size)
{
	return (size->spare - min(size->spare, 2 * headroom(size))) / block_pages();
}

static bool lacks_headroom(int nid, const struct region_size *size)
{
	unsigned long caches = node_page_state_pages(NODE_DATA(nid), NR_SLAB_RECLAIMABLE_B);

	/* Count half of the caches, as MemAvailable does, because not all can be reclaimed. */
	return size->spare + caches / 2 < headroom(size);
}

/* Returns the blocks by which the unmovable region is to change. */
static long plan(int nid, const bool starving[NR_SIDES], bool on_time)
{
	unsigned int pressure[] = { pressure_now(nid, UNMOVABLE), pressure_now(nid, MOVABLE) };
	bool movable_is_short = starving[MOVABLE] || pressure[MOVABLE] >= tunable(threshold[MOVABLE]);
	struct contiguitas_node *node = &contiguitas_nodes[nid];
	struct region_size size = region_size(nid, UNMOVABLE);
	long factor = resize_factor(pressure), most = tunable(max_step), blocks = 0;
	unsigned long change = size.present * abs(factor) / FACTOR_ONE;

	if (factor > 0) {
		blocks = DIV_ROUND_UP(change, block_pages());
	} else if (starving[UNMOVABLE] || (lacks_headroom(nid, &size) && !movable_is_short)) {
		blocks = 1;
	} else if (movable_is_short || (on_time && system_state == SYSTEM_RUNNING)) {
		change += node->shrink_credit;
		node->shrink_credit = excess_blocks(&size) ? change % block_pages() : 0;
		blocks = -min(max(change / block_pages(), starving[MOVABLE] ? 1UL : 0UL),
			      excess_blocks(&size));
	}
	blocks = clamp(blocks, -most, most);
	if (blocks || on_time)
		trace_contiguitas_plan(nid, pressure, size.present, size.spare, factor, blocks);
	return blocks;
}

static void note_gain(int nid, enum contiguitas_side side)
{
	struct contiguitas_region *region = region_of(nid, side);

	/* Both regions now face a different block, so forget their failures. */
	region_of(nid, !side)->failures = 0;
	region->failures = 0;
	region->next_try = jiffies;
	pressure_forget(region);
	WRITE_ONCE(region->stuck_until, jiffies);
	WRITE_ONCE(region->spills_until, jiffies);
	WRITE_ONCE(region->starving, false);
	WRITE_ONCE(is_late, false);
	atomic_long_inc(&region->stats[GAINED_BLOCKS]);
	wake_up_all(&waiters);
}

/* The caches of files take long to refill, so drop them only for a large gain, and seldom. */
static bool may_drop_slab(int nid, bool is_needed)
{
	unsigned int failures = region_of(nid, MOVABLE)->failures;
	struct region_size size = region_size(nid, UNMOVABLE);

	return (is_needed || size.free > size.present / 2) && failures && failures < PATIENCE;
}

static bool gain_one(int nid, enum contiguitas_side side, bool is_needed)
{
	struct contiguitas_region *region = region_of(nid, side);
	bool anywhere = is_needed || region->failures >= PATIENCE;

	if (!is_needed && time_before(jiffies, region->next_try))
		return false;
	if (side == UNMOVABLE ? grow_unmovable(nid, anywhere) :
				grow_movable(nid, anywhere, may_drop_slab(nid, is_needed))) {
		note_gain(nid, side);
		return true;
	}
	region->next_try = jiffies + (msecs_to_jiffies(tunable(interval_ms)) <<
				      min(region->failures++, MAX_BACKOFF));
	return false;
}

static void resize(int nid, bool on_time)
{
	unsigned long start = jiffies;
	enum contiguitas_side gainer;
	bool starving[NR_SIDES];
	long blocks;

	for (int side = 0; side < NR_SIDES; side++)
		starving[side] = xchg(&region_of(nid, side)->starving, false);
	blocks = plan(nid, starving, on_time);
	gainer = blocks > 0 ? UNMOVABLE : MOVABLE;

	for (blocks = abs(blocks); blocks && gain_one(nid, gainer, starving[gainer]); blocks--) {
		starving[gainer] = false;
		/* Stop if the other region needs its blocks again. */
		if (READ_ONCE(region_of(nid, !gainer)->starving))
			break;
	}

	for (int side = 0; side < NR_SIDES; side++) {
		if (starving[side])
			WRITE_ONCE(region_of(nid, side)->stuck_until,
				   jiffies + HZ / 10 + STUCK_FACTOR * (jiffies - start));
	}
}

static void set_fence(int nid)
{
	struct region_size size = region_size(nid, UNMOVABLE);
	unsigned long excess = excess_blocks(&size) * block_pages();
	unsigned long boundary = movable_zone_of(nid)->zone_start_pfn;
	unsigned long fence = max(boundary - min(boundary, excess), contiguitas_nodes[nid].floor_pfn);

	WRITE_ONCE(contiguitas_fences[nid], pfn_to_page(fence));
}

static void end_backoff(int nid)
{
	for (int side = 0; side < NR_SIDES; side++)
		region_of(nid, side)->next_try = jiffies;
}

static int run(void *unused)
{
	unsigned long period_end = jiffies;
	int nid;

	set_freezable();
	for (;;) {
		bool is_requested, on_time;
		long request;

		WRITE_ONCE(is_woken, false);
		WRITE_ONCE(rounds_begun, rounds_begun + 1);
		/* Pairs with the barriers in resizer_wait() and resizer_run_round(). */
		smp_mb();
		request = atomic_long_read(&requests);
		is_requested = request != requests_served;
		on_time = is_requested || time_after_eq(jiffies, period_end);
		for_each_split_node(nid) {
			if (on_time)
				pressure_end_period(nid);
			if (is_requested)
				end_backoff(nid);
			if (is_requested || tunable(resize))
				resize(nid, on_time);
			set_fence(nid);
		}
		WRITE_ONCE(is_late, false);
		WRITE_ONCE(rounds_done, rounds_begun);
		WRITE_ONCE(requests_served, request);
		wake_up_all(&waiters);

		if (on_time)
			period_end = jiffies + msecs_to_jiffies(tunable(interval_ms));
		if (!wq_has_sleeper(&waiters))
			msleep(LEAST_PAUSE_MS);
		wait_event_freezable_timeout(work_queue, READ_ONCE(is_woken),
					     max((long)(period_end - jiffies), 0L));
		cond_resched();
	}
	return 0;
}

/* The memory blocks' devices exist by now, and the drivers have yet to allocate. */
static int __init start_resizer(void)
{
	struct task_struct *task;
	int nid;

	if (!contiguitas_enabled)
		return 0;
	for_each_split_node(nid) {
		for (int side = 0; side < NR_SIDES; side++)
			region_of(nid, side)->stuck_until = jiffies;
		end_backoff(nid);
	}
	task = kthread_create(run, NULL, "kcontiguitasd");
	if (IS_ERR(task))
		return PTR_ERR(task);
	WRITE_ONCE(resizer, task);
	wake_up_process(task);
	return 0;
}
subsys_initcall_sync(start_resizer);
