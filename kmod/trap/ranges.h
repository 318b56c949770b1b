/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TLBTRAP_RANGES_H
#define TLBTRAP_RANGES_H

#include "leaf_reader.h"
#include "range_cache.h"

#define RANGE_RIGHTS	(_PAGE_RW | _PAGE_NX | _PAGE_PKEY_MASK)

/* The range of just the page that @leaf maps at @addr. */
static inline struct page_range range_of_leaf(const struct tlbtrap_leaf *leaf,
					      unsigned long addr)
{
	unsigned long mask = ~0UL << leaf->shift;

	return (struct page_range) {
		.start = addr & mask,
		.end = (addr & mask) - mask,
		.offset = (leaf->val & PTE_PFN_MASK & mask) - (addr & mask),
		.rights = leaf->val & RANGE_RIGHTS,
	};
}

unsigned long range_scan_table(struct leaf_reader *reader, struct page_range *range,
			       const struct tlbtrap_leaf *leaf, bool upwards, unsigned long limit);
void range_complete(struct leaf_reader *reader, struct range_cache *cache,
		    struct page_range *range);
void ranges_forget(struct mm_struct *mm, struct range_cache *cache,
		   unsigned long start, unsigned long end);

#endif /* TLBTRAP_RANGES_H */
