// SPDX-License-Identifier: GPL-2.0
/*
 * Events to bytes. This runs in every recorded trap, so it never searches: each
 * prediction is one look into a table. Each put_ function returns the new end.
 */
#include "nested.h"

/*
 * The first byte's trailing zeros say how many bytes follow, so both ends move
 * a number with one 8-byte access and no loop. x86 is little-endian.
 */
static u8 *put_number(u8 *out, u64 number)
{
	u32 extra = (63 - __builtin_clzll(number | 1)) / 7;

	if (extra >= sizeof(number)) {
		*out++ = 0;
		extra = sizeof(number) - 1;
	} else {
		number = (number << 1 | 1) << extra;
	}
	memcpy(out, &number, sizeof(number));
	return out + extra + 1;
}

static u8 *put_tagged(u8 *out, enum emu_tag tag, u64 number)
{
	*out++ = tag;
	return put_number(out, number);
}

static bool translates(const struct emu_translation *known, const struct emu_miss *miss)
{
	return known->offset == miss->pa - miss->va &&
	       known->range_start == miss->range_start && known->range_end == miss->range_end &&
	       known->page_shift == miss->page_shift && known->perms == miss->perms;
}

static u8 *put_site(struct emu_codec *codec, const struct emu_miss *miss, u8 *tag, u8 *out)
{
	u8 index = (miss->pc * 4 + miss->access) * 0x9e3779b97f4a7c15ULL >> 56;
	struct emu_site *last = &codec->sites[codec->site];
	struct emu_site *site = &codec->sites[index];

	if (index != last->next) {
		*tag |= EMU_MISS_SITE;
		*out++ = index;
		last->next = index;
	}
	if (site->pc != miss->pc || site->access != miss->access) {
		*tag |= EMU_MISS_PC;
		*out++ = miss->access;
		out = put_number(out, emu_zigzag(miss->pc - last->pc));
		emu_site_take_over(site, last, miss->pc, miss->access);
	}
	codec->site = index;
	return out;
}

/* @site still describes its previous miss, from which this one is predicted. */
static u8 *put_translation(const struct emu_site *site, const struct emu_miss *miss,
			   u8 *tag, u8 *out)
{
	const struct emu_translation *last = &site->translation;
	u8 shift = miss->page_shift & 63;
	u64 page = emu_page_base(miss->va, shift);
	u64 page_end = page + (1ULL << shift);
	u64 frame = page + (miss->pa - miss->va);
	u64 last_frame = emu_page_base(site->va + last->offset, shift);

	if (last->page_shift != miss->page_shift || last->perms != miss->perms) {
		*tag |= EMU_MISS_KIND;
		*out++ = miss->page_shift;
		*out++ = miss->perms;
	}
	out = put_number(out, emu_pack(frame - last_frame, shift));
	if (miss->range_start != page || miss->range_end != page_end) {
		*tag |= EMU_MISS_RANGE;
		out = put_number(out, emu_pack(miss->range_start - page, EMU_SHIFT_4K));
		out = put_number(out, emu_pack(miss->range_end - page_end, EMU_SHIFT_4K));
	}
	return out;
}

static u64 table_of(const struct emu_miss *miss, u32 level)
{
	return emu_page_base(miss->entries[level], EMU_SHIFT_4K);
}

/* The EMU_DETAIL_* flags for all that the decoder would predict wrongly. */
static u8 surprises(struct emu_codec *codec, const struct emu_miss *miss)
{
	u8 flags = *emu_codec_mark(codec, miss->va) != miss->reserved ? EMU_DETAIL_MARK : 0;
	s8 implied[EMU_LINE_ENTRIES];

	for (u32 level = emu_leaf_level(miss); level < EMU_LEVELS; level++)
		flags |= (*emu_codec_table(codec, miss->va, level) != table_of(miss, level)) << level;
	emu_implied_line(miss, implied);
	return __builtin_memcmp(implied, miss->line, sizeof(implied)) ? flags | EMU_DETAIL_LINE : flags;
}

static u8 *put_detail(struct emu_codec *codec, const struct emu_miss *miss, u8 flags, u8 *out)
{
	for (u32 level = 0; level < EMU_LEVELS; level++) {
		u64 *table = emu_codec_table(codec, miss->va, level);

		if (flags >> level & 1) {
			out = put_number(out, emu_pack(table_of(miss, level) - *table, EMU_SHIFT_4K));
			*table = table_of(miss, level);
		}
	}
	*emu_codec_mark(codec, miss->va) = miss->reserved;
	if (!(flags & EMU_DETAIL_LINE))
		return out;
	memcpy(out, miss->line, sizeof(miss->line));
	return out + sizeof(miss->line);
}

