// SPDX-License-Identifier: GPL-2.0
/* The steps of fragmenting, in order, and the report of what they achieved. */
#include <unistd.h>

#include "fragment.h"

/* The file that has the coarse pieces. */
static int kept_fd = -1;

static struct zones settled_zones(void)
{
	if (!drain_per_cpu_lists())
		trim_per_cpu_lists();
	return read_zones();
}

/* Returns the pages that it has taken from the free lists, and holds @wanted of them. */
static uint64_t churn(const struct settings *settings, const struct zones *zones, uint64_t wanted)
{
	uint64_t budget = pages_to_take(zones), seed = settings->seed, taken, held = 0;
	bool fine = settings->piece_pages == 1;
	struct pool small, huge;

	pins_prepare(fine ? wanted : 0);
	/* 4 KiB faults use up the small blocks first, and huge pages never come from them. */
	small = pool_take(1, smaller(free_in_small_blocks(), budget));
	huge = pool_take(HUGE_PAGES, (budget - small.units) / HUGE_PAGES);
	taken = small.units + huge.units * HUGE_PAGES;

	if (wanted && fine) {
		held = hold_scattered(&small, (double)wanted * small.units / taken, &seed);
		held += hold_scattered(&huge, wanted - held, &seed);
	} else if (wanted) {
		held = hold_pieces(&huge, settings->piece_pages, wanted, zones->end_frame, &seed);
	}
	if (held < wanted)
		die("can hold only %" PRIu64 "%% of the free memory, not %" PRIu64 "%%: the rest is the kernel's reserve%s",
		    100 * held / zones->free, settings->percent,
		    fine ? "" : ", or is not in whole pieces");

	pool_release(&huge, settings->age ? &seed : NULL);
	pool_release(&small, settings->age ? &seed : NULL);
	close(small.fd);
	kept_fd = huge.fd;
	return taken;
}

void fragment(const struct settings *settings)
{
	struct zones before = settled_zones(), now = before, after;
	uint64_t piece = settings->piece_pages, taken = 0, pieces = 0;

	if (settings->kernel) {
		scatter_objects(settings->percent, settings->spread, settings->kinds, settings->seed);
		now = settled_zones();
	} else {
		pieces = (before.free * settings->percent / 100 + piece / 2) / piece;
		if (settings->percent && !pieces)
			die("%" PRIu64 "%% of the free memory is less than a piece", settings->percent);
	}
	if (pieces || settings->age)
		taken = churn(settings, &now, pieces * piece);
	after = settled_zones();

	output_count("format_version", 1);
	output_count("free_before_pages", before.free + before.per_cpu);
	output_count("taken_pages", taken);
	output_count("held_pages", pieces * piece);
	output_count("piece_pages", piece);
	output_count("free_after_pages", after.free + after.per_cpu);
	output_count("per_cpu_pages", after.per_cpu);
	if (settings->kernel) {
		output_count("unmovable_pages", unmovable_pages());
		output_objects();
	}
	output_count("ready", getpid());
	output_flush();
}

void release_held_pages(void)
{
	pins_release();
	close(kept_fd);
	kept_fd = -1;
}
