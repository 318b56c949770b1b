// SPDX-License-Identifier: GPL-2.0
/*
 * Lookups, fills and invalidations in the TLB hierarchy.
 *
 * The L1s hold the pages that the trap engine leaves unpoisoned. Their hits
 * are never seen, so they cannot be LRU. The L2s see every L1 miss, are LRU,
 * and evict without regard to the L1s.
 */
#include "tlb.h"

#include "invlpg.h"

/* Past this many INVLPGs, testing each entry is cheaper than probing. */
#define MAX_PROBES	64

/* A tag is the page's address, with its shift in the unused low bits. */
#define TAG_SHIFT_MASK	0xffULL

const char *const emu_tlb_counter_names[] = {
	[EMU_TLB_L1_MISSES] = "l1_misses",
	[EMU_TLB_WALKS] = "walks",
	[EMU_TLB_WALKS_4K] = "walks_4k",
	[EMU_TLB_WALKS_2M] = "walks_2m",
	[EMU_TLB_WALKS_1G] = "walks_1g",
	[EMU_TLB_ITLB_MISSES] = "itlb_misses",
	[EMU_TLB_ITLB_WALKS] = "itlb_walks",
	[EMU_TLB_KERNEL_MISSES] = "kernel_misses",
	[EMU_TLB_KERNEL_WALKS] = "kernel_walks",
	[EMU_TLB_INVALIDATIONS] = "invalidations",
	[EMU_TLB_FLUSHES] = "flushes",
	NULL
};

/* Where pages of one size are held and counted. */
static const struct page_size {
	u8 shift;
	u8 data_l1;
	u8 fetch_l1;
	u8 l2;
	u8 walks;
} page_sizes[] = {
	{ EMU_SHIFT_4K, EMU_L1_4K, EMU_ITLB_4K, EMU_L2, EMU_TLB_WALKS_4K },
	{ EMU_SHIFT_2M, EMU_L1_2M, EMU_ITLB_2M, EMU_L2, EMU_TLB_WALKS_2M },
	{ EMU_SHIFT_1G, EMU_L1_1G, EMU_L1_1G, EMU_L2_1G, EMU_TLB_WALKS_1G },
};

static const struct page_size *page_size_of(u8 shift)
{
	return &page_sizes[(shift >= EMU_SHIFT_2M) + (shift >= EMU_SHIFT_1G)];
}

static u64 tag_of(u64 page_number, u8 shift)
{
	return page_number << shift | shift;
}

static struct emu_page page_of(u64 tag)
{
	return (struct emu_page){ tag & ~TAG_SHIFT_MASK, tag & TAG_SHIFT_MASK };
}

int emu_tlb_init(struct emu_tlb *tlb, const struct emu_tlb_config *config)
{
	const struct emu_value *values = config->settings.values;

	tlb->l1_policy = values[EMU_TLB_L1_POLICY].number;
	tlb->random_state = values[EMU_TLB_SEED].number;
	for (u32 i = 0; i < EMU_NR_LEVELS; i++)
		if (values[i].number &&
		    emu_assoc_init(&tlb->levels[i], values[i].number,
				   emu_geometry_ways(&values[i])))
			return -ENOMEM;
	return 0;
}

void emu_tlb_destroy(struct emu_tlb *tlb)
{
	for (u32 i = 0; i < EMU_NR_LEVELS; i++)
		emu_assoc_destroy(&tlb->levels[i]);
}

/* A linear congruential generator, of which only the high half is good. */
static u32 random_below(struct emu_tlb *tlb, u32 limit)
{
	tlb->random_state = tlb->random_state * 6364136223846793005ULL + 1;
	return (tlb->random_state >> 32) * limit >> 32;
}

static void fill_l1(struct emu_tlb *tlb, struct emu_assoc *l1, u64 page_number, u64 tag,
		    struct emu_page *evicted)
{
	u32 set = emu_assoc_set(l1, page_number);
	struct emu_way *victim = emu_assoc_oldest(l1, set);

	if (victim->stamp) {
		if (tlb->l1_policy == EMU_L1_RANDOM)
			victim = emu_assoc_way(l1, set, random_below(tlb, l1->ways));
		*evicted = page_of(victim->tag);
	}
	emu_assoc_fill(l1, set, victim, tag);
}

/* Returns whether the page was there. */
static bool access_l2(struct emu_assoc *l2, u64 page_number, u64 tag)
{
	struct emu_way *way = emu_assoc_find(l2, page_number, tag);

	if (way)
		emu_assoc_touch(l2, way);
	else if (l2->sets)
		emu_assoc_insert(l2, page_number, tag);
	return way;
}

