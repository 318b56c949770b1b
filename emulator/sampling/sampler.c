// SPDX-License-Identifier: GPL-2.0
/*
 * The schedule of a sampled run: gap, warm-up, lead-in, calibration, unit, and the next gap.
 * A unit (a sampling unit, in the terms of SMARTS) is the part of a burst that is counted.
 *
 * Everything is timed by ticks and traps, so the same seed gives the same schedule. A
 * calibration is a fixed number of ticks from a tick chosen at random, which makes its
 * misses for each tick a fair sample. It takes a trap for each miss of the last level,
 * whereas a unit takes one for each L1 miss.
 */
#include "instance.h"
#include "random.h"

/* A run is counted exactly for at least this many traps, which take about a second under TCG. */
#define EXACT_TRAPS		250000
/* A shorter calibration or unit would not repay its warm-up. Both are in misses. */
#define LEAST_CALIBRATION	1024
#define LEAST_UNIT		384
/* A calibration has at most this many times its usual ticks. */
#define LONGEST_CALIBRATION	6
/* A calibration or a unit is cut short at this many times the traps that it should take. */
#define SLACK			4
/* EMU_ORDERING and EMU_PRECISE each end after at most this many traps for each entry of the L2. */
#define LONGEST_WARM_UP		40
/* With fewer traps than this for each miss of the FIFO, epochs would save no traps. */
#define LEAST_TRAPS_FOR_EPOCHS	3
/* An epoch lasts for (the L2's entries / this number) misses of the FIFO. */
#define ENTRIES_PER_EPOCH_MISS	12
/* The same divisor for the precise stage, which refines the rough order that the epochs give. */
#define ENTRIES_PER_LAST_MISS	4
/* plan_burst() assumes at most this many misses of the FIFO for each walk. */
#define MOST_MISSES_PER_WALK	4
/* Where walks are rare, periods grow as if there were one tick for this many traps. */
#define MOST_TRAPS_PER_TICK	16
/* A unit with fewer misses is left open, and goes on in the next burst. */
#define LEAST_MISSES		16
/*
 * A probe lasts for the misses that PROBE_TICKS ticks stand for. It passes if the ticks
 * account for at least 1/PROBE_TOLERANCE of those misses.
 */
#define PROBE_TICKS		24
#define PROBE_TOLERANCE		6
/* Periods shrink by up to this factor if units differ more than chance would make them. */
#define MOST_NOISE		3
#define RATIO_ONE		1024

static u64 at_least(u64 value, u64 least)
{
	return value > least ? value : least;
}

static u64 at_most(u64 value, u64 most)
{
	return value < most ? value : most;
}

/* Keeps a mean of about the last eight values. */
static void average_in(u64 *mean, u64 value)
{
	*mean = (7 * *mean + value) / 8;
}

static void mark(struct emu *emu, enum emu_mark_kind kind, u64 value)
{
	struct emu_sampler_engine *engine = &emu->sampler->engine;
	struct emu_mark made = { kind, value };

	emu_mark(emu, &made);
	engine->marked(engine->context, &made);
}

static void repoison(struct emu_sampler *sampler, bool rewatch)
{
	sampler->engine.repoison(sampler->engine.context, rewatch);
}

static u32 weight_of(const struct emu_sampler *sampler, u64 va, u32 page_shift)
{
	if (sampler->wide[emu_level_of(page_shift)])
		return 1;
	return sampler->sets.weights[emu_set_of(va >> page_shift, sampler->sets.count)];
}

bool emu_sampler_watches(const struct emu *emu, u64 va, u32 page_shift)
{
	return emu->sampler->stage != EMU_IN_GAP || weight_of(emu->sampler, va, page_shift);
}

/* Periods grow with the run, so that its error stays the same however long it turns out to be. */
static u64 period_of(const struct emu_sampler *sampler)
{
	/* The noise is only an estimate, so discount it by a fifth. */
	u64 noise = at_most(at_least(sampler->noise * 4 / 5, RATIO_ONE), MOST_NOISE * RATIO_ONE);

	return emu_mul_div(at_least(sampler->ticks, sampler->traps / MOST_TRAPS_PER_TICK),
			   sampler->period_share * RATIO_ONE / noise, EMU_DECIMAL_ONE);
}

/* The total traps of a gap and a calibration are fewest when the two take equally many. */
static u64 calibration_misses(const struct emu_sampler *sampler)
{
	return at_least(emu_sqrt(period_of(sampler) * sampler->calibration_ticks), LEAST_CALIBRATION);
}

