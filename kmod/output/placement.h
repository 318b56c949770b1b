/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TLBTRAP_PLACEMENT_H
#define TLBTRAP_PLACEMENT_H

#include <linux/xarray.h>

#include "trap/range_cache.h"

#define PLACEMENT_SAMPLES	1024

struct placement_sample {
	unsigned long va;
	unsigned long pa;
	unsigned long mapping_pages;	/* the size of the contiguous mapping around the page */
};

/* Where a process's pages lay at one measurement, in a fixed space. Sizes are in 4 KiB pages. */
struct placement {
	pid_t pid;
	unsigned long pages;
	unsigned long mappings;
	/* covered[n] is the size of the 2^n largest mappings, for each 2^n below @mappings. */
	unsigned long covered[BITS_PER_LONG];
	/* samples[n] is page n * stride, counting the mapped pages in virtual order. */
	unsigned long stride;
	unsigned int nr_samples;
	struct placement_sample samples[PLACEMENT_SAMPLES];
};

struct seq_file;

void placement_start(struct placement *placement);
void placement_add(struct placement *placement, const struct page_range *mapping);
void placement_finish(struct placement *placement, struct xarray *sizes);
void placement_show(struct seq_file *m, const struct placement *placement);

#endif /* TLBTRAP_PLACEMENT_H */
