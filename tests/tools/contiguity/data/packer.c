// SPDX-License-Identifier: GPL-2.0
/*
 * Reads lines of "stretch SIZE COUNT" and "run SIZE COUNT". Prints the figures
 * of the stretches, those of their packing, and then the packing's own sizes.
 */
#include "../../../../userspace-tools/tools/tlbtrap-contiguity/contiguity.h"

void *resize(void *array, size_t count, size_t size)
{
	return reallocarray(array, count, size);
}

static void print_coverage(const struct sizes *sizes)
{
	struct coverage coverage = sizes_coverage(sizes);

	printf("%f %f %f %f %f\n", coverage.pages, coverage.mappings, coverage.mappings_99,
	       coverage.percent_32, coverage.percent_128);
}

int main(void)
{
	static struct sizes stretches, runs, unused_runs, packed;
	uint64_t size, count, unplaced;
	char kind[8];

	while (scanf("%7s %" SCNu64 " %" SCNu64, kind, &size, &count) == 3)
		sizes_add(strcmp(kind, "run") ? &stretches : &runs, size, count);
	sizes_copy(&unused_runs, &runs);
	unplaced = pack_best_fit(&stretches, &unused_runs, &packed);

	print_coverage(&stretches);
	print_coverage(&packed);
	printf("%" PRIu64 " %zu\n", unplaced, stretches.room + packed.room);
	for (size_t cursor = 0; sizes_next(&packed, &cursor, &size, &count);)
		printf("%" PRIu64 " %" PRIu64 "\n", size, count);
	return 0;
}