/*
 * The profile, and a model that counts in its state, need each walk's weight at once. So the ticks
 * before a unit are shared among the misses that it should have. Any further misses weigh 1.
 */
static void weigh_unit(struct emu_sampler *sampler)
{
	u64 misses = at_least(sampler->traps_left / sampler->traps_per_miss, LEAST_MISSES), ticks;

	sampler->weighty_misses = at_most(sampler->misses_left, misses);
	ticks = at_least(emu_mul_div(sampler->weighty_misses, sampler->calibration.ticks + 1,
				     sampler->calibration.misses + 1), 1);
	sampler->weight = 1 + (sampler->ticks_outside + ticks / 2) / ticks;
	sampler->ticks_outside = 0;
}

static void open_unit(struct emu_sampler *sampler)
{
	u64 dearness = at_most(sampler->traps_per_miss, MOST_TRAPS_PER_TICK);
	u64 traps = at_least(calibration_misses(sampler) / 2, LEAST_UNIT * dearness);

	sampler->stage = EMU_IN_UNIT;
	sampler->misses_left = traps / dearness;
	sampler->traps_left = SLACK * traps;
	sampler->unit = (struct emu_stretch){ 0 };
	sampler->unit_traps = 0;
	sampler->unit_walks = 0;
	weigh_unit(sampler);
}

/* How many misses of the FIFO the precise stage lasts for, when it follows epochs. */
static u64 last_misses(const struct emu_sampler *sampler)
{
	return sampler->precise_walks / ENTRIES_PER_LAST_MISS;
}

/*
 * The calibration's length in weighted ticks. It grows where the precise part of a burst is
 * expensive, because a longer calibration then adds little to the cost.
 */
static u64 calibration_length(const struct emu_sampler *sampler)
{
	u64 usual = sampler->calibration_ticks * sampler->sets.spacing;
	u64 affordable = at_most(sampler->precise_traps / 3, period_of(sampler) / 2);

	return at_least(at_most(affordable, LONGEST_CALIBRATION * usual), usual);
}

static void draw_sets(struct emu_sampler *sampler)
{
	u64 misses = calibration_misses(sampler);
	/* If a period has few misses, trapping them all costs less than warming up and calibrating. */
	bool pays = period_of(sampler) > sampler->wide_walks + 2 * misses;
	bool was_wide = sampler->sets.spacing == 1;

	/*
	 * Reseed for each draw. A stray miss changes how many random numbers a draw takes,
	 * and must not change the later draws.
	 */
	sampler->random_state = emu_mix(sampler->seed + ++sampler->draws);
	emu_ticking_sets_draw(&sampler->sets, pays ? misses / sampler->calibration_ticks : 1,
			      &sampler->random_state);
	if (!was_wide || sampler->sets.spacing > 1)
		sampler->calibration = (struct emu_stretch){ 0 };
	if (sampler->sets.spacing == 1) {
		open_unit(sampler);
		return;
	}
	/*
	 * Skip a random number of ticks, because ticks come in clusters and the first tick
	 * after a given time tends to start a cluster.
	 */
	sampler->stage = EMU_IN_LEAD_IN;
	sampler->ticks_left = 1 + emu_random_below(&sampler->random_state,
						   sampler->calibration_ticks / 4);
	sampler->misses_left = SLACK * calibration_length(sampler);
}

static bool is_unwatched(void *sampler, u64 tag)
{
	return !weight_of(sampler, emu_page_of(tag).va, emu_page_of(tag).shift);
}

/* Drops all but the ticking sets from the FIFOs, so that what a probe has seen leaves no trace. */
static void narrow(struct emu *emu)
{
	struct emu_thread *thread = &emu->shared;

	do {
		emu_assoc_sweep(thread->sampler->fifo.routes[0].data, is_unwatched, emu->sampler);
		thread = thread->next;
	} while (thread != &emu->shared);
}

static void announce(struct emu *emu, enum emu_mark_kind phase)
{
	emu->sampler->phase = phase;
	mark(emu, phase, phase == EMU_MARK_COUNTING ? emu->sampler->weight : 0);
}

static void enter_gap(struct emu *emu)
{
	emu->sampler->stage = EMU_IN_GAP;
	repoison(emu->sampler, true);
	narrow(emu);
	if (emu->sampler->phase != EMU_MARK_GAP)
		announce(emu, EMU_MARK_GAP);
}

