/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TLBTRAP_FOOTPRINT_H
#define TLBTRAP_FOOTPRINT_H

#include <linux/mm_types.h>

/* Sizes are in 4 KiB pages. A mapping is a maximal contiguous range. */
struct footprint {
	unsigned long pages;
	unsigned long huge_pages;
	unsigned long mappings;
	unsigned long mappings_99;	/* the fewest that cover 99% of @pages */
	unsigned long largest_mapping;
};

/* Guarded by the mmap lock. */
struct peak_footprint {
	struct footprint peak;
	unsigned long resident;		/* the highest RSS that was measured at */
	unsigned long failures;		/* measurements that found no memory */
};

void footprint_measure(struct peak_footprint *tracker, struct mm_struct *mm);
void footprint_before_unmap(struct peak_footprint *tracker, struct mm_struct *mm,
			    unsigned long pages);

#endif /* TLBTRAP_FOOTPRINT_H */
