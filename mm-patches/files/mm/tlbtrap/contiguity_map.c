// SPDX-License-Identifier: GPL-2.0
/*
 * The contiguity map: one bit for each maximal block, set while the block is on
 * a movable free list. Runs of set bits are the free contiguity.
 *
 * A zone's bits change under its lock, with atomic operations because zones may
 * share a word. Searches take no lock, so what they find is only a hint, which
 * alloc_pages_at() checks again.
 */
#include <linux/bitmap.h>
#include <linux/capability.h>
#include <linux/contiguity_map.h>
#include <linux/memblock.h>
#include <linux/mm.h>
#include <linux/proc_fs.h>
#include <linux/seq_file.h>

static unsigned long *free_blocks __ro_after_init;
static unsigned long nr_blocks __ro_after_init;

static atomic_t users;

void __init contiguity_map_init(void)
{
	/* Memory that is hot-added above what the firmware announced is left out. */
	unsigned long blocks = DIV_ROUND_UP(max_possible_pfn, MAX_ORDER_NR_PAGES);

	free_blocks = memblock_alloc(bitmap_size(blocks), SMP_CACHE_BYTES);
	if (free_blocks)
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

static bool block_free_in(unsigned long bit, struct zone *zone)
{
	return test_bit(bit, free_blocks) && block_in_zone(bit, zone);
}

/**
 * contiguity_map_run_below - find the highest free run under a frame
 * @zone: the zone to search
 * @limit: no frame from this one up is reported
 * @run: set to the run
 *
 * Return: false if there is none.
 */
bool contiguity_map_run_below(struct zone *zone, unsigned long limit,
			      struct frame_run *run)
{
	unsigned long first = first_block(zone);
	unsigned long end = min(limit >> MAX_PAGE_ORDER, end_block(zone));
	unsigned long start;

	while (end > first && !block_free_in(end - 1, zone))
		end--;
	if (end <= first)
		return false;

	start = end - 1;
	while (start > first && block_free_in(start - 1, zone))
		start--;

	run->start = start << MAX_PAGE_ORDER;
	run->end = end << MAX_PAGE_ORDER;
	return true;
}
EXPORT_SYMBOL_GPL(contiguity_map_run_below);

/* The first frame of @zone's lowest free block. Returns false if none is free. */
bool contiguity_map_lowest(struct zone *zone, unsigned long *pfn)
{
	unsigned long bit = first_block(zone), end = end_block(zone);

	for_each_set_bit_from(bit, free_blocks, end) {
		if (block_in_zone(bit, zone)) {
			*pfn = bit << MAX_PAGE_ORDER;
			return true;
		}
	}
	return false;
}
EXPORT_SYMBOL_GPL(contiguity_map_lowest);

/*
 * While anyone holds the map, the ordinary allocator breaks the lowest free
 * block first. That keeps it out of the runs that are placed from the top.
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