static void begin_burst(struct emu *emu)
{
	struct emu_sampler *sampler = emu->sampler;

	sampler->stage = EMU_IN_WARM_UP;
	sampler->burst++;
	sampler->stayed_wide = sampler->sets.spacing == 1;
	if (!sampler->stayed_wide)
		emu_ticking_sets_forget_misses(&sampler->sets);
	repoison(sampler, true);
	narrow(emu);
}

static void go_on_counting(struct emu *emu)
{
	open_unit(emu->sampler);
	announce(emu, EMU_MARK_COUNTING);
}

static void empty_unit(struct emu_sampler *sampler)
{
	sampler->open_misses = 0;
	sampler->open_walks = 0;
	sampler->open_ticks = 0;
	sampler->open_burst = sampler->burst;
}

/*
 * Measures how much the units differ, because clustered ticks carry less information than as many
 * independent ticks. Each value is capped, so that one change of phase counts little.
 */
static void note_noise(struct emu_sampler *sampler)
{
	u64 ratio = sampler->open_walks * RATIO_ONE / sampler->open_ticks;
	u64 last = sampler->last_ratio, step = ratio > last ? ratio - last : last - ratio;
	u64 relative = step * RATIO_ONE / at_least((ratio + last) / 2, RATIO_ONE / 2);
	u64 noise = relative * relative * sampler->calibration_ticks / (2 * RATIO_ONE);

	average_in(&sampler->noise, at_most(noise, 3 * MOST_NOISE * RATIO_ONE));
	sampler->last_ratio = ratio;
}

/*
 * Returns the ticks that a unit's misses stand for. The calibration is longer than the
 * unit, so its share of data misses is trusted, unless the two shares differ so much that
 * they must come from different phases of the program.
 */
static u64 ticks_for(const struct emu_stretch *unit, const struct emu_stretch *calibration)
{
	u64 own = unit->data_misses * calibration->misses;
	u64 usual = calibration->data_misses * unit->misses;

	if (calibration->misses < LEAST_MISSES)
		return unit->misses;
	if (own && own <= 2 * usual && usual <= 2 * own)
		return emu_mul_div(unit->data_misses, calibration->ticks, calibration->data_misses);
	return emu_mul_div(unit->misses, calibration->ticks, calibration->misses);
}

/*
 * Ordering the L2 takes about one walk for each entry. A warm-up that counted walks would tend to
 * end in phases with many, so it counts the misses of the FIFO that those walks usually take.
 * Both lengths are averaged over several units. A unit also stands for the next burst's ticks,
 * so a quiet unit could otherwise lengthen that burst and raise its own weight.
 */
static void plan_burst(struct emu_sampler *sampler)
{
	u64 entries = sampler->precise_walks;
	u64 misses = emu_mul_div(entries, sampler->unit.misses + 1, sampler->unit_walks + 1);

	misses = at_most(at_least(misses, entries), MOST_MISSES_PER_WALK * entries);
	average_in(&sampler->ordering_misses, misses);
	average_in(&sampler->precise_traps,
		   (last_misses(sampler) + LEAST_UNIT) * sampler->traps_per_miss);
}

/* Adds the unit to what the next closing mark will stand for. Returns its ticks. */
static u64 keep_unit(struct emu_sampler *sampler)
{
	u64 ticks = ticks_for(&sampler->unit, &sampler->calibration);

	sampler->open_misses += sampler->unit.misses;
	sampler->open_walks += sampler->unit_walks;
	sampler->open_ticks += ticks;
	/* If the unit had fewer misses than planned, the next unit gets the unused weight. */
	sampler->ticks_outside += (sampler->weight - 1) * sampler->weighty_misses;
	return ticks;
}

/*
 * A unit that follows no gap is the last unit only because it was quiet, so it is not a
 * fair sample. If it is still open, it must not become part of the next unit either.
 */
static void note_quiet_unit(struct emu *emu, bool follows_gap)
{
	if (!follows_gap) {
		mark(emu, EMU_MARK_CLOSE, 0);
		empty_unit(emu->sampler);
	}
	mark(emu, EMU_MARK_QUIET, !follows_gap);
}

