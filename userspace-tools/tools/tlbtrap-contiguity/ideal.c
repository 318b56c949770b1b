// SPDX-License-Identifier: GPL-2.0
/*
 * The offline ideal of Alverti et al. (ISCA 2020): best fit, largest first. It packs
 * stretches, the runs of resident pages within a VMA: no mapping can span a page that is
 * absent, so a hole needs no room.
 */
#include "contiguity.h"

/* Returns the pages for which no run was left. */
static uint64_t pack_equals(uint64_t size, uint64_t count, struct sizes *free_runs,
			    struct sizes *mappings)
{
	uint64_t rest = size;

	while (count) {
		uint64_t run = sizes_take_best_fit(free_runs, rest), fitting;

		if (!run)
			return rest + (count - 1) * size;
		if (run < rest) {
			sizes_add(mappings, run, 1);
			rest -= run;
			continue;
		}
		/*
		 * The rest of the best run is also the best fit for the next stretch of
		 * this size.
		 */
		fitting = rest == size ? smaller(count, run / size) : 1;
		sizes_add(mappings, rest, fitting);
		sizes_add(free_runs, run - rest * fitting, 1);
		count -= fitting;
		rest = size;
	}
	return 0;
}

uint64_t pack_best_fit(const struct sizes *stretches, struct sizes *free_runs,
		       struct sizes *mappings)
{
	uint64_t size, count, unplaced = 0;

	for (size_t cursor = 0; sizes_next(stretches, &cursor, &size, &count);)
		unplaced += pack_equals(size, count, free_runs, mappings);
	sizes_add(mappings, 1, unplaced);
	return unplaced;
}
