// SPDX-License-Identifier: GPL-2.0
/*
 * Range TLBs of every size from 1 to 128 at once, each with exactly the misses of `range`.
 *
 * LRU stack distances would not give that: once a range has grown, a small TLB refetches
 * it whole, while a large one still hits in the old part. So there is one list in LRU
 * order, and each entry has a bit for every size of TLB that holds it.
 *
 * While no range changes, the list is a plain stack, of which each size has the top. The
 * bits then follow from an entry's depth, and are not kept up to date.
 */
#include "ages.h"
#include "model.h"

#define NR_SIZES	128
#define ALL_SIZES	(~(emu_u128)0)
#define ROOM_BITS	8
/* The walks between two checks of whether the list is a plain stack again. */
#define STACK_CHECK	32
/* Enough even if no two sizes share an entry. Entry 0 closes the ring. */
#define NR_ENTRIES	(NR_SIZES * (NR_SIZES + 1) / 2 + 1)

enum { PARAM_MIN_PAGES, NR_PARAMS };

static const struct emu_param params[NR_PARAMS + 1] = {
	[PARAM_MIN_PAGES] = { .key = "min_pages", .initial = 8, .min = 1, .max = EMU_MAX_PAGES },
};

/*
 * The stored counters differ from the reported ones (see sizes_derive()). HITS stores every
 * walk, and each size stores its misses minus the misses of the next smaller size.
 */
enum { HITS, MISSES_1, MISSES_128 = NR_SIZES };

static const char *const counters[] = {
	[HITS] = "hits_128",
	[MISSES_1] = "misses_1",
	"misses_2", "misses_3", "misses_4", "misses_5", "misses_6", "misses_7", "misses_8",
	"misses_9", "misses_10", "misses_11", "misses_12", "misses_13", "misses_14", "misses_15",
	"misses_16", "misses_17", "misses_18", "misses_19", "misses_20", "misses_21",
	"misses_22", "misses_23", "misses_24", "misses_25", "misses_26", "misses_27",
	"misses_28", "misses_29", "misses_30", "misses_31", "misses_32", "misses_33",
	"misses_34", "misses_35", "misses_36", "misses_37", "misses_38", "misses_39",
	"misses_40", "misses_41", "misses_42", "misses_43", "misses_44", "misses_45",
	"misses_46", "misses_47", "misses_48", "misses_49", "misses_50", "misses_51",
	"misses_52", "misses_53", "misses_54", "misses_55", "misses_56", "misses_57",
	"misses_58", "misses_59", "misses_60", "misses_61", "misses_62", "misses_63",
	"misses_64", "misses_65", "misses_66", "misses_67", "misses_68", "misses_69",
	"misses_70", "misses_71", "misses_72", "misses_73", "misses_74", "misses_75",
	"misses_76", "misses_77", "misses_78", "misses_79", "misses_80", "misses_81",
	"misses_82", "misses_83", "misses_84", "misses_85", "misses_86", "misses_87",
	"misses_88", "misses_89", "misses_90", "misses_91", "misses_92", "misses_93",
	"misses_94", "misses_95", "misses_96", "misses_97", "misses_98", "misses_99",
	"misses_100", "misses_101", "misses_102", "misses_103", "misses_104", "misses_105",
	"misses_106", "misses_107", "misses_108", "misses_109", "misses_110", "misses_111",
	"misses_112", "misses_113", "misses_114", "misses_115", "misses_116", "misses_117",
	"misses_118", "misses_119", "misses_120", "misses_121", "misses_122", "misses_123",
	"misses_124", "misses_125", "misses_126", "misses_127", "misses_128",
	NULL
};

static const struct emu_scheme schemes[] = {
	{
		.meaning = "removed by a range TLB of 128 entries",
		.outcomes = { { HITS, "0" }, { MISSES_128, "walk" } },
	},
	{ .meaning = NULL }
};

struct shared_entry {
	struct emu_age age;		/* first, so that a link is also its entry */
	u64 start;
	u64 end;
	emu_u128 sizes;			/* bit N is for the TLB of N + 1 entries */
	u64 offset;
	struct shared_entry *next;	/* in the spare list, or in overlapping()'s list */
	u8 perms;
};

struct range_sizes {
	struct shared_entry *ring;	/* covers nothing, and closes the ring of ages */
	struct shared_entry *unused;	/* the first entry that has never been used */
	struct shared_entry *spare;
	u64 min_size;
	/* Each size's count of free entries, bit-sliced: word B has bit B of all 128 counts. */
	emu_u128 room[ROOM_BITS];
	emu_u128 capacity[ROOM_BITS];	/* each size's capacity, sliced like @room */
	bool is_stack;
	u32 depth;			/* the number of entries, while @is_stack */
	u32 unchecked_walks;
};

