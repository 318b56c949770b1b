/* SPDX-License-Identifier: GPL-2.0 */
/* A direct segment that lies on the largest contiguous range seen so far. */
#ifndef TLBTRAP_SEGMENT_REGISTERS_H
#define TLBTRAP_SEGMENT_REGISTERS_H

#include "model.h"

struct emu_segment {
	u64 base;
	u64 limit;	/* exclusive */
	u64 offset;
};

static inline bool emu_segment_covers(const struct emu_segment *segment, u64 va)
{
	return va >= segment->base && va < segment->limit;
}

/*
 * Moves the segment to the range [@start, @end) around @address if that range is larger.
 * Returns whether the segment then covers @address.
 */
static inline bool emu_segment_track(struct emu_segment *segment, u64 address, u64 offset,
				     u64 start, u64 end)
{
	/* A page that has moved shows that the segment is no longer contiguous. */
	if (emu_segment_covers(segment, address) && segment->offset != offset)
		segment->limit = segment->base;

	if (end - start > segment->limit - segment->base && address >= start && address < end)
		*segment = (struct emu_segment){ start, end, offset };
	return emu_segment_covers(segment, address);
}

static inline bool emu_segment_follow(struct emu_segment *segment, const struct emu_miss *miss)
{
	return emu_segment_track(segment, miss->va, emu_miss_offset(miss), miss->range_start,
				 miss->range_end);
}

/* The OS sets the registers, so only the changed addresses matter, not how the TLB was flushed. */
static inline void emu_segment_cut(struct emu_segment *segment, const struct emu_invalidation *inval)
{
	u64 below, above;

	if (inval->start >= inval->end || inval->end <= segment->base ||
	    inval->start >= segment->limit)
		return;

	below = inval->start > segment->base ? inval->start - segment->base : 0;
	above = inval->end < segment->limit ? segment->limit - inval->end : 0;
	if (below >= above)
		segment->limit = segment->base + below;
	else
		segment->base = inval->end;
}

#endif /* TLBTRAP_SEGMENT_REGISTERS_H */
