/* SPDX-License-Identifier: GPL-2.0 */
/* The INVLPG instructions that an invalidation record stands for. */
#ifndef TLBTRAP_INVLPG_H
#define TLBTRAP_INVLPG_H

#include "record.h"

/* The number of INVLPGs. It is meaningless if the record says to flush everything. */
static inline u64 emu_invlpg_count(const struct emu_invalidation *inval)
{
	if (inval->start >= inval->end)
		return 0;
	if (inval->stride_shift >= 64)
		return 1;
	return ((inval->end - inval->start - 1) >> inval->stride_shift) + 1;
}

/* Whether there are so many INVLPGs that testing each entry is cheaper than probing for each. */
static inline bool emu_invlpg_sweeps(const struct emu_invalidation *inval)
{
	return inval->everything || emu_invlpg_count(inval) > 64;
}

/* The address of INVLPG number @n, counting from 0. */
static inline u64 emu_invlpg_address(const struct emu_invalidation *inval, u64 n)
{
	return n ? inval->start + (n << inval->stride_shift) : inval->start;
}

/* Whether the hardware drops an entry that translates [first, last]. */
static inline bool emu_invlpg_drops(const struct emu_invalidation *inval, u64 first, u64 last)
{
	struct emu_invalidation before = *inval;
	u64 n;

	if (inval->everything)
		return true;
	before.end = first;
	n = emu_invlpg_count(&before);
	return n < emu_invlpg_count(inval) && emu_invlpg_address(inval, n) <= last;
}

#endif /* TLBTRAP_INVLPG_H */
