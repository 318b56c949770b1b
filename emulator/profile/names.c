// SPDX-License-Identifier: GPL-2.0
/* A hash table of names, each known by the number of its first block. */
#include "names.h"

#include "record.h"

#define BLOCK_BYTES	56

struct emu_name_block {
	char bytes[BLOCK_BYTES];	/* padded with NULs, if there is room for any */
	u16 rest;
	/* In a name's first block only. */
	u16 holders;
	u16 bucket;
	u16 next_in_bucket;
};

static const char *const fixed_names[EMU_FIRST_STORED_NAME] = {
	[EMU_NAME_UNKNOWN] = "[unknown]",
	[EMU_NAME_ANONYMOUS] = "[anonymous]",
	[EMU_NAME_HEAP] = "[heap]",
	[EMU_NAME_STACK] = "[stack]",
	[EMU_NAME_UNNAMED] = "[unnamed]",
};

int emu_names_init(struct emu_names *names, struct emu_pool *pool)
{
	names->never_used = EMU_FIRST_STORED_NAME;
	names->room = EMU_NAME_BLOCKS - EMU_FIRST_STORED_NAME;
	names->blocks = emu_pool_alloc(pool, EMU_NAME_BLOCKS * sizeof(*names->blocks));
	names->buckets = emu_pool_zalloc(pool, EMU_NAME_BUCKETS * sizeof(*names->buckets));
	return names->blocks && names->buckets ? 0 : -ENOMEM;
}

/* FNV-1a. */
static u32 bucket_of(const char *string, size_t length)
{
	u32 hash = 2166136261U;

	while (length--)
		hash = (hash ^ (u8)*string++) * 16777619U;
	return (hash ^ hash >> 16) % EMU_NAME_BUCKETS;
}

static size_t first_part(size_t length)
{
	return length < BLOCK_BYTES ? length : BLOCK_BYTES;
}

static bool spells(const struct emu_names *names, u16 block, const char *string, size_t length)
{
	for (; block; block = names->blocks[block].rest) {
		const char *bytes = names->blocks[block].bytes;
		size_t part = first_part(length);

		if (strnlen(bytes, BLOCK_BYTES) != part || memcmp(bytes, string, part))
			return false;
		string += part;
		length -= part;
	}
	return !length;
}

static u16 take_block(struct emu_names *names)
{
	u16 block = names->free;

	names->room--;
	if (!block)
		return names->never_used++;
	names->free = names->blocks[block].rest;
	return block;
}

static u16 store(struct emu_names *names, const char *string, size_t length)
{
	u16 name = 0, *link = &name;

	while (length) {
		size_t part = first_part(length);
		struct emu_name_block *block;

		*link = take_block(names);
		block = memset(&names->blocks[*link], 0, sizeof(*block));
		memcpy(block->bytes, string, part);
		link = &block->rest;
		string += part;
		length -= part;
	}
	return name;
}

u16 emu_names_add(struct emu_names *names, const char *string)
{
	size_t length = strnlen(string, EMU_NAME_MAX - 1);
	u32 bucket = bucket_of(string, length);
	u16 name = names->buckets[bucket];

	while (name && !spells(names, name, string, length))
		name = names->blocks[name].next_in_bucket;
	if (!name && length <= (size_t)names->room * BLOCK_BYTES) {
		name = store(names, string, length);
		names->blocks[name].bucket = bucket;
		names->blocks[name].next_in_bucket = names->buckets[bucket];
		names->buckets[bucket] = name;
	}
	emu_names_hold(names, name);
	return name;
}

void emu_names_hold(struct emu_names *names, u16 name)
{
	if (name >= EMU_FIRST_STORED_NAME)
		names->blocks[name].holders++;
}

void emu_names_release(struct emu_names *names, u16 name)
{
	u16 *link;

	if (name < EMU_FIRST_STORED_NAME || --names->blocks[name].holders)
		return;

	link = &names->buckets[names->blocks[name].bucket];
	while (*link != name)
		link = &names->blocks[*link].next_in_bucket;
	*link = names->blocks[name].next_in_bucket;

	while (name) {
		u16 rest = names->blocks[name].rest;

		names->blocks[name].rest = names->free;
		names->free = name;
		names->room++;
		name = rest;
	}
}

void emu_names_print(const struct emu_names *names, u16 name, struct emu_text *text)
{
	if (name < EMU_FIRST_STORED_NAME) {
		emu_print(text, "%s", fixed_names[name]);
		return;
	}
	for (; name; name = names->blocks[name].rest)
		emu_print_escaped(text, names->blocks[name].bytes, BLOCK_BYTES);
}
