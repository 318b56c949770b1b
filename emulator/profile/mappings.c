// SPDX-License-Identifier: GPL-2.0
/* Follows an address space in a sorted array of pieces, of fixed size. */
#include "mappings.h"

#include "record.h"
#include "search.h"

/* One spare place, because a new piece is inserted before the victim is chosen. */
#define CAPACITY	(EMU_MAX_PIECES + 1)

/* The victim is the least valuable of this many pieces, evenly spaced. */
#define CANDIDATES	16
/* Favours file mappings: code has few walks of its own, but its file names the PCs. */
#define FILE_BONUS	512

int emu_mappings_init(struct emu_mappings *mappings, struct emu_pool *pool)
{
	mappings->pieces = emu_pool_alloc(pool, CAPACITY * sizeof(*mappings->pieces));
	mappings->slots = emu_pool_alloc(pool, CAPACITY * sizeof(*mappings->slots));
	return mappings->pieces && mappings->slots ? 0 : -ENOMEM;
}

static inline u64 end_of(const void *pieces, size_t index)
{
	return ((const struct emu_piece *)pieces)[index].end;
}

static inline u32 first_ending_after(const struct emu_mappings *mappings, u64 va)
{
	return emu_first_ending_after(mappings->pieces, mappings->nr_pieces, end_of, va);
}

const struct emu_piece *emu_mappings_find(const struct emu_mappings *mappings, u64 va)
{
	u32 index = first_ending_after(mappings, va);

	if (index == mappings->nr_pieces || mappings->pieces[index].start > va)
		return NULL;
	return &mappings->pieces[index];
}

/* Removes the pieces from index @first up to @end. */
static void remove_pieces(struct emu_mappings *mappings, u32 first, u32 end)
{
	struct emu_piece *pieces = mappings->pieces;

	if (first == end)
		return;
	for (u32 i = first; i < end; i++) {
		struct emu_mapping *mapping = pieces[i].mapping;

		if (--mapping->pieces)
			continue;
		mappings->ended(mappings->context, mapping);
		mapping->next_free = mappings->free;
		mappings->free = mapping;
	}
	memmove(pieces + first, pieces + end, (mappings->nr_pieces - end) * sizeof(*pieces));
	mappings->nr_pieces -= end - first;
}

/* A piece is worth its mapping's walks so far, plus one likely walk for each of its pages. */
static u64 value_of(const struct emu_piece *piece)
{
	return piece->mapping->walks + ((piece->end - piece->start) >> EMU_SHIFT_4K) +
	       (piece->mapping->name >= EMU_FIRST_STORED_NAME ? FILE_BONUS : 0);
}

static void forget_a_piece(struct emu_mappings *mappings)
{
	const u32 spacing = CAPACITY / CANDIDATES;
	u32 victim = mappings->hand++ % spacing;

	for (u32 i = victim + spacing; i < CAPACITY; i += spacing)
		if (value_of(&mappings->pieces[i]) < value_of(&mappings->pieces[victim]))
			victim = i;
	remove_pieces(mappings, victim, victim + 1);
}

static void insert_piece(struct emu_mappings *mappings, u32 index, struct emu_piece piece)
{
	struct emu_piece *at = mappings->pieces + index;

	memmove(at + 1, at, (mappings->nr_pieces - index) * sizeof(*at));
	*at = piece;
	piece.mapping->pieces++;
	if (++mappings->nr_pieces == CAPACITY)
		forget_a_piece(mappings);
}

void emu_mappings_remove(struct emu_mappings *mappings, u64 start, u64 end)
{
	struct emu_piece *pieces = mappings->pieces;
	u32 first = first_ending_after(mappings, start), next;

	if (first < mappings->nr_pieces && pieces[first].start < start) {
		struct emu_piece above = { end, pieces[first].end, pieces[first].mapping };

		pieces[first++].end = start;
		if (above.start < above.end) {
			insert_piece(mappings, first, above);
			return;
		}
	}
	next = first_ending_after(mappings, end);
	if (next < mappings->nr_pieces && pieces[next].start < end)
		pieces[next].start = end;
	remove_pieces(mappings, first, next);
}

void emu_mappings_add(struct emu_mappings *mappings, u64 start, u64 end, u64 offset, u16 name)
{
	struct emu_mapping *mapping = mappings->free;

	if (mapping)
		mappings->free = mapping->next_free;
	else
		mapping = &mappings->slots[mappings->nr_slots++];
	*mapping = (struct emu_mapping){
		.start = start,
		.end = end,
		.offset = offset,
		.name = name,
	};
	insert_piece(mappings, first_ending_after(mappings, start),
		     (struct emu_piece){ start, end, mapping });
}

bool emu_mappings_grow(struct emu_mappings *mappings, u64 start, u64 end, u16 name)
{
	u32 index = first_ending_after(mappings, start);
	struct emu_piece *below = index ? &mappings->pieces[index - 1] : NULL;

	if (!below || below->end != start || below->mapping->name != name)
		return false;
	below->end = end;
	if (below->mapping->end < end)
		below->mapping->end = end;
	return true;
}
