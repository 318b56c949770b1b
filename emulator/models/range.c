// SPDX-License-Identifier: GPL-2.0
/*
 * The range TLB of Redundant Memory Mappings: fully associative and LRU, with
 * entries that each translate a contiguous range of any length. A hit removes
 * the page walk.
 */
#include "assoc.h"
#include "invlpg.h"
#include "model.h"

enum { PARAM_ENTRIES, PARAM_MIN_PAGES, NR_PARAMS };

static const struct emu_param params[NR_PARAMS + 1] = {
	[PARAM_ENTRIES] = { .key = "entries", .initial = 32, .min = 1, .max = EMU_MAX_WAYS },
	[PARAM_MIN_PAGES] = { .key = "min_pages", .initial = 8, .min = 1, .max = EMU_MAX_PAGES },
};

enum { HITS, MISSES, FILLS };

static const char *const counters[] = {
	[HITS] = "hits",
	[MISSES] = "misses",
	[FILLS] = "fills",
	NULL
};

struct range_entry {
	u64 start;
	u64 end;
	u64 offset;
	u8 perms;
};

struct range_tlb {
	/* Disjoint, and most recently used first: a usual hit ends the search early. */
	struct range_entry *entries;
	u32 used;
	u32 capacity;
	u64 min_size;
};

static int range_init(struct emu_model *model, struct emu_text *error)
{
	struct range_tlb *tlb = model->state;

	(void)error;
	tlb->capacity = emu_model_param(model, PARAM_ENTRIES);
	tlb->min_size = emu_model_param(model, PARAM_MIN_PAGES) << EMU_SHIFT_4K;
	tlb->entries = emu_zalloc(tlb->capacity * sizeof(*tlb->entries));
	return tlb->entries ? 0 : -ENOMEM;
}

static void range_destroy(struct emu_model *model)
{
	struct range_tlb *tlb = model->state;

	emu_free(tlb->entries);
}

/* Makes @entry the first, and closes the gap by overwriting number @vacated. */
static void put_first(struct range_tlb *tlb, struct range_entry entry, u32 vacated)
{
	memmove(tlb->entries + 1, tlb->entries, vacated * sizeof(entry));
	tlb->entries[0] = entry;
}

static void drop_entry(struct range_tlb *tlb, u32 index)
{
	tlb->used--;
	memmove(tlb->entries + index, tlb->entries + index + 1,
		(tlb->used - index) * sizeof(*tlb->entries));
}

static bool lookup(struct range_tlb *tlb, const struct emu_miss *miss)
{
	for (u32 i = 0; i < tlb->used; i++) {
		const struct range_entry *entry = &tlb->entries[i];

		if (miss->va - entry->start >= entry->end - entry->start)
			continue;
		/* The mapping changed, yet no INVLPG fell inside this entry. */
		if (entry->offset != emu_miss_offset(miss) || entry->perms != miss->perms) {
			drop_entry(tlb, i);
			return false;
		}
		if (i)
			put_first(tlb, *entry, i);
		return true;
	}
	return false;
}

static void fill(struct range_tlb *tlb, const struct emu_miss *miss)
{
	struct range_entry entry = {
		.start = miss->range_start,
		.end = miss->range_end,
		.offset = emu_miss_offset(miss),
		.perms = miss->perms,
	};

	/* A range that has grown supersedes the entries for its parts. */
	for (u32 i = tlb->used; i--;)
		if (tlb->entries[i].start < entry.end && entry.start < tlb->entries[i].end)
			drop_entry(tlb, i);

	if (tlb->used < tlb->capacity)
		tlb->used++;
	put_first(tlb, entry, tlb->used - 1);
}

static void range_walk(struct emu_model *model, const struct emu_miss *miss)
{
	struct range_tlb *tlb = model->state;

	if (lookup(tlb, miss)) {
		model->counters[HITS]++;
		return;
	}
	model->counters[MISSES]++;
	if (emu_miss_range_size(miss) >= tlb->min_size) {
		fill(tlb, miss);
		model->counters[FILLS]++;
	}
}

static void range_invalidate(struct emu_model *model, const struct emu_invalidation *inval)
{
	struct range_tlb *tlb = model->state;

	for (u32 i = tlb->used; i--;)
		if (emu_invlpg_drops(inval, tlb->entries[i].start, tlb->entries[i].end - 1))
			drop_entry(tlb, i);
}

const struct emu_model_ops emu_range_ops = {
	.name = "range",
	.params = params,
	.counters = counters,
	.state_size = sizeof(struct range_tlb),
	.init = range_init,
	.destroy = range_destroy,
	.walk = range_walk,
	.invalidate = range_invalidate,
};
