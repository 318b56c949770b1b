/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TLBTRAP_MEASURE_PAGING_STATS_H
#define TLBTRAP_MEASURE_PAGING_STATS_H

#include <stdbool.h>
#include <stdio.h>

#include "tlbtrap.h"

struct paging_stats {
	char text[4096];	/* empty if the kernel has no paging policies */
};

void paging_stats_read(struct paging_stats *stats);
/* Prints "paging.KEY GAIN" for each counter that has grown since @before. */
void paging_stats_print_gains(const struct paging_stats *before, FILE *file);

#endif /* TLBTRAP_MEASURE_PAGING_STATS_H */
