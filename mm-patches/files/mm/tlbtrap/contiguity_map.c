// SPDX-License-Identifier: GPL-2.0
/*
 * The contiguity map: one bit for each maximal block, set while the block is on
 * a movable free list. Runs of set bits are the free contiguity.
 *
 * A zone's bits change under its lock, with atomic operations because zones may
 * share a word. Searches take no lock, so what they find is only a hint, which
 * hold_frames() checks again.
 *
 * A claim says that somebody means to use a block. A claim keeps nobody out, but
 * allocations that have a choice go elsewhere.
 */
#include <linux/bitmap.h>
#include <linux/capability.h>
#include <linux/contiguity_map.h>
#include <linux/memblock.h>
#include <linux/mm.h>
#include <linux/proc_fs.h>
#include <linux/seq_file.h>

static unsigned long *free_blocks __ro_after_init;
static atomic_t *block_claims __ro_after_init;
static unsigned long nr_blocks __ro_after_init;

static atomic_t users;

void __init contiguity_map_init(void)
{
	/* Memory that is hot-added above what the firmware announced is left out. */
	unsigned long blocks = DIV_ROUND_UP(max_possible_pfn, MAX_ORDER_NR_PAGES);

	free_blocks = memblock_alloc(bitmap_size(blocks), SMP_CACHE_BYTES);
	block_claims = memblock_alloc(blocks * sizeof(*block_claims), SMP_CACHE_BYTES);
	if (free_blocks && block_claims)
		nr_blocks = blocks;
}

void __contiguity_map_update(struct page *block, bool free)
{
	unsigned long bit = page_to_pfn(block) >> MAX_PAGE_ORDER;

	if (bit < nr_blocks)
		assign_bit(bit, free_blocks, free);
}

static unsigned long first_block(struct zone *zone)
{
	return DIV_ROUND_UP(zone->zone_start_pfn, MAX_ORDER_NR_PAGES);
}

static unsigned long end_block(struct zone *zone)
{
	return min(zone_end_pfn(zone) >> MAX_PAGE_ORDER, nr_blocks);
}

/* The spans of two zones may interleave. */
static bool block_in_zone(unsigned long bit, struct zone *zone)
{
	struct page *page = pfn_to_online_page(bit << MAX_PAGE_ORDER);

	return page && page_zone(page) == zone;
}

/* Adds @claims, which may be negative, to every block that @run touches. */
void contiguity_map_claim(struct frame_run run, int claims)
{
	unsigned long end = min(DIV_ROUND_UP(run.end, MAX_ORDER_NR_PAGES), nr_blocks);

	for (unsigned long bit = run.start >> MAX_PAGE_ORDER; bit < end; bit++)
		atomic_add(claims, &block_claims[bit]);
}

bool contiguity_map_is_claimed(unsigned long pfn)
{
	unsigned long bit = pfn >> MAX_PAGE_ORDER;

	return bit < nr_blocks && atomic_read(&block_claims[bit]);
}

bool contiguity_map_is_free(unsigned long pfn)
{
	unsigned long bit = pfn >> MAX_PAGE_ORDER;

	return bit < nr_blocks && test_bit(bit, free_blocks);
}

static bool block_will_do(unsigned long bit, struct zone *zone, bool unclaimed)
{
	return test_bit(bit, free_blocks) && !(unclaimed && atomic_read(&block_claims[bit])) &&
	       block_in_zone(bit, zone);
}

static bool run_below(struct zone *zone, unsigned long limit, bool unclaimed,
		      struct frame_run *run)
{
	unsigned long first = first_block(zone);
	unsigned long end = min(limit >> MAX_PAGE_ORDER, end_block(zone));
	unsigned long start;

	/* On a full machine every fault comes here, and must not pay for a search. */
	if (!data_race(zone->free_area[MAX_PAGE_ORDER].nr_free))
		return false;

	while (end > first && !block_will_do(end - 1, zone, unclaimed)) {
		unsigned long last = find_last_bit(free_blocks, end - 1);

		end = last < end - 1 ? last + 1 : 0;
	}
	if (end <= first)
		return false;

	start = end - 1;
	while (start > first && block_will_do(start - 1, zone, unclaimed))
		start--;

	run->start = start << MAX_PAGE_ORDER;
	run->end = end << MAX_PAGE_ORDER;
	return true;
}

/**
 * contiguity_map_run_below - find the highest free run under a frame
 * @zone: the zone to search
 * @limit: only frames below this are reported
 * @run: set to the run
 *
 * Return: false if there is none.
 */
bool contiguity_map_run_below(struct zone *zone, unsigned long limit,
			      struct frame_run *run)
{
	return run_below(zone, limit, false, run);
}
EXPORT_SYMBOL_GPL(contiguity_map_run_below);

/* Like contiguity_map_run_below(), but only for blocks that have no claim. */
bool contiguity_map_unclaimed_below(struct zone *zone, unsigned long limit,
				    struct frame_run *run)
{
	return run_below(zone, limit, true, run);
}

static bool lowest_block(struct zone *zone, bool unclaimed, unsigned long *pfn)
{
	unsigned long bit = first_block(zone), end = end_block(zone);

	for_each_set_bit_from(bit, free_blocks, end) {
		if (block_will_do(bit, zone, unclaimed)) {
			*pfn = bit << MAX_PAGE_ORDER;
			return true;
		}
	}
	return false;
}

/* Finds the first frame of @zone's lowest free block, preferring blocks with no claim. */
bool contiguity_map_lowest(struct zone *zone, unsigned long *pfn)
{
	return lowest_block(zone, true, pfn) || lowest_block(zone, false, pfn);
}
EXPORT_SYMBOL_GPL(contiguity_map_lowest);

/*
 * While anyone holds the map, the ordinary allocator breaks the lowest free block first.
 * That keeps the allocator out of the runs that are placed from the top.
 */
void contiguity_map_get(void)
{
	atomic_inc(&users);
}
EXPORT_SYMBOL_GPL(contiguity_map_get);

void contiguity_map_put(void)
{
	atomic_dec(&users);
}
EXPORT_SYMBOL_GPL(contiguity_map_put);

bool contiguity_map_in_use(void)
{
	return atomic_read(&users);
}

struct page *__contiguity_map_steer(struct page *block)
{
	unsigned long pfn;

	if (contiguity_map_in_use() && contiguity_map_lowest(page_zone(block), &pfn))
		return pfn_to_page(pfn);
	return block;
}

static int contiguity_map_show(struct seq_file *m, void *unused)
{
	/* As in pagemap, physical addresses are for the administrator alone. */
	bool show_frames = file_ns_capable(m->file, &init_user_ns, CAP_SYS_ADMIN);
	struct zone *zone;

	seq_puts(m, "node zone start_pfn pages\n");
	for_each_populated_zone(zone) {
		struct frame_run run = { .start = ULONG_MAX };

		while (contiguity_map_run_below(zone, run.start, &run)) {
			seq_printf(m, "%d %s %#lx %lu\n", zone_to_nid(zone), zone->name,
				   show_frames ? run.start : 0, run.end - run.start);
			cond_resched();
		}
	}
	return 0;
}

static int __init contiguity_map_proc_init(void)
{
	proc_create_single("contiguity_map", 0444, NULL, contiguity_map_show);
	return 0;
}
fs_initcall(contiguity_map_proc_init);