static emu_out_of_line void end_unit(struct emu *emu, bool is_cut)
{
	struct emu_sampler *sampler = emu->sampler;
	bool follows_gap = sampler->open_burst != sampler->burst;
	u64 period = period_of(sampler), used = keep_unit(sampler);

	sampler->traps_per_miss = at_least(sampler->unit_traps / (sampler->unit.misses + 1), 1);
	plan_burst(sampler);
	if (sampler->open_misses >= LEAST_MISSES && sampler->open_ticks) {
		mark(emu, EMU_MARK_CLOSE, sampler->open_ticks);
		note_noise(sampler);
		empty_unit(sampler);
	}

	/* The jitter keeps the bursts out of step with a program's own periods. */
	period = period / 2 + emu_mul_div(period, emu_mix(~sampler->seed + sampler->burst) >> 32,
					  1ULL << 32);
	used += is_cut ? 0 : sampler->ordering_misses;
	if (sampler->sets.spacing > 1)
		used += sampler->wide_walks + sampler->calibration.ticks;
	else if (sampler->traps < EXACT_TRAPS || period <= used)
		period = 0;
	if (sampler->sets.spacing == 1)
		sampler->calibration = (struct emu_stretch){ 0 };
	if (!period) {
		go_on_counting(emu);
		return;
	}
	if (is_cut)
		note_quiet_unit(emu, follows_gap);
	sampler->ticks_left = period > used ? period - used : 1;
	enter_gap(emu);
}

/* Takes @amount from *@left, and returns whether nothing is left. */
static bool spend(u64 *left, u64 amount)
{
	*left -= at_most(amount, *left);
	return !*left;
}

static emu_out_of_line void judge_probe(struct emu *emu)
{
	struct emu_sampler *sampler = emu->sampler;

	if (sampler->probe_ticks * PROBE_TOLERANCE >= sampler->probe_misses) {
		enter_gap(emu);
		return;
	}
	mark(emu, EMU_MARK_BLIND, sampler->most_unseen);
	begin_burst(emu);
}

static void pass_gap(struct emu *emu)
{
	struct emu_sampler *sampler = emu->sampler;

	if (spend(&sampler->ticks_left, sampler->tick)) {
		begin_burst(emu);
	} else if (sampler->stage == EMU_IN_PROBE) {
		/*
		 * Count only misses that evict: filling the empty sets shows nothing about
		 * the program.
		 */
		sampler->probe_misses += sampler->evicted;
		sampler->probe_ticks += sampler->tick;
		if (sampler->probe_misses >= PROBE_TICKS * sampler->sets.spacing)
			judge_probe(emu);
	}
}

static void add_trap(struct emu_stretch *stretch, const struct emu_sampler *sampler)
{
	stretch->ticks += sampler->tick;
	stretch->misses += sampler->missed;
	stretch->data_misses += sampler->missed && sampler->is_data;
}

static void calibrate(struct emu_sampler *sampler)
{
	if (sampler->stage == EMU_IN_WARM_UP || spend(&sampler->misses_left, sampler->missed)) {
		/* If misses_left ran out, the sets see too little of the program: draw again. */
		draw_sets(sampler);
	} else if (sampler->stage == EMU_IN_CALIBRATION) {
		add_trap(&sampler->calibration, sampler);
		if (spend(&sampler->ticks_left, sampler->tick))
			open_unit(sampler);
	} else if (spend(&sampler->ticks_left, !!sampler->tick)) {
		sampler->stage = EMU_IN_CALIBRATION;
		sampler->ticks_left = calibration_length(sampler);
	}
}

static void count(struct emu *emu, enum emu_lookup lookup)
{
	struct emu_sampler *sampler = emu->sampler;

	add_trap(&sampler->unit, sampler);
	sampler->unit_traps++;
	sampler->unit_walks += lookup == EMU_WALK;
	spend(&sampler->weighty_misses, sampler->missed);
	if (spend(&sampler->misses_left, sampler->missed)) {
		end_unit(emu, false);
	} else if (spend(&sampler->traps_left, 1)) {
		end_unit(emu, true);
	} else if (!sampler->weighty_misses && sampler->weight > 1) {
		sampler->weight = 1;
		announce(emu, EMU_MARK_COUNTING);
	}
}

/* Returns whether this part of the warm-up is over. */
static bool warm(const struct emu_sampler *sampler, struct emu_sampler_thread *own, u64 misses)
{
	own->misses += sampler->missed;
	return own->misses >= misses || ++own->traps >= LONGEST_WARM_UP * sampler->precise_walks;
}

/*
 * The FIFO leaves the L2 with pages that an LRU would have dropped, and it takes walks to replace
 * them. To tell the idle pages from the busy ones, one trap for each page in an epoch is enough.
 */
