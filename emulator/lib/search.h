/* SPDX-License-Identifier: GPL-2.0 */
/* The search of an array of disjoint address ranges that is in address order. */
#ifndef TLBTRAP_SEARCH_H
#define TLBTRAP_SEARCH_H

#include "platform.h"

/*
 * The index of the first range that ends after @va, or @count. The compiler
 * inlines @end_of, and each step is a conditional move rather than a branch.
 */
static inline u32 emu_first_ending_after(const void *ranges, size_t count,
					 u64 (*end_of)(const void *ranges, size_t index), u64 va)
{
	size_t below, step;

	if (!count)
		return 0;
	/* This first step leaves a power of two of candidates. */
	step = (size_t)1 << emu_highest_bit(count);
	below = end_of(ranges, step - 1) <= va ? count - step + 1 : 0;
	while (step /= 2)
		if (end_of(ranges, below + step - 1) <= va)
			below += step;
	return below;
}

#endif /* TLBTRAP_SEARCH_H */