static u8 *put_range(u64 start, u64 end, u64 address, u8 *out)
{
	u64 page = emu_page_base(address, EMU_SHIFT_4K);

	out = put_number(out, emu_pack(start - page, EMU_SHIFT_4K));
	return put_number(out, emu_pack(end - page, EMU_SHIFT_4K));
}

/* Writes nothing if @known is right already. */
static u8 *put_path(struct emu_host_path *known, const struct emu_host_page *page, u64 offset,
		    u8 *out)
{
	struct emu_host_path path;

	emu_path_of(&path, page, offset);
	if (path.shift == known->shift && path.offset == known->offset &&
	    !__builtin_memcmp(path.tables, known->tables, sizeof(path.tables)))
		return out;
	*out++ = path.shift;
	out = put_number(out, emu_pack(path.offset - known->offset, EMU_SHIFT_4K));
	for (u32 level = 0; level < EMU_LEVELS; level++)
		out = put_number(out, emu_pack(path.tables[level] - known->tables[level], EMU_SHIFT_4K));
	*known = path;
	return out;
}

static u8 *put_guest(struct emu_translation *known, const struct emu_miss *miss, u8 *out)
{
	const struct emu_nested *nested = miss->nested;
	u64 offset = nested->guest_pa - miss->va;

	if (known->offset == offset && known->page_shift == nested->guest_shift &&
	    known->range_start == nested->guest_range_start &&
	    known->range_end == nested->guest_range_end)
		return out;
	*out++ = nested->guest_shift;
	out = put_number(out, emu_pack(offset - known->offset, EMU_SHIFT_4K));
	*known = (struct emu_translation){ offset, nested->guest_range_start, nested->guest_range_end,
					   nested->guest_shift, 0 };
	return put_range(known->range_start, known->range_end, miss->va, out);
}

static emu_out_of_line u8 *put_nested(struct emu_codec *codec, const struct emu_miss *miss, u8 *out)
{
	const struct emu_nested *nested = miss->nested;
	struct emu_host_block *block = emu_codec_host_block(codec, nested->guest_pa);
	u8 *flags = out++, *end = put_guest(emu_codec_guest(codec, miss->va), miss, out);

	*flags = end != out ? EMU_NESTED_GUEST : 0;
	if (block->range_start != nested->host_range_start || block->range_end != nested->host_range_end) {
		*flags |= EMU_NESTED_HOST_RANGE;
		block->range_start = nested->host_range_start;
		block->range_end = nested->host_range_end;
		end = put_range(block->range_start, block->range_end, nested->guest_pa, end);
	}

	out = end;
	end = put_path(&block->path, &nested->data, 0, out);
	*flags |= end != out ? EMU_NESTED_DATA : 0;
	for (u32 level = emu_leaf_level(miss); level < EMU_LEVELS; level++) {
		const struct emu_host_page *page = &nested->tables[level];
		u64 gpa = miss->entries[level];

		if (!table_of(miss, level))
			continue;
		out = end;
		end = put_path(emu_codec_host_table(codec, gpa, level), page, page->pa - gpa, out);
		*flags |= (end != out) << level;
	}
	return end;
}

static u8 *put_miss(struct emu_codec *codec, const struct emu_miss *miss, u8 *out)
{
	u8 detail = surprises(codec, miss);
	struct emu_site *site;
	u8 *tag_place;
	u8 tag = 0;

	if (miss->thread != codec->thread) {
		out = put_tagged(out, EMU_TAG_THREAD,
				 emu_zigzag((u64)miss->thread - codec->thread));
		codec->thread = miss->thread;
	}

	if (miss->nested)
		*out++ = EMU_TAG_NESTED;
	if (detail) {
		*out++ = EMU_TAG_DETAIL;
		*out++ = detail;
	}
	tag_place = out++;
	out = put_site(codec, miss, &tag, out);
	site = &codec->sites[codec->site];
	if (miss->va - site->va != site->stride) {
		tag |= EMU_MISS_STRIDE;
		site->stride = miss->va - site->va;
		out = put_number(out, emu_zigzag(site->stride));
	}

	if (translates(&site->translation, miss)) {
		tag |= EMU_SOURCE_SITE;
	} else if (translates(emu_codec_large(codec, miss->va), miss)) {
		tag |= EMU_SOURCE_LARGE;
	} else if (translates(emu_codec_small(codec, miss->va), miss)) {
		tag |= EMU_SOURCE_SMALL;
	} else {
		tag |= EMU_SOURCE_STREAM;
		out = put_translation(site, miss, &tag, out);
	}

	site->va = miss->va;
	site->translation.offset = miss->pa - miss->va;
	site->translation.range_start = miss->range_start;
	site->translation.range_end = miss->range_end;
	site->translation.page_shift = miss->page_shift;
	site->translation.perms = miss->perms;
	if ((tag & EMU_MISS_SOURCE) == EMU_SOURCE_STREAM)
		emu_codec_remember(codec, miss->va, &site->translation);
	*tag_place = tag;
	if (detail)
		out = put_detail(codec, miss, detail, out);
	return miss->nested ? put_nested(codec, miss, out) : out;
}

