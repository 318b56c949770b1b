// SPDX-License-Identifier: GPL-2.0
/* Reads times, shares them between two histograms, and prints each per-mille of their merger. */
#include <stdio.h>

#include "histogram.h"

int main(void)
{
	static struct histogram halves[2];
	__u64 ns;

	for (int i = 0; scanf("%llu", &ns) == 1; i++)
		histogram_add(&halves[i % 2], ns);
	histogram_merge(&halves[0], &halves[1]);

	printf("%llu %llu %llu\n", halves[0].count, halves[0].total_ns, halves[0].max_ns);
	for (int per_mille = 1; per_mille <= 1000; per_mille++)
		printf("%llu\n", histogram_quantile(&halves[0], per_mille));
	return 0;
}
