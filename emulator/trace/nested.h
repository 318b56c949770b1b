/* SPDX-License-Identifier: GPL-2.0 */
/* What the two ends of a trace must agree on for the second dimension. Change nothing here. */
#ifndef TLBTRAP_TRACE_NESTED_H
#define TLBTRAP_TRACE_NESTED_H

#include "format.h"

/* Flags for mispredicted parts. Bits 0 to 4 each flag the guest's table at one level. */
#define EMU_NESTED_DATA		0x20
#define EMU_NESTED_GUEST	0x40
#define EMU_NESTED_HOST_RANGE	0x80

static inline struct emu_translation *emu_codec_guest(struct emu_codec *codec, u64 va)
{
	return &codec->guest[(va >> EMU_SHIFT_2M) % EMU_CODEC_LARGE];
}

static inline struct emu_host_block *emu_codec_host_block(struct emu_codec *codec, u64 gpa)
{
	return &codec->host_blocks[(gpa >> EMU_SHIFT_2M) % EMU_CODEC_LARGE];
}

/* Each level above the PTEs has slots of its own, so that one miss never uses a slot twice. */
static inline struct emu_host_path *emu_codec_host_table(struct emu_codec *codec, u64 gpa, u32 level)
{
	u64 frame = gpa >> EMU_SHIFT_4K;

	return level ? &codec->upper_paths[level - 1][frame % EMU_CODEC_UPPER_TABLES] :
		       &codec->pl1_paths[frame % EMU_CODEC_SMALL];
}

/* The data's host address is the miss's own, so its path has an offset of 0. */
static inline void emu_path_of(struct emu_host_path *path, const struct emu_host_page *page,
			       u64 offset)
{
	path->shift = page->shift;
	path->offset = page->shift ? offset : 0;
	for (u32 level = 0; level < EMU_LEVELS; level++)
		path->tables[level] = emu_page_base(page->entries[level], EMU_SHIFT_4K);
}

static inline void emu_path_follow(const struct emu_host_path *path, u64 gpa,
				   struct emu_host_page *page)
{
	page->shift = path->shift;
	page->pa = path->shift ? gpa + path->offset : 0;
	for (u32 level = 0; level < EMU_LEVELS; level++)
		page->entries[level] = emu_entry_in(path->tables[level], gpa, level);
}

#endif /* TLBTRAP_TRACE_NESTED_H */