static u8 *put_span(struct emu_codec *codec, u64 start, u64 end, u8 *out)
{
	out = put_number(out, emu_pack(start - codec->address, EMU_SHIFT_4K));
	codec->address = start;
	return put_number(out, emu_pack(end - start, EMU_SHIFT_4K));
}

static u8 *put_invalidation(struct emu_codec *codec, const struct emu_invalidation *inval, u8 *out)
{
	*out++ = inval->everything ? EMU_TAG_FLUSH : EMU_TAG_INVALIDATION;
	*out++ = inval->stride_shift;
	return put_span(codec, inval->start, inval->end, out);
}

static u8 *put_region(struct emu_codec *codec, const struct emu_region *region, u8 *out)
{
	const char *name;
	size_t length;

	*out++ = EMU_TAG_REGION;
	*out++ = region->change;
	*out++ = region->kind;
	out = put_span(codec, region->start, region->end, out);
	if (!emu_region_has_name(region))
		return out;

	name = region->name ?: "";
	length = strnlen(name, EMU_NAME_MAX - 1);
	out = put_number(out, emu_pack(region->file_offset, EMU_SHIFT_4K));
	out = put_number(out, length);
	memcpy(out, name, length);
	return out + length;
}

static u8 *put_window(struct emu_codec *codec, const struct emu_window *window, u8 *out)
{
	out = put_tagged(out, EMU_TAG_WINDOW, window->index);
	out = put_span(codec, window->start, window->end, out);
	for (u32 level = 0; level < EMU_ORDERED_LEVELS; level++)
		out = put_number(out, emu_pack(window->bases[level], EMU_SHIFT_4K));
	return out;
}

static u8 *put_event(struct emu_codec *codec, const struct emu_event *event, u8 *out)
{
	switch (event->type) {
	case EMU_EVENT_MISS:
		return put_miss(codec, event->miss, out);
	case EMU_EVENT_INVALIDATION:
		return put_invalidation(codec, event->invalidation, out);
	case EMU_EVENT_REGION:
		return put_region(codec, event->region, out);
	case EMU_EVENT_CONTROL:
		return put_tagged(out, EMU_TAG_CONTROL, event->control);
	case EMU_EVENT_PROCESS_START:
		return put_tagged(out, EMU_TAG_PROCESS_START, event->parent);
	case EMU_EVENT_PROCESS_END:
		*out++ = EMU_TAG_PROCESS_END;
		break;
	case EMU_EVENT_THREAD_START:
		return put_tagged(out, EMU_TAG_THREAD_START, event->thread);
	case EMU_EVENT_THREAD_END:
		return put_tagged(out, EMU_TAG_THREAD_END, event->thread);
	case EMU_EVENT_WINDOW:
		return put_window(codec, event->window, out);
	case EMU_EVENT_MARK:
		return put_number(put_tagged(out, EMU_TAG_MARK, event->mark->kind), event->mark->value);
	}
	return out;
}

size_t emu_encode(struct emu_codec *codec, const struct emu_event *event, u8 bytes[EMU_EVENT_MAX])
{
	u8 *out = bytes;

	if (event->process != codec->process) {
		out = put_tagged(out, EMU_TAG_PROCESS,
				 emu_zigzag((u64)event->process - codec->process));
		codec->process = event->process;
	}
	if (event->time_ns != codec->time_ns) {
		out = put_tagged(out, EMU_TAG_TIME, emu_zigzag(event->time_ns - codec->time_ns));
		codec->time_ns = event->time_ns;
	}
	return put_event(codec, event, out) - bytes;
}
