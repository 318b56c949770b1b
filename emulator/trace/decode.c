// SPDX-License-Identifier: GPL-2.0
/*
 * The decoder, which mirrors emulator/trace/encode.c. No input can index outside
 * a table, or make an event that record.h does not allow. The functions that
 * return a bool say whether what they read is valid.
 */
#include "decode.h"

#include "nested.h"

static inline u8 get_byte(const u8 **in)
{
	return *(*in)++;
}

static inline u64 get_number(const u8 **in)
{
	u32 length;
	u64 word;

	memcpy(&word, *in, sizeof(word));
	if (!(u8)word) {
		memcpy(&word, *in + 1, sizeof(word));
		*in += 1 + sizeof(word);
		return word;
	}
	length = emu_lowest_bit(word) + 1;
	*in += length;
	return word << (64 - 8 * length) >> (64 - 7 * length);
}

static inline u64 get_pages(const u8 **in)
{
	return emu_unpack(get_number(in), EMU_SHIFT_4K);
}

static inline bool set_id(u32 *id, u64 value)
{
	*id = value;
	return value <= UINT32_MAX;
}

static inline bool take_tag(const u8 **in, enum emu_tag tag)
{
	if (**in != tag)
		return false;
	++*in;
	return true;
}

static inline bool get_context(struct emu_codec *codec, const u8 **in)
{
	if (take_tag(in, EMU_TAG_PROCESS) &&
	    !set_id(&codec->process, codec->process + emu_unzigzag(get_number(in))))
		return false;
	if (take_tag(in, EMU_TAG_TIME))
		codec->time_ns += emu_unzigzag(get_number(in));
	return !take_tag(in, EMU_TAG_THREAD) ||
	       set_id(&codec->thread, codec->thread + emu_unzigzag(get_number(in)));
}

static inline struct emu_site *get_site(struct emu_codec *codec, u8 tag, const u8 **in)
{
	struct emu_site *last = &codec->sites[codec->site];
	struct emu_site *site;

	if (tag & EMU_MISS_SITE)
		last->next = get_byte(in);
	codec->site = last->next;
	site = &codec->sites[codec->site];
	if (tag & EMU_MISS_PC) {
		u8 access = get_byte(in);

		emu_site_take_over(site, last, last->pc + emu_unzigzag(get_number(in)), access);
	}
	return site;
}

/* @site still describes its previous miss, from which this one is predicted. */
static inline void get_translation(struct emu_site *site, u64 va, u8 tag, const u8 **in)
{
	struct emu_translation *translation = &site->translation;
	u64 page, last_frame;
	u8 shift;

	if (tag & EMU_MISS_KIND) {
		translation->page_shift = get_byte(in);
		translation->perms = get_byte(in);
	}
	shift = translation->page_shift & 63;
	page = emu_page_base(va, shift);
	last_frame = emu_page_base(site->va + translation->offset, shift);

	translation->offset = last_frame + emu_unpack(get_number(in), shift) - page;
	translation->range_start = page;
	translation->range_end = page + (1ULL << shift);
	if (tag & EMU_MISS_RANGE) {
		translation->range_start += get_pages(in);
		translation->range_end += get_pages(in);
	}
}

static inline bool is_page_shift(u8 shift)
{
	return shift == EMU_SHIFT_4K || shift == EMU_SHIFT_2M || shift == EMU_SHIFT_1G;
}

static inline bool get_miss(struct emu_codec *codec, struct emu_miss *miss, u8 tag, const u8 **in)
{
	struct emu_site *site = get_site(codec, tag, in);
	struct emu_translation *translation = &site->translation;
	u8 source = tag & EMU_MISS_SOURCE;
	u64 va;

	if (tag & EMU_MISS_STRIDE)
		site->stride = emu_unzigzag(get_number(in));
	va = site->va + site->stride;

	if (source == EMU_SOURCE_STREAM) {
		get_translation(site, va, tag, in);
		emu_codec_remember(codec, va, translation);
	} else if (tag & (EMU_MISS_KIND | EMU_MISS_RANGE)) {
		return false;
	} else if (source == EMU_SOURCE_LARGE) {
		*translation = *emu_codec_large(codec, va);
	} else if (source == EMU_SOURCE_SMALL) {
		*translation = *emu_codec_small(codec, va);
	}
	site->va = va;

	miss->pc = site->pc;
	miss->va = va;
	miss->pa = va + translation->offset;
	miss->range_start = translation->range_start;
	miss->range_end = translation->range_end;
	miss->thread = codec->thread;
	miss->page_shift = translation->page_shift;
	miss->access = site->access;
	miss->perms = translation->perms;
	return miss->access <= EMU_KERNEL && is_page_shift(miss->page_shift);
}

