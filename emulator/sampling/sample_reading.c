// SPDX-License-Identifier: GPL-2.0
/*
 * Reads a sampled emulator. A model settles and derives its counters in place, so each
 * vector that is to be reported is copied into emu->counters in turn. The running counters
 * are restored afterwards.
 */
#include "instance.h"

/* The run's length is varied by 1/LENGTH_DOUBT of the walks, which is about their usual error. */
#define LENGTH_DOUBT	50

/* Flushes reach the emulator in every phase. */
static bool is_exact(u32 index)
{
	return index == EMU_TLB_INVALIDATIONS || index == EMU_TLB_FLUSHES;
}

static void put_raw(struct emu *emu)
{
	for (u32 i = 0; i < emu->nr_counters; i++)
		emu->counters[i] = is_exact(i) ? emu->running[i] :
				   emu_estimates_raw(emu->estimates, i, emu->running[i]);
}

void emu_put_estimates(struct emu *emu)
{
	memcpy(emu->running, emu->counters, emu->nr_counters * sizeof(u64));
	put_raw(emu);
	for (u32 i = 0; i < emu->nr_counters; i++)
		emu->counters[i] += is_exact(i) ? 0 : emu_estimates_added(emu->estimates, i);
}

void emu_put_running(struct emu *emu)
{
	memcpy(emu->counters, emu->running, emu->nr_counters * sizeof(u64));
}

/* A column of the sums. A reading is added to it or subtracted from it, according to @sign. */
struct column {
	u64 *next;
	u64 sign;
};

static void add_to_column(void *context, const char *group, const char *name, u64 value)
{
	struct column *column = context;

	(void)group;
	(void)name;
	*column->next += column->sign * value;
	column->next += EMU_SAMPLE_ROW;
}

static void add_counters(struct emu *emu, u64 *first, int sign)
{
	struct column column = { first, sign };

	emu_emit(emu, add_to_column, &column);
}

static void deviate(struct emu *emu, u32 deviation, int sign)
{
	for (u32 i = 0; i < emu->nr_counters; i++)
		if (!is_exact(i))
			emu->counters[i] += (u64)sign * emu_estimates_deviation(emu->estimates,
										deviation, i);
}

/*
 * The counters that a model settles may depend on the run's length, which is an estimate
 * too. So add a deviation: the difference between the counters of a slightly longer run and
 * those of a slightly shorter run.
 */
static void add_doubt_of_length(struct emu *emu, u64 now_ns, u64 *deviation)
{
	s64 doubt = emu->counters[EMU_TLB_WALKS] / LENGTH_DOUBT;

	for (int sign = -1; sign <= 1; sign += 2) {
		emu_skip(emu, sign * doubt);
		emu_settle(emu, now_ns);
		add_counters(emu, deviation, sign);
		emu_skip(emu, -sign * doubt);
	}
}

bool emu_read_sample(struct emu *emu, u64 now_ns, u64 *facts, u64 *rows)
{
	bool is_estimated = emu_estimates_fact(emu->estimates, EMU_SAMPLE_BURSTS);

	for (u32 i = 0; facts && i < EMU_NR_SAMPLE_FACTS; i++)
		facts[i] += emu_estimates_fact(emu->estimates, i);
	if (!is_estimated || !rows)
		return is_estimated;

	emu_catch_up(emu);
	emu_put_estimates(emu);
	/*
	 * Do this before the models settle, because they settle from state that has no
	 * deviations.
	 */
	for (u32 n = 0; n < EMU_DEVIATIONS; n++) {
		add_counters(emu, rows + 1 + n, -1);
		deviate(emu, n, 1);
		add_counters(emu, rows + 1 + n, 1);
		deviate(emu, n, -1);
	}
	add_doubt_of_length(emu, now_ns, rows + 1);
	emu_settle(emu, now_ns);
	add_counters(emu, rows, 1);
	put_raw(emu);
	add_counters(emu, rows, -1);
	emu_put_running(emu);
	return true;
}