static void order(struct emu_sampler *sampler, struct emu_sampler_thread *own)
{
	u64 misses = sampler->ordering_misses - last_misses(sampler);
	bool is_over = warm(sampler, own, misses);

	own->epoch_misses += sampler->missed;
	if (!is_over && own->epoch_misses <= sampler->precise_walks / ENTRIES_PER_EPOCH_MISS)
		return;
	own->epoch_misses = 0;
	/* Repoison first: emu_visit_resident() finds the unpoisoned pages by the old warmth. */
	repoison(sampler, false);
	if (is_over) {
		own->warmth = EMU_PRECISE;
		own->misses = misses;
		own->traps = 0;
	}
}

static void pass_burst(struct emu_thread *thread, enum emu_lookup lookup)
{
	struct emu_sampler *sampler = thread->emu->sampler;
	struct emu_sampler_thread *own = thread->sampler;

	if (own->warmth == EMU_COLD) {
		own->misses += sampler->missed;
		if (own->misses >= sampler->wide_walks)
			own->warmth = EMU_WIDE;
	} else if (sampler->stage != EMU_IN_UNIT) {
		calibrate(sampler);
	} else if (own->warmth == EMU_ORDERING) {
		order(sampler, own);
	} else if (own->warmth == EMU_PRECISE) {
		if (warm(sampler, own, sampler->ordering_misses))
			own->warmth = EMU_WARM;
	} else if (own->warmth == EMU_WARM) {
		count(thread->emu, lookup);
	}

	if (own->warmth == EMU_WIDE && sampler->stage == EMU_IN_UNIT) {
		own->warmth = sampler->traps_per_miss < LEAST_TRAPS_FOR_EPOCHS ? EMU_PRECISE :
										 EMU_ORDERING;
		own->misses = 0;
		own->epoch_misses = 0;
		repoison(sampler, false);
	}
}

void emu_sampler_leave(struct emu_thread *thread, enum emu_lookup lookup)
{
	struct emu_sampler *sampler = thread->emu->sampler;

	/* The schedule covers only the counted part of the run, so it pauses during a stop. */
	if (thread->emu->stopped)
		return;
	sampler->traps += sampler->tick || sampler->stage >= EMU_IN_WARM_UP;
	/* Where every set ticks, the whole period is a calibration. */
	if (sampler->sets.spacing == 1)
		add_trap(&sampler->calibration, sampler);
	if (sampler->stage < EMU_IN_WARM_UP)
		pass_gap(thread->emu);
	else
		pass_burst(thread, lookup);
}

/* With private TLBs each thread warms up by itself, so the phase is that of the running thread. */
static enum emu_mark_kind phase_for(struct emu_sampler *sampler, struct emu_sampler_thread *own)
{
	if (sampler->stage < EMU_IN_WARM_UP)
		return EMU_MARK_GAP;
	if (own->burst != sampler->burst) {
		own->burst = sampler->burst;
		own->warmth = sampler->stayed_wide ? EMU_WIDE : EMU_COLD;
		own->misses = 0;
		own->traps = 0;
	}
	if (own->warmth < EMU_ORDERING)
		return EMU_MARK_GAP;
	return own->warmth == EMU_WARM && sampler->stage == EMU_IN_UNIT ? EMU_MARK_COUNTING :
									  EMU_MARK_WARMING;
}

static void tick(struct emu *emu, u32 weight)
{
	struct emu_sampler *sampler = emu->sampler;

	sampler->tick = weight;
	sampler->ticks += weight;
	if (sampler->phase != EMU_MARK_COUNTING)
		sampler->ticks_outside += weight;
	mark(emu, EMU_MARK_TICK, weight);
}

enum emu_sample_use emu_sampler_enter(struct emu_thread *thread, const struct emu_miss *miss,
				      struct emu_page *evicted)
{
	struct emu *emu = thread->emu;
	struct emu_sampler *sampler = emu->sampler;
	enum emu_mark_kind phase = phase_for(sampler, thread->sampler);
	u32 weight = weight_of(sampler, miss->va, miss->page_shift);
	bool in_burst = sampler->stage >= EMU_IN_WARM_UP;
	struct emu_miss read;

	if (phase != sampler->phase)
		announce(emu, phase);