static void predict_detail(struct emu_decoder *decoder, u8 flags)
{
	struct emu_codec *codec = &decoder->codec;
	struct emu_miss *miss = &decoder->miss;

	miss->reserved = *emu_codec_mark(codec, miss->va);
	for (u32 level = 0; level < EMU_LEVELS; level++) {
		u64 table = level < emu_leaf_level(miss) ? 0 : *emu_codec_table(codec, miss->va, level);

		miss->entries[level] = emu_entry_in(table, miss->va, level);
	}
	if (!(flags & EMU_DETAIL_LINE))
		emu_implied_line(miss, miss->line);
}

/* Reads the details that follow a miss in the stream. Returns their end. */
static const u8 *get_detail(struct emu_decoder *decoder, u8 flags, const u8 *in)
{
	struct emu_miss *miss = &decoder->miss;

	for (u32 level = 0; level < EMU_LEVELS; level++)
		if (flags >> level & 1)
			*emu_codec_table(&decoder->codec, miss->va, level) += get_pages(&in);
	if (flags & EMU_DETAIL_MARK)
		*emu_codec_mark(&decoder->codec, miss->va) ^= true;
	if (!(flags & EMU_DETAIL_LINE))
		return in;
	memcpy(miss->line, in, sizeof(miss->line));
	return in + sizeof(miss->line);
}

static void get_range(u64 *start, u64 *end, u64 address, const u8 **in)
{
	*start = emu_page_base(address, EMU_SHIFT_4K) + get_pages(in);
	*end = emu_page_base(address, EMU_SHIFT_4K) + get_pages(in);
}

static bool get_path(struct emu_host_path *path, const u8 **in)
{
	path->shift = get_byte(in);
	path->offset += get_pages(in);
	for (u32 level = 0; level < EMU_LEVELS; level++)
		path->tables[level] += get_pages(in);
	return !path->shift || is_page_shift(path->shift);
}

/* Reads the two halves, which follow a miss and its details. Returns their end, or NULL. */
static const u8 *get_nested(struct emu_decoder *decoder, const u8 *in)
{
	struct emu_codec *codec = &decoder->codec;
	struct emu_nested *nested = &decoder->nested;
	struct emu_miss *miss = &decoder->miss;
	struct emu_translation *guest = emu_codec_guest(codec, miss->va);
	struct emu_host_block *block;
	u8 flags = get_byte(&in);

	if (flags & EMU_NESTED_GUEST) {
		guest->page_shift = get_byte(&in);
		guest->offset += get_pages(&in);
		get_range(&guest->range_start, &guest->range_end, miss->va, &in);
	}
	nested->guest_pa = miss->va + guest->offset;
	nested->guest_range_start = guest->range_start;
	nested->guest_range_end = guest->range_end;
	nested->guest_shift = guest->page_shift;

	block = emu_codec_host_block(codec, nested->guest_pa);
	if (flags & EMU_NESTED_HOST_RANGE)
		get_range(&block->range_start, &block->range_end, nested->guest_pa, &in);
	if (!is_page_shift(guest->page_shift) || (flags & EMU_NESTED_DATA && !get_path(&block->path, &in)))
		return NULL;
	nested->host_range_start = block->range_start;
	nested->host_range_end = block->range_end;
	emu_path_follow(&block->path, nested->guest_pa, &nested->data);
	nested->data.pa = nested->data.shift ? miss->pa : 0;

	for (u32 level = 0; level < EMU_LEVELS; level++) {
		static const struct emu_host_path no_path;
		u64 gpa = miss->entries[level];
		struct emu_host_path *path = emu_codec_host_table(codec, gpa, level);

		if (flags >> level & 1 && !(gpa && get_path(path, &in)))
			return NULL;
		emu_path_follow(gpa ? path : &no_path, gpa, &nested->tables[level]);
	}
	miss->nested = nested;
	return in;
}

static void get_span(struct emu_codec *codec, u64 *start, u64 *end, const u8 **in)
{
	codec->address += get_pages(in);
	*start = codec->address;
	*end = *start + get_pages(in);
}

static bool get_name(struct emu_decoder *decoder, const u8 **in)
{
	u64 length = get_number(in);

	if (length >= EMU_NAME_MAX || memchr(*in, '\0', length))
		return false;
	memcpy(decoder->name, *in, length);
	decoder->name[length] = '\0';
	*in += length;
	return true;
}

static bool get_region(struct emu_decoder *decoder, const u8 **in)
{
	struct emu_region *region = &decoder->region;

	*region = (struct emu_region){ .time_ns = decoder->codec.time_ns };
	region->change = get_byte(in);
	region->kind = get_byte(in);
	get_span(&decoder->codec, &region->start, &region->end, in);
	if (emu_region_has_name(region)) {
		region->file_offset = get_pages(in);
		region->name = decoder->name;
		if (!get_name(decoder, in))
			return false;
	}
	return region->change == EMU_REGION_GONE ||
	       (region->change < EMU_REGION_GONE && region->kind <= EMU_REGION_NAMED);
}

