// SPDX-License-Identifier: GPL-2.0
/*
 * Samples an exact trace. A count of misses stands in for the module's watchdog timer, and a set
 * of page addresses for its unpoisoned entries.
 */
#include <search.h>

#include "bursts.h"

/* The ticks have stalled once PATIENCE times the usual misses have passed without a trap. */
#define PATIENCE	32
#define LEAST_STALL	4096

static void ignore_mark(void *context, const struct emu_mark *mark)
{
	(void)context;
	(void)mark;
}

/* The tree's keys are the pages' addresses themselves, cast to pointers. */
static int compare_pages(const void *one, const void *other)
{
	return ((uintptr_t)one > (uintptr_t)other) - ((uintptr_t)one < (uintptr_t)other);
}

static void forget_page(void *page)
{
	(void)page;
}

void bursts_end(struct bursts *bursts)
{
	tdestroy(bursts->unpoisoned, forget_page);
	bursts->unpoisoned = NULL;
}

static void repoison(void *bursts, bool rewatch)
{
	(void)rewatch;
	bursts_end(bursts);
}

/* In an epoch, a page traps at its first use, and again only if the FIFO has lost it. */
static bool traps_in_epoch(struct bursts *bursts, const struct emu_miss *miss)
{
	void *page = (void *)(miss->va >> miss->page_shift << miss->page_shift);

	if (tfind(page, &bursts->unpoisoned, compare_pages))
		return emu_sampler_missed(bursts->emu);
	/* If memory has run out, the page only traps again. */
	tsearch(page, &bursts->unpoisoned, compare_pages);
	return true;
}

void bursts_start(struct bursts *bursts, struct emu *emu, u64 ordinal)
{
	const struct emu_sampler_engine engine = { ignore_mark, repoison, bursts };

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
	/* With private TLBs, a switch of threads poisons the previous thread's pages. */
	if (thread != bursts->thread)
		repoison(bursts, false);
	bursts->thread = thread;
	use = emu_sampler_enter(thread, miss, &evicted);
	if ((use == EMU_USE_NONE && !evicted.shift) ||
	    (use == EMU_USE_ORDER && !traps_in_epoch(bursts, miss))) {
		let_pass(bursts);
		return;
	}
	if (use == EMU_USE_ACCESS || use == EMU_USE_ORDER) {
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