static int sizes_init(struct emu_model *model, struct emu_pool *pool, struct emu_text *error)
{
	struct range_sizes *tlbs = model->state;

	(void)error;
	model->warm_up = emu_warm_up_for(NR_SIZES);
	tlbs->min_size = emu_model_param(model, PARAM_MIN_PAGES) << EMU_SHIFT_4K;
	tlbs->ring = emu_pool_alloc(pool, NR_ENTRIES * sizeof(*tlbs->ring));
	if (!tlbs->ring)
		return -ENOMEM;
	*tlbs->ring = (struct shared_entry){};
	emu_ages_init(&tlbs->ring->age);
	tlbs->unused = tlbs->ring + 1;
	for (u32 size = 1; size <= NR_SIZES; size++)
		for (u32 bit = 0; bit < ROOM_BITS; bit++)
			tlbs->capacity[bit] |= (emu_u128)(size >> bit & 1) << (size - 1);
	tlbs->is_stack = true;
	return 0;
}

static void add_room(struct range_sizes *tlbs, emu_u128 carry)
{
	for (u32 bit = 0; carry; bit++) {
		tlbs->room[bit] ^= carry;
		carry &= ~tlbs->room[bit];
	}
}

/* Takes room for one entry in each of @sizes that has room. Returns the sizes that are full. */
static emu_u128 take_room(struct range_sizes *tlbs, emu_u128 sizes)
{
	emu_u128 borrow = 0, full;

	for (u32 bit = 0; bit < ROOM_BITS; bit++)
		borrow |= tlbs->room[bit] & sizes;
	full = sizes & ~borrow;
	for (u32 bit = 0; borrow; bit++) {
		tlbs->room[bit] ^= borrow;
		borrow &= tlbs->room[bit];
	}
	return full;
}

static inline struct shared_entry *older(const struct shared_entry *entry)
{
	return (struct shared_entry *)entry->age.older;
}

static inline struct shared_entry *newer(const struct shared_entry *entry)
{
	return (struct shared_entry *)entry->age.newer;
}

/* Removes @entry from @sizes. Its age links stay intact, so that a loop can go on from it. */
static inline void take_out(struct range_sizes *tlbs, struct shared_entry *entry, emu_u128 sizes)
{
	entry->sizes &= ~sizes;
	if (entry->sizes)
		return;
	emu_age_unlink(&entry->age);
	entry->next = tlbs->spare;
	tlbs->spare = entry;
}

static void drop(struct range_sizes *tlbs, struct shared_entry *entry, emu_u128 sizes)
{
	add_room(tlbs, entry->sizes & sizes);
	take_out(tlbs, entry, sizes);
}

static void evict_oldest(struct range_sizes *tlbs, emu_u128 sizes)
{
	for (struct shared_entry *entry = newer(tlbs->ring); sizes; entry = newer(entry)) {
		emu_u128 lost = entry->sizes & sizes;

		sizes ^= lost;
		take_out(tlbs, entry, lost);
	}
}

static bool covers(const struct shared_entry *entry, const struct emu_miss *miss)
{
	return miss->va >= entry->start && miss->va < entry->end;
}

static bool translates(const struct shared_entry *entry, const struct emu_miss *miss)
{
	return covers(entry, miss) && entry->offset == emu_miss_offset(miss) &&
	       entry->perms == miss->perms;
}

/* A list of the entries that overlap [@start, @end). */
static struct shared_entry *overlapping(const struct range_sizes *tlbs, u64 start, u64 end)
{
	struct shared_entry *found = NULL, *ring = tlbs->ring;

	for (struct shared_entry *entry = older(ring); entry != ring; entry = older(entry)) {
		if (entry->start < end && entry->end > start) {
			entry->next = found;
			found = entry;
		}
	}
	return found;
}

static void add_entry(struct range_sizes *tlbs, const struct emu_miss *miss, emu_u128 sizes)
{
	struct shared_entry *entry = tlbs->spare ?: tlbs->unused++;

	if (tlbs->spare)
		tlbs->spare = entry->next;
	entry->start = miss->range_start;
	entry->end = miss->range_end;
	entry->offset = emu_miss_offset(miss);
	entry->perms = miss->perms;
	entry->sizes = sizes;
	emu_age_link_newest(&tlbs->ring->age, &entry->age);
}

/* @same is an entry for exactly this range that other sizes hold already, or NULL. */
static void fill(struct range_sizes *tlbs, const struct emu_miss *miss, emu_u128 sizes,
		 struct shared_entry *same)
{
	evict_oldest(tlbs, take_room(tlbs, sizes));
	if (same)
		same->sizes |= sizes;
	else
		add_entry(tlbs, miss, sizes);
}

static void leave_stack(struct range_sizes *tlbs)
{
	emu_u128 sizes = ALL_SIZES;

	if (!tlbs->is_stack)
		return;
	for (struct shared_entry *entry = older(tlbs->ring); entry != tlbs->ring; entry = older(entry)) {
		entry->sizes = sizes;
		sizes <<= 1;
	}
	for (u32 bit = 0; bit < ROOM_BITS; bit++)
		tlbs->room[bit] = tlbs->depth < NR_SIZES ? tlbs->capacity[bit] << tlbs->depth : 0;
	tlbs->is_stack = false;
}

