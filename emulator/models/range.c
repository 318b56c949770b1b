// SPDX-License-Identifier: GPL-2.0
/*
 * The range TLB of Redundant Memory Mappings: fully associative and LRU, with
 * entries that each translate a contiguous range of any length. A hit removes
 * the page walk.
 */
#include "ages.h"
#include "assoc.h"
#include "invlpg.h"
#include "model.h"
#include "range_table.h"
#include "search.h"

enum { PARAM_ENTRIES, PARAM_MIN_PAGES, PARAM_TABLE, NR_PARAMS };

static const struct emu_param params[NR_PARAMS + 1] = {
	[PARAM_ENTRIES] = { .key = "entries", .initial = 32, .min = 1, .max = EMU_MAX_WAYS },
	[PARAM_MIN_PAGES] = { .key = "min_pages", .initial = 8, .min = 1, .max = EMU_MAX_PAGES },
	[PARAM_TABLE] = { .key = "table", .initial = 1024, .min = 1, .max = EMU_MAX_TABLE_RANGES },
};

enum { HITS, MISSES, FILLS, MRU_HITS, FILL_NODES, UNLISTED_FILLS, INVALIDATED };

static const char *const counters[] = {
	[HITS] = "hits",
	[MISSES] = "misses",
	[FILLS] = "fills",
	[MRU_HITS] = "mru_hits",
	[FILL_NODES] = "fill_nodes",
	[UNLISTED_FILLS] = "unlisted_fills",
	[INVALIDATED] = "invalidated",
	NULL
};

static const struct emu_scheme schemes[] = {
	{
		.meaning = "removed by a range TLB",
		.outcomes = { { HITS, "0" }, { MISSES, "walk" } },
	},
	{ .meaning = NULL }
};

static const struct emu_metric metrics[] = {
	{ "hits that the MRU pointer served, with no search", "mru_hits / hits", true },
	{ "range-table nodes read for a fill", "fill_nodes / fills", false },
	{ .meaning = NULL }
};

struct range_entry {
	struct emu_age age;	/* first, so that a link is also its entry */
	u64 start;
	u64 end;
	u64 offset;
	u8 perms;
};

struct range_tlb {
	/* The entries in use, which are disjoint, by address; then the free ones. */
	struct range_entry **sorted;
	u32 used;
	u32 capacity;
	u64 min_size;
	/* Covers nothing, and closes the ring of ages. */
	struct range_entry ring;
	const struct range_entry *mru;	/* the newest entry, or @ring if it was dropped */
	struct emu_range_table table;
};

static int range_init(struct emu_model *model, struct emu_pool *pool, struct emu_text *error)
{
	struct range_tlb *tlb = model->state;
	struct range_entry *entries;

	(void)error;
	tlb->capacity = emu_model_param(model, PARAM_ENTRIES);
	tlb->min_size = emu_model_param(model, PARAM_MIN_PAGES) << EMU_SHIFT_4K;
	model->warm_up = emu_warm_up_for(tlb->capacity);
	emu_ages_init(&tlb->ring.age);
	tlb->mru = &tlb->ring;
	tlb->sorted = emu_pool_alloc(pool, tlb->capacity * sizeof(*tlb->sorted));
	entries = emu_pool_alloc(pool, tlb->capacity * sizeof(*entries));
	if (!tlb->sorted || !entries)
		return -ENOMEM;
	for (u32 i = 0; i < tlb->capacity; i++)
		tlb->sorted[i] = &entries[i];
	return emu_range_table_init(&tlb->table, emu_model_param(model, PARAM_TABLE), pool);
}

static void make_newest(struct range_tlb *tlb, struct range_entry *entry)
{
	emu_age_link_newest(&tlb->ring.age, &entry->age);
	tlb->mru = entry;
}

static inline u64 end_of(const void *sorted, size_t index)
{
	return ((struct range_entry *const *)sorted)[index]->end;
}

static inline u32 first_ending_after(const struct range_tlb *tlb, u64 va)
{
	return emu_first_ending_after(tlb->sorted, tlb->used, end_of, va);
}

