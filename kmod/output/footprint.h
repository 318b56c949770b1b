/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TLBTRAP_FOOTPRINT_H
#define TLBTRAP_FOOTPRINT_H

#include <linux/mm_types.h>

#include "layout.h"

/* Sizes are in 4 KiB pages. A mapping is a maximal contiguous range. */
struct footprint {
	unsigned long pages;
	unsigned long huge_pages;
	unsigned long mappings;
	unsigned long mappings_99;	/* the fewest that cover 99% of @pages */
	unsigned long largest_mapping;
};

struct peak_footprint {
	struct footprint peak;
	unsigned long resident;		/* the highest RSS at any measurement */
	unsigned long failures;		/* measurements that found no memory */
};

/*
 * Guarded by the mmap lock. The draft is kept here too, since memory that a
 * measurement allocated might be the frames that a paging policy is aiming at.
 */
struct footprint_tracker {
	bool nested;	/* a mapping must be contiguous in the host too */
	struct peak_footprint counts;
	struct layout at_peak;
	struct layout draft;
};

void footprint_measure(struct footprint_tracker *tracker, struct mm_struct *mm);
void footprint_before_unmap(struct footprint_tracker *tracker, struct mm_struct *mm,
			    struct maple_tree *leaving_vmas, unsigned long pages);

#endif /* TLBTRAP_FOOTPRINT_H */
