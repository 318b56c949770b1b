/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the encoder and the decoder of a trace's stream must agree on. Traces
 * outlive releases: give new things new tags, and change nothing that is here.
 */
#ifndef TLBTRAP_TRACE_FORMAT_H
#define TLBTRAP_TRACE_FORMAT_H

#include "trace.h"

/* A record starts with a tag. The tag of a miss is below 0x80, and is made of these bits. */
#define EMU_MISS_SOURCE		0x03	/* where its translation is: */
#define EMU_SOURCE_SITE		0x00
#define EMU_SOURCE_SMALL	0x01
#define EMU_SOURCE_LARGE	0x02
#define EMU_SOURCE_STREAM	0x03
#define EMU_MISS_SITE		0x04	/* not the predicted site */
#define EMU_MISS_PC		0x08	/* the site is given to another instruction */
#define EMU_MISS_STRIDE		0x10	/* not the site's last stride */
#define EMU_MISS_KIND		0x20	/* from the stream: not the site's size and rights */
#define EMU_MISS_RANGE		0x40	/* from the stream: the range is not just the page */

enum emu_tag {
	/* These three set a field for the events that follow. */
	EMU_TAG_PROCESS = 0x80,
	EMU_TAG_TIME,
	EMU_TAG_THREAD,

	EMU_TAG_INVALIDATION,
	EMU_TAG_FLUSH,
	EMU_TAG_REGION,
	EMU_TAG_CONTROL,
	EMU_TAG_PROCESS_START,
	EMU_TAG_PROCESS_END,
	EMU_TAG_THREAD_START,
	EMU_TAG_THREAD_END,

	/* Since version 2. */
	EMU_TAG_WINDOW,
	EMU_TAG_DETAIL,		/* then EMU_DETAIL_* flags, a miss, and the flagged details */

	/* Since version 3. */
	EMU_TAG_NESTED,		/* a miss, with or without details, and its two halves */

	/* Since version 4. */
	EMU_TAG_MARK,
};

/* Flags for mispredicted details. Bits 0 to 4 each flag the table of one level. */
#define EMU_DETAIL_LINE		0x20	/* not what the range implies */
#define EMU_DETAIL_MARK		0x40	/* miss->reserved is not as predicted */
#define EMU_DETAIL_FLAGS	0x7f

/* Makes small differences of either sign into small numbers. */
static inline u64 emu_zigzag(u64 difference)
{
	return difference << 1 ^ -(difference >> 63);
}

static inline u64 emu_unzigzag(u64 number)
{
	return number >> 1 ^ -(number & 1);
}

/*
 * Like emu_zigzag(), for a difference that is usually a multiple of 1 << @shift. Any low
 * bits move to the top, so no value is lost.
 */
static inline u64 emu_pack(u64 difference, u8 shift)
{
	u64 low = difference & ((1ULL << shift) - 1);
	u64 units = (difference - low) << 1 ^ -(difference >> 63);

	return units >> shift | low << (-shift & 63);
}

static inline u64 emu_unpack(u64 number, u8 shift)
{
	u64 mask = (1ULL << shift) - 1;
	u64 low = number >> (-shift & 63) & mask;

	return ((number << shift >> 1 ^ -(number & 1)) & ~mask) | low;
}

static inline struct emu_translation *emu_codec_small(struct emu_codec *codec, u64 va)
{
	return &codec->small[(va >> EMU_SHIFT_4K) % EMU_CODEC_SMALL];
}

static inline struct emu_translation *emu_codec_large(struct emu_codec *codec, u64 va)
{
	return &codec->large[(va >> EMU_SHIFT_2M) % EMU_CODEC_LARGE];
}

/* Copies field by field, because a wider load of fields just stored would stall the CPU. */
static inline void emu_translation_copy(struct emu_translation *to,
					const struct emu_translation *from)
{
	to->offset = from->offset;
	to->range_start = from->range_start;
	to->range_end = from->range_end;
	to->page_shift = from->page_shift;
	to->perms = from->perms;
}

/* Notes a translation that came from the stream. */
static inline void emu_codec_remember(struct emu_codec *codec, u64 va,
				      const struct emu_translation *translation)
{
	emu_translation_copy(emu_codec_small(codec, va), translation);
	emu_translation_copy(emu_codec_large(codec, va), translation);
}

/* A new instruction is expected to go on where the last miss left off. */
static inline void emu_site_take_over(struct emu_site *site, const struct emu_site *last,
				      u64 pc, u8 access)
{
	site->va = last->va;
	site->translation = last->translation;
	site->stride = 0;
	site->pc = pc;
	site->access = access;
}

static inline u64 emu_page_base(u64 address, u8 shift)
{
	return address >> shift << shift;
}

static inline u64 *emu_codec_table(struct emu_codec *codec, u64 va, u32 level)
{
	u64 number = va >> emu_level_shift(level + 1);

	return level ? &codec->upper_tables[level - 1][number % EMU_CODEC_UPPER_TABLES] :
		       &codec->pl1_tables[number % EMU_CODEC_PL1_TABLES];
}

static inline bool *emu_codec_mark(struct emu_codec *codec, u64 va)
{
	return &codec->marks[(va >> EMU_SHIFT_2M) % EMU_CODEC_PL1_TABLES];
}

/* Predicts miss->line. Neighbours inside the range are contiguous; the rest are taken to be far. */
static inline void emu_implied_line(const struct emu_miss *miss, s8 line[EMU_LINE_ENTRIES])
{
	u8 shift = miss->page_shift & 63;
	u64 own = miss->va >> shift, page = own - own % EMU_LINE_ENTRIES;

	for (u32 i = 0; i < EMU_LINE_ENTRIES; i++, page++)
		line[i] = page << shift >= miss->range_start && page << shift < miss->range_end ?
			  (s8)(page - own) : EMU_LINE_FAR;
}

static inline bool emu_region_has_name(const struct emu_region *region)
{
	return region->kind == EMU_REGION_NAMED && region->change != EMU_REGION_GONE;
}

#endif /* TLBTRAP_TRACE_FORMAT_H */
