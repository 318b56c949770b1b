// SPDX-License-Identifier: GPL-2.0
/* Runs one migration from end to end, and adds up the cycles of its steps. */
#include "machine.h"

#define PAGE	0
#define SRC	0
#define DST	1

const struct emu_mig_costs emu_mig_default_costs = {
	/* From the Contiguitas paper. The period is the paper's 25 us at 2 GHz. */
	.invlpg = 250,
	.copy = 1300,
	.table = 1,
	.snoop = 14,
	.llc = 40,
	.kernel_period = 50000,
	/* Assumed, because the paper gives none of these costs. */
	.hop = 10,
	.ipi = 500,
	.interrupt = 1000,
};

static void keep_longest(u64 *longest, u64 cycles)
{
	if (cycles > *longest)
		*longest = cycles;
}

static void run_software(struct emu_mig *m, struct emu_mig_cycles *cycles)
{
	const struct emu_mig_page *page = &m->pages[PAGE];

	cycles->total = emu_mig_start_software(m, PAGE, DST);
	while (emu_mig_is_moving(m, PAGE)) {
		bool unmapped = page->pte == EMU_MIG_NO_FRAME;
		bool copying = page->phase == EMU_MIG_SW_COPY;
		int step = emu_mig_step_software(m, PAGE);

		cycles->total += step;
		cycles->unavailable += unmapped ? step : 0;
		cycles->copy += copying ? step : 0;
	}
}

static u64 run_copy(struct emu_mig *m, struct emu_mig_cycles *cycles)
{
	u64 sum = 0;

	for (int step; (step = emu_mig_copy_line(m, SRC)) >= 0; sum += step)
		keep_longest(&cycles->line_held, step);
	cycles->copy += sum;
	return sum;
}

/* The cores enter the kernel in turn, evenly spaced: entry N is at N * period / cores. */
static void run_hardware(struct emu_mig *m, struct emu_mig_cycles *cycles)
{
	u64 period = m->config.costs.kernel_period, cores = m->config.cores, entry = 0;
	u64 now = emu_mig_start_hardware(m, PAGE, DST);

	/* Core 0 is in the kernel already. */
	now += emu_mig_enter_kernel(m, 0);
	while (emu_mig_is_moving(m, PAGE)) {
		enum emu_mig_phase phase = m->pages[PAGE].phase;

		/*
		 * Skip the kernel entries before this phase or during the copy: they had no
		 * work.
		 */
		now += run_copy(m, cycles);
		entry++;
		keep_longest(&entry, (now * cores + period - 1) / period);
		for (;; entry++) {
			now = entry * period / cores + emu_mig_enter_kernel(m, entry % cores);
			if (m->pages[PAGE].phase != phase)
				break;
		}
	}
	cycles->total = now;
	for (u32 core = 0; core < cores; core++)
		keep_longest(&cycles->unavailable, m->agents[core].invlpg_cycles);
}

int emu_mig_measure(enum emu_mig_method method, u32 victims, u32 slices,
		    const struct emu_mig_costs *costs, struct emu_mig_cycles *cycles)
{
	const struct emu_mig_config config = {
		.cacheable = method == EMU_MIG_CACHEABLE,
		.cores = victims + 1,
		.slices = slices,
		.pages = 1,
		.frames = 2,
		/* Room for both frames, so that the sizes have no effect. */
		.tlb_entries = 1,
		.private_lines = 2 * EMU_MIG_PAGE_LINES,
		.slice_lines = 2 * EMU_MIG_PAGE_LINES,
		.costs = *costs,
	};
	struct emu_mig *m;
	int err = emu_mig_create(&m, &config);

	if (err)
		return err;
	for (u32 core = 0; core < config.cores; core++) {
		struct emu_mig_access load = { .agent = core };

		for (; load.word < EMU_MIG_PAGE_WORDS; load.word += EMU_MIG_LINE_WORDS)
			emu_mig_access_page(m, PAGE, &load);
	}

	*cycles = (struct emu_mig_cycles){};
	if (method == EMU_MIG_SOFTWARE)
		run_software(m, cycles);
	else
		run_hardware(m, cycles);
	emu_mig_destroy(m);
	return 0;
}