static void check_for_stack(struct range_sizes *tlbs)
{
	struct shared_entry *entry = older(tlbs->ring);

	for (tlbs->depth = 0; entry != tlbs->ring; entry = older(entry))
		if (tlbs->depth == NR_SIZES || entry->sizes != ALL_SIZES << tlbs->depth++)
			return;
	tlbs->is_stack = true;
}

/* Sets *@missing to the sizes that miss. Returns false if the list would stop being a stack. */
static bool look_up_in_stack(struct range_sizes *tlbs, const struct emu_miss *miss, emu_u128 *missing)
{
	bool fills = emu_miss_range_size(miss) >= tlbs->min_size;
	u64 start = fills ? miss->range_start : miss->va, end = fills ? miss->range_end : miss->va + 1;
	struct shared_entry *entry = older(tlbs->ring);
	u32 depth = 0;

	for (; depth < tlbs->depth && !((entry->start < end) & (entry->end > start)); depth++)
		entry = older(entry);

	*missing = depth < tlbs->depth ? ~(ALL_SIZES << depth) : ALL_SIZES;
	if (depth < tlbs->depth) {
		if (!fills || entry->start != start || entry->end != end || !translates(entry, miss))
			return false;
		emu_age_unlink(&entry->age);
		emu_age_link_newest(&tlbs->ring->age, &entry->age);
	} else if (fills) {
		if (tlbs->depth == NR_SIZES)
			take_out(tlbs, newer(tlbs->ring), ALL_SIZES);
		else
			tlbs->depth++;
		add_entry(tlbs, miss, ALL_SIZES);
	}
	return true;
}

/* Returns the sizes that miss. */
static emu_u128 look_up(struct range_sizes *tlbs, const struct emu_miss *miss)
{
	bool fills = emu_miss_range_size(miss) >= tlbs->min_size;
	struct shared_entry *near, *entry, *next, *same = NULL;
	emu_u128 missing = ALL_SIZES;

	near = fills ? overlapping(tlbs, miss->range_start, miss->range_end) :
		       overlapping(tlbs, miss->va, miss->va + 1);
	for (entry = near; entry; entry = entry->next)
		if (translates(entry, miss))
			missing &= ~entry->sizes;

	for (entry = near; entry; entry = next) {
		next = entry->next;
		if (!translates(entry, miss)) {
			drop(tlbs, entry, missing);
			continue;
		}
		emu_age_unlink(&entry->age);
		emu_age_link_newest(&tlbs->ring->age, &entry->age);
		if (entry->start == miss->range_start && entry->end == miss->range_end)
			same = entry;
	}
	if (fills && missing)
		fill(tlbs, miss, missing, same);
	return missing;
}

static void sizes_walk(struct emu_model *model, const struct emu_miss *miss)
{
	struct range_sizes *tlbs = model->state;
	const struct shared_entry *newest = older(tlbs->ring);
	emu_u128 missing, changes;

	model->counters[HITS]++;
	if ((tlbs->is_stack || newest->sizes == ALL_SIZES) && translates(newest, miss))
		return;

	if (!tlbs->is_stack || !look_up_in_stack(tlbs, miss, &missing)) {
		leave_stack(tlbs);
		missing = look_up(tlbs, miss);
		if (++tlbs->unchecked_walks % STACK_CHECK == 0)
			check_for_stack(tlbs);
	}
	for (changes = missing ^ missing << 1; changes; changes &= changes - 1) {
		u32 bit = (u64)changes ? emu_lowest_bit((u64)changes) :
					 64 + emu_lowest_bit((u64)(changes >> 64));

		model->counters[MISSES_1 + bit] += missing >> bit & 1 ? 1 : -1;
	}
}

static void sizes_invalidate(struct emu_model *model, const struct emu_invalidation *inval)
{
	struct range_sizes *tlbs = model->state;

	for (struct shared_entry *entry = older(tlbs->ring); entry != tlbs->ring; entry = older(entry)) {
		if (emu_invlpg_drops(inval, entry->start, entry->end - 1)) {
			leave_stack(tlbs);
			drop(tlbs, entry, ALL_SIZES);
		}
	}
}

static u64 sizes_derive(const struct emu_model *model, u32 counter)
{
	u64 misses = 0;

	for (u32 i = MISSES_1; i <= (counter == HITS ? MISSES_128 : counter); i++)
		misses += model->counters[i];
	return counter == HITS ? model->counters[HITS] - misses : misses;
}

static const struct emu_model_ops range_sizes_ops = {
	.name = "range_sizes",
	.params = params,
	.counters = counters,
	.schemes = schemes,
	.state_size = sizeof(struct range_sizes),
	.needs = EMU_NEEDS_PHYSICAL,
	.init = sizes_init,
	.walk = sizes_walk,
	.invalidate = sizes_invalidate,
	.derive = sizes_derive,
};

EMU_MODEL(range_sizes_ops);