enum emu_lookup emu_tlb_access(struct emu_tlb *tlb, const struct emu_miss *miss,
			       struct emu_page *evicted)
{
	const struct page_size *size = page_size_of(miss->page_shift);
	struct emu_assoc *data_l1 = &tlb->levels[size->data_l1];
	struct emu_assoc *fetch_l1 = &tlb->levels[size->fetch_l1];
	u64 page_number = miss->va >> size->shift;
	u64 tag = tag_of(page_number, size->shift);
	bool walk;

	*evicted = (struct emu_page){ 0, 0 };
	if (emu_assoc_find(data_l1, page_number, tag) || emu_assoc_find(fetch_l1, page_number, tag))
		return EMU_L1_HIT;

	fill_l1(tlb, miss->access == EMU_FETCH ? fetch_l1 : data_l1, page_number, tag, evicted);
	walk = !access_l2(&tlb->levels[size->l2], page_number, tag);

	switch (miss->access) {
	case EMU_FETCH:
		tlb->counters[EMU_TLB_ITLB_MISSES]++;
		tlb->counters[EMU_TLB_ITLB_WALKS] += walk;
		return EMU_L2_HIT;
	case EMU_KERNEL:
		tlb->counters[EMU_TLB_KERNEL_MISSES]++;
		tlb->counters[EMU_TLB_KERNEL_WALKS] += walk;
		return EMU_L2_HIT;
	default:
		tlb->counters[EMU_TLB_L1_MISSES]++;
		tlb->counters[EMU_TLB_WALKS] += walk;
		tlb->counters[size->walks] += walk;
		return walk ? EMU_WALK : EMU_L2_HIT;
	}
}

/* An invalidation on its way through the levels. */
struct shootdown {
	const struct emu_invalidation *inval;
	void (*dropped)(void *context, struct emu_page page);
	void *context;
	u32 level;
};

static void report_drop(const struct shootdown *shootdown, u32 level, u64 tag)
{
	if (level < EMU_L2 && shootdown->dropped)
		shootdown->dropped(shootdown->context, page_of(tag));
}

static bool shoot_if_named(void *context, u64 tag)
{
	const struct shootdown *shootdown = context;
	struct emu_page page = page_of(tag);

	if (!emu_invlpg_drops(shootdown->inval, page.va, page.va + ((1ULL << page.shift) - 1)))
		return false;
	report_drop(shootdown, shootdown->level, tag);
	return true;
}

static void shoot_page(struct emu_tlb *tlb, const struct shootdown *shootdown, u32 level,
		       u64 page_number, u8 shift)
{
	u64 tag = tag_of(page_number, shift);
	struct emu_way *way = emu_assoc_find(&tlb->levels[level], page_number, tag);

	if (way) {
		emu_assoc_remove(&tlb->levels[level], way);
		report_drop(shootdown, level, tag);
	}
}

static void shoot_page_size(struct emu_tlb *tlb, const struct shootdown *shootdown,
			    const struct page_size *size, u64 invlpgs)
{
	u64 previous = ~0ULL;

	for (u64 n = 0; n < invlpgs; n++) {
		u64 page_number = emu_invlpg_address(shootdown->inval, n) >> size->shift;

		/* Small strides name the same large page over and over. */
		if (page_number == previous)
			continue;
		previous = page_number;
		shoot_page(tlb, shootdown, size->data_l1, page_number, size->shift);
		shoot_page(tlb, shootdown, size->fetch_l1, page_number, size->shift);
		shoot_page(tlb, shootdown, size->l2, page_number, size->shift);
	}
}

void emu_tlb_invalidate(struct emu_tlb *tlb, const struct emu_invalidation *inval,
			void (*dropped)(void *context, struct emu_page page), void *context)
{
	struct shootdown shootdown = { inval, dropped, context, 0 };
	u64 invlpgs = emu_invlpg_count(inval);

	tlb->counters[inval->everything ? EMU_TLB_FLUSHES : EMU_TLB_INVALIDATIONS]++;

	if (inval->everything || invlpgs > MAX_PROBES) {
		for (; shootdown.level < EMU_NR_LEVELS; shootdown.level++)
			emu_assoc_sweep(&tlb->levels[shootdown.level], shoot_if_named, &shootdown);
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(page_sizes); i++)
		shoot_page_size(tlb, &shootdown, &page_sizes[i], invlpgs);
}
