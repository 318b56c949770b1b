/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An L2 that is two arrays with the same sets, as Golden Cove's is. Here they are the halves
 * of each set's ways. A 4 KiB page may take any way, and a larger one only a way of its half.
 *
 * An entry cannot move to another way, so its age is kept as a stamp beside it.
 */
#ifndef TLBTRAP_HALVES_H
#define TLBTRAP_HALVES_H

#include "platform.h"

/* The ways [first, end) of a set. */
struct emu_way_range {
	u32 first;
	u32 end;
};

/*
 * @size is 1 for 2 MiB and 2 for 1 GiB. The second half is that of 2 MiB pages, since 4 KiB
 * pages fill the first before it. The middle one of an odd number of ways is in both.
 */
static inline struct emu_way_range emu_half_of(u32 ways, u32 size)
{
	return size == 1 ? (struct emu_way_range){ ways / 2, ways } :
			   (struct emu_way_range){ 0, (ways + 1) / 2 };
}

/* The first empty way in @range of a set, or else the one with the lowest stamp. */
static inline u32 emu_oldest_way(const u64 *tags, const u64 *stamps, struct emu_way_range range)
{
	u32 oldest = range.first;

	for (u32 way = range.first; way < range.end; way++) {
		if (!tags[way])
			return way;
		if (stamps[way] < stamps[oldest])
			oldest = way;
	}
	return oldest;
}

#endif /* TLBTRAP_HALVES_H */
