/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TLBTRAP_LAYOUT_H
#define TLBTRAP_LAYOUT_H

#include <linux/xarray.h>

#include "trap/range_cache.h"

#define LAYOUT_SAMPLES		1024

struct layout_sample {
	unsigned long va;
	unsigned long pa;
	unsigned long mapping_pages;	/* the size of the contiguous mapping around the page */
};

/* Where a process's pages lay at one measurement, in a fixed space. Sizes are in 4 KiB pages. */
struct layout {
	pid_t pid;
	unsigned long pages;
	unsigned long mappings;
	/* covered[n] is the size of the 2^n largest mappings, for each 2^n below @mappings. */
	unsigned long covered[BITS_PER_LONG];
	/* samples[n] is page n * stride, counting the mapped pages in virtual order. */
	unsigned long stride;
	unsigned int nr_samples;
	struct layout_sample samples[LAYOUT_SAMPLES];
};

struct seq_file;

void layout_start(struct layout *layout);
void layout_add(struct layout *layout, const struct page_range *mapping);
void layout_finish(struct layout *layout, struct xarray *sizes);
void layout_show(struct seq_file *m, const struct layout *layout);

#endif /* TLBTRAP_LAYOUT_H */