static bool get_window(struct emu_decoder *decoder, const u8 **in)
{
	struct emu_window *window = &decoder->window;
	u64 index = get_number(in);

	window->index = index;
	get_span(&decoder->codec, &window->start, &window->end, in);
	for (u32 level = 0; level < EMU_ORDERED_LEVELS; level++)
		window->bases[level] = get_pages(in);
	return index < (decoder->is_nested ? EMU_DIMENSIONS : 1) * EMU_MAX_WINDOWS &&
	       decoder->version >= 2;
}

static bool get_mark(struct emu_decoder *decoder, const u8 **in)
{
	u64 kind = get_number(in);

	decoder->mark = (struct emu_mark){ kind, get_number(in) };
	return kind < EMU_NR_MARKS && decoder->mark.value < EMU_MARK_LIMIT && decoder->is_sampled &&
	       decoder->version >= 4;
}

/* Returns the event's end, or NULL. Kept apart so that a miss's cursor stays in a register. */
static const u8 *get_other(struct emu_decoder *decoder, u8 tag, const u8 *in)
{
	struct emu_invalidation *inval = &decoder->invalidation;
	struct emu_event *event = &decoder->event;
	u64 action;

	switch (tag) {
	case EMU_TAG_INVALIDATION:
	case EMU_TAG_FLUSH:
		event->type = EMU_EVENT_INVALIDATION;
		event->invalidation = inval;
		inval->everything = tag == EMU_TAG_FLUSH;
		inval->stride_shift = get_byte(&in);
		get_span(&decoder->codec, &inval->start, &inval->end, &in);
		return in;
	case EMU_TAG_REGION:
		event->type = EMU_EVENT_REGION;
		event->region = &decoder->region;
		return get_region(decoder, &in) ? in : NULL;
	case EMU_TAG_CONTROL:
		event->type = EMU_EVENT_CONTROL;
		action = get_number(&in);
		event->control = action;
		return action <= EMU_RESET ? in : NULL;
	case EMU_TAG_PROCESS_START:
		event->type = EMU_EVENT_PROCESS_START;
		return set_id(&event->parent, get_number(&in)) ? in : NULL;
	case EMU_TAG_PROCESS_END:
		event->type = EMU_EVENT_PROCESS_END;
		return in;
	case EMU_TAG_THREAD_START:
	case EMU_TAG_THREAD_END:
		event->type = tag == EMU_TAG_THREAD_START ? EMU_EVENT_THREAD_START :
							    EMU_EVENT_THREAD_END;
		return set_id(&event->thread, get_number(&in)) ? in : NULL;
	case EMU_TAG_WINDOW:
		event->type = EMU_EVENT_WINDOW;
		event->window = &decoder->window;
		return get_window(decoder, &in) ? in : NULL;
	case EMU_TAG_MARK:
		event->type = EMU_EVENT_MARK;
		event->mark = &decoder->mark;
		return get_mark(decoder, &in) ? in : NULL;
	default:
		return NULL;
	}
}

size_t emu_decode(struct emu_decoder *decoder, const u8 bytes[EMU_EVENT_MAX])
{
	struct emu_event *event = &decoder->event;
	const u8 *in = bytes;
	u8 tag, detail = 0;
	bool nested;

	if (*in >= EMU_TAG_PROCESS && !get_context(&decoder->codec, &in))
		return 0;
	event->process = decoder->codec.process;
	event->time_ns = decoder->codec.time_ns;

	nested = decoder->is_nested && take_tag(&in, EMU_TAG_NESTED);
	tag = get_byte(&in);
	if (tag == EMU_TAG_DETAIL && decoder->version >= 2) {
		detail = get_byte(&in);
		tag = get_byte(&in);
		if (detail & ~EMU_DETAIL_FLAGS || tag >= EMU_TAG_PROCESS)
			return 0;
	} else if (tag >= EMU_TAG_PROCESS) {
		in = nested ? NULL : get_other(decoder, tag, in);
		return in ? in - bytes : 0;
	}
	event->type = EMU_EVENT_MISS;
	event->miss = &decoder->miss;
	if (nested != decoder->is_nested || !get_miss(&decoder->codec, &decoder->miss, tag, &in))
		return 0;
	if (detail)
		in = get_detail(decoder, detail, in);
	if (nested || decoder->needs & EMU_NEEDS_DETAIL)
		predict_detail(decoder, detail);
	if (nested)
		in = get_nested(decoder, in);
	return in ? in - bytes : 0;
}