	/* Look up a fetch as a read, so that a page's set alone decides whether it ticks. */
	read.va = miss->va;
	read.page_shift = miss->page_shift;
	read.access = EMU_READ;
	sampler->missed = emu_tlb_access(&thread->sampler->fifo, &read, evicted) != EMU_RESIDENT;
	sampler->evicted = evicted->shift;
	sampler->is_data = emu_miss_is_data(miss);
	sampler->tick = 0;
	if (sampler->missed && !emu->stopped) {
		if (weight)
			tick(emu, weight);
		if ((in_burst || sampler->sets.spacing == 1) && sampler->evicted &&
		    !sampler->wide[emu_leaf_level(miss)])
			emu_ticking_sets_note_miss(&sampler->sets,
						   emu_set_of(miss->va >> miss->page_shift,
							      sampler->sets.count));
	}

	if (phase != EMU_MARK_GAP)
		return thread->sampler->warmth == EMU_ORDERING ? EMU_USE_ORDER : EMU_USE_ACCESS;
	/*
	 * The models see ticks too, so that a segment finds the largest range even if no
	 * burst does.
	 */
	return sampler->missed && (in_burst || weight) ? EMU_USE_WARM : EMU_USE_NONE;
}

bool emu_sampler_missed(const struct emu *emu)
{
	return emu->sampler->missed;
}

/* Starts counting in every thread at once, with no warm-up of its TLB. */
static void count_at_once(struct emu *emu)
{
	struct emu_sampler *sampler = emu->sampler;
	struct emu_thread *thread = &emu->shared;

	do {
		thread->sampler->burst = sampler->burst;
		thread->sampler->warmth = EMU_WARM;
		thread = thread->next;
	} while (thread != &emu->shared);
	sampler->ticks = 0;
	sampler->traps = 0;
	sampler->ticks_outside = 0;
	sampler->traps_per_miss = 1;
	sampler->ordering_misses = sampler->precise_walks;
	sampler->precise_traps = 0;
	sampler->noise = 0;
	sampler->calibration = (struct emu_stretch){ 0 };
	emu_ticking_sets_draw(&sampler->sets, 1, &sampler->random_state);
	empty_unit(sampler);
	go_on_counting(emu);
}

void emu_sampler_start(struct emu *emu, const struct emu_sampler_engine *engine, u64 ordinal)
{
	struct emu_sampler *sampler = emu->sampler;

	sampler->engine = *engine;
	sampler->seed = emu_mix(emu_mix(emu->setup->sample.values[EMU_SAMPLE_SEED].number) + ordinal);
	mark(emu, EMU_MARK_START, sampler->seed >> 32);
	count_at_once(emu);
}

void emu_sampler_restart(struct emu *emu)
{
	struct emu_sampler *sampler = emu->sampler;

	/* If the run has been exact so far, do not repoison, so that it stays exact to the walk. */
	if (sampler->burst || sampler->stage != EMU_IN_UNIT) {
		sampler->stage = EMU_IN_UNIT;
		repoison(sampler, true);
	}
	count_at_once(emu);
}

void emu_sampler_resume(struct emu *emu)
{
	if (emu->sampler->traps < EXACT_TRAPS)
		return;
	if (emu->sampler->stage == EMU_IN_UNIT)
		keep_unit(emu->sampler);
	begin_burst(emu);
}

static bool is_warming_up(const struct emu_sampler *sampler)
{
	return sampler->stage >= EMU_IN_WARM_UP && sampler->phase != EMU_MARK_COUNTING;
}

struct emu_sampler_clock emu_sampler_clock(const struct emu *emu)
{
	const struct emu_sampler *sampler = emu->sampler;

	return (struct emu_sampler_clock){
		.ticks = sampler->ticks,
		.traps = sampler->traps,
		.weight = sampler->sets.spacing,
		.in_gap = sampler->stage == EMU_IN_GAP && !emu->stopped,
		.in_warm_up = is_warming_up(sampler) && !emu->stopped,
	};
}

void emu_sampler_stalled(struct emu *emu, u64 most_walks)
{
	struct emu_sampler *sampler = emu->sampler;

	if (sampler->stage != EMU_IN_GAP && !is_warming_up(sampler))
		return;
	mark(emu, EMU_MARK_QUIET, 0);
	/* If every set is watched already, no walk has gone unseen. */
	if (sampler->stage != EMU_IN_GAP || sampler->sets.spacing == 1)
		return;
	sampler->stage = EMU_IN_PROBE;
	sampler->probe_misses = 0;
	sampler->probe_ticks = 0;
	sampler->most_unseen = most_walks;
	repoison(sampler, true);
}
