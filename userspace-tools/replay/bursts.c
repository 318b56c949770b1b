// SPDX-License-Identifier: GPL-2.0
/* A trace has no poison to renew, and its misses take the place of the module's timer. */
#include "bursts.h"

/* The ticks have stalled once so many times the usual misses have passed without one. */
#define PATIENCE	32
#define LEAST_STALL	4096

static void ignore_mark(void *context, const struct emu_mark *mark)
{
	(void)context;
	(void)mark;
}

static void ignore_repoison(void *context, bool rewatch)
{
	(void)context;
	(void)rewatch;
}

void bursts_start(struct bursts *bursts, struct emu *emu, u64 ordinal)
{
	static const struct emu_sampler_engine engine = { ignore_mark, ignore_repoison, NULL };

	*bursts = (struct bursts){ .emu = emu };
	emu_sampler_start(emu, &engine, ordinal);
}

static void let_pass(struct bursts *bursts)
{
	if (++bursts->passed < LEAST_STALL + bursts->usual / 16 * PATIENCE)
		return;
	emu_sampler_stalled(bursts->emu, bursts->passed);
	bursts->usual += bursts->passed;
	bursts->passed = 0;
}

void bursts_miss(struct bursts *bursts, struct emu_thread *thread, const struct emu_miss *miss)
{
	enum emu_lookup lookup = EMU_RESIDENT;
	enum emu_sample_use use;
	struct emu_page evicted;

	if (!emu_sampler_watches(bursts->emu, miss->va, miss->page_shift)) {
		let_pass(bursts);
		return;
	}
	use = emu_sampler_enter(thread, miss, &evicted);
	if (use == EMU_USE_NONE && !evicted.shift) {
		let_pass(bursts);
		return;
	}
	if (use == EMU_USE_ACCESS) {
		lookup = emu_access(thread, miss, &evicted);
		emu_deliver(thread, miss, lookup);
	} else if (use == EMU_USE_WARM) {
		emu_warm(thread, miss);
		bursts->usual += bursts->passed - bursts->usual / 16;
	}
	bursts->traps++;
	bursts->passed = 0;
	emu_sampler_leave(thread, lookup);
}