/* Moves an entry within tlb->sorted, and shifts the entries in between by one place. */
static inline void move_entry(struct range_tlb *tlb, u32 from, u32 to)
{
	struct range_entry **sorted = tlb->sorted, *entry = sorted[from];

	if (from < to)
		memmove(sorted + from, sorted + from + 1, (to - from) * sizeof(*sorted));
	else
		memmove(sorted + to + 1, sorted + to, (from - to) * sizeof(*sorted));
	sorted[to] = entry;
}

static void drop_entry(struct range_tlb *tlb, u32 index)
{
	if (tlb->mru == tlb->sorted[index])
		tlb->mru = &tlb->ring;
	emu_age_unlink(&tlb->sorted[index]->age);
	move_entry(tlb, index, --tlb->used);
}

/* @index is that of the first entry that ends after the walk's address. */
static void fill(struct range_tlb *tlb, const struct emu_miss *miss, u32 index)
{
	struct range_entry *entry;
	u32 taken;

	/* A range that has grown supersedes the entries for its parts. */
	while (index < tlb->used && tlb->sorted[index]->start < miss->range_end)
		drop_entry(tlb, index);
	while (index && tlb->sorted[index - 1]->end > miss->range_start)
		drop_entry(tlb, --index);

	if (tlb->used < tlb->capacity) {
		taken = tlb->used++;
	} else {
		struct range_entry *oldest = (struct range_entry *)tlb->ring.age.newer;

		taken = first_ending_after(tlb, oldest->start);
		emu_age_unlink(&oldest->age);
		index -= taken < index;
	}
	entry = tlb->sorted[taken];
	move_entry(tlb, taken, index);
	entry->start = miss->range_start;
	entry->end = miss->range_end;
	entry->offset = emu_miss_offset(miss);
	entry->perms = miss->perms;
	make_newest(tlb, entry);
}

static bool is_current(const struct range_entry *entry, const struct emu_miss *miss)
{
	return entry->offset == emu_miss_offset(miss) && entry->perms == miss->perms;
}

static emu_out_of_line void search(struct emu_model *model, const struct emu_miss *miss)
{
	struct range_tlb *tlb = model->state;
	u32 index = first_ending_after(tlb, miss->va);

	if (index < tlb->used && tlb->sorted[index]->start <= miss->va) {
		struct range_entry *entry = tlb->sorted[index];

		if (is_current(entry, miss)) {
			emu_age_unlink(&entry->age);
			make_newest(tlb, entry);
			model->counters[HITS]++;
			return;
		}
		/* The mapping changed, yet no INVLPG fell inside this entry. */
		drop_entry(tlb, index);
	}
	model->counters[MISSES]++;
	if (emu_miss_range_size(miss) >= tlb->min_size) {
		bool listed;

		fill(tlb, miss, index);
		model->counters[FILLS]++;
		model->counters[FILL_NODES] +=
			emu_range_table_fetch(&tlb->table, miss->range_start, miss->range_end, &listed);
		model->counters[UNLISTED_FILLS] += !listed;
	}
}

static void range_walk(struct emu_model *model, const struct emu_miss *miss)
{
	struct range_tlb *tlb = model->state;
	const struct range_entry *mru = tlb->mru;

	if (miss->va >= mru->start && miss->va < mru->end && is_current(mru, miss)) {
		model->counters[HITS]++;
		model->counters[MRU_HITS]++;
	} else {
		search(model, miss);
	}
}

static void range_invalidate(struct emu_model *model, const struct emu_invalidation *inval)
{
	struct range_tlb *tlb = model->state;
	u32 first = inval->everything ? 0 : first_ending_after(tlb, inval->start);

	for (u32 i = tlb->used; i-- > first;) {
		if (emu_invlpg_drops(inval, tlb->sorted[i]->start, tlb->sorted[i]->end - 1)) {
			drop_entry(tlb, i);
			model->counters[INVALIDATED]++;
		}
	}
	emu_range_table_remove(&tlb->table, inval->start, inval->end);
}

static const struct emu_model_ops range_ops = {
	.name = "range",
	.params = params,
	.counters = counters,
	.schemes = schemes,
	.metrics = metrics,
	.state_size = sizeof(struct range_tlb),
	.needs = EMU_NEEDS_PHYSICAL,
	.init = range_init,
	.walk = range_walk,
	.invalidate = range_invalidate,
};

EMU_MODEL(range_ops);
