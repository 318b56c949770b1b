// SPDX-License-Identifier: GPL-2.0
/*
 * Moves one memory block to the other region. Memory hotplug does the work: it migrates the
 * block's pages, and mends the zones' spans, counts and watermarks.
 */
#define pr_fmt(fmt) "contiguitas: " fmt

#include <linux/cpu.h>
#include <linux/device.h>
#include <linux/hugetlb.h>
#include <linux/migrate.h>
#include <linux/sched/mm.h>
#include <linux/swap.h>

#include "contiguitas.h"
#include "trace.h"

/* How many blocks a starving region tries to empty, from the boundary up. */
#define MAX_TRIES	4
/* The first pass moves nearly all, however slow the machine is. */
#define LEAST_PASSES	4

/* What may occupy a page, from the easiest to move to the hardest. */
enum occupant { NOTHING, BUSY_PAGE, SLAB, FIXTURE };

static unsigned int passes;
static unsigned long deadline;

/* Offlining asks this before each pass, because it would otherwise retry for ever. */
bool contiguitas_gives_up(void)
{
	return contiguitas_is_resizer() && passes++ >= LEAST_PASSES && time_after(jiffies, deadline);
}

/* Moves free hugetlb pages, which offlining would dissolve and so take from the user's pool. */
int contiguitas_move_free_hugetlb(unsigned long start, unsigned long end)
{
	LIST_HEAD(in_use);
	int err = 0;

	for (unsigned long pfn = start; !err && pfn < end; pfn += pageblock_nr_pages)
		if (PageHuge(pfn_to_page(pfn)))
			err = isolate_or_dissolve_huge_page(pfn_to_page(pfn), &in_use);
	/* The next pass migrates the hugetlb pages that came into use meanwhile. */
	putback_movable_pages(&in_use);
	return err;
}

/* Takes no lock, so the answer is only a hint. */
static enum occupant occupant_of(struct page *page)
{
	struct folio *folio = page_folio(page);

	if (PageReserved(page) || PageTable(page) || folio_order(folio) > MAX_PAGE_ORDER)
		return FIXTURE;
	if (folio_test_slab(folio))
		return SLAB;
	if (!folio_ref_count(folio) || folio_test_lru(folio) || __folio_test_movable(folio) ||
	    folio_test_hugetlb(folio))
		return NOTHING;
	return BUSY_PAGE;
}

/* Spares the machine an offlining that is sure to fail, which would disturb every CPU. */
static enum occupant worst_occupant(unsigned long block)
{
	enum occupant worst = NOTHING;

	for (unsigned long pfn = block; pfn < block + block_pages() && worst != FIXTURE; pfn++) {
		struct page *page = pfn_to_online_page(pfn);

		worst = max(worst, page ? occupant_of(page) : FIXTURE);
		if (IS_ALIGNED(pfn, MAX_ORDER_NR_PAGES))
			cond_resched();
	}
	return worst;
}

static bool belongs_to(unsigned long block, int nid, enum contiguitas_side side)
{
	struct page *page = pfn_to_online_page(block);

	return page && page_to_nid(page) == nid && is_zone_movable_page(page) == (side == MOVABLE);
}

static int bring_online(struct memory_block *memory, enum contiguitas_side side)
{
	/* Like reclaim, this needs a little memory in order to free a lot. */
	unsigned int flags = memalloc_noreclaim_save();
	int err;

	memory->online_type = side == MOVABLE ? MMOP_ONLINE_MOVABLE : MMOP_ONLINE_KERNEL;
	err = device_online(&memory->dev);
	memalloc_noreclaim_restore(flags);
	return err;
}

static int replug(struct memory_block *memory, enum contiguitas_side gainer)
{
	int err;

	passes = 0;
	deadline = jiffies + msecs_to_jiffies(tunable(deadline_ms));
	/* device_offline() returns 1 for a block that the administrator has taken offline. */
	err = device_offline(&memory->dev);
	if (err)
		return err > 0 ? -EINVAL : err;

	err = bring_online(memory, gainer);
	if (err && bring_online(memory, !gainer))
		pr_err("%s stays offline\n", dev_name(&memory->dev));
	return err;
}

static bool fail(int nid, enum contiguitas_side gainer, enum contiguitas_stat reason)
{
	atomic_long_inc(&region_of(nid, gainer)->stats[reason]);
	return false;
}

static bool hand_over(unsigned long block, int nid, enum contiguitas_side gainer)
{
	struct memory_block *memory;
	u64 start = ktime_get_ns();
	int err = -ENODEV;

	lock_device_hotplug();
	memory = find_memory_block(pfn_to_section_nr(block));
	if (memory) {
		if (belongs_to(block, nid, !gainer))
			err = replug(memory, gainer);
		put_device(&memory->dev);
	}
	unlock_device_hotplug();

	trace_contiguitas_block(nid, block, gainer, err, ktime_get_ns() - start);
	if (err)
		return fail(nid, gainer, err == -EINTR ? FAILED_TIMEOUT :
					 err == -ENOMEM ? FAILED_NO_ROOM :
					 err == -EBUSY ? FAILED_OCCUPIED : FAILED_HOTPLUG);
	return true;
}

/*
 * Takes the block at the boundary. With @anywhere, if that block cannot be emptied, takes the
 * nearest block that can: one detached block is better than single unmovable pages all over.
 */
bool grow_unmovable(int nid, bool anywhere)
{
	struct zone *movable = movable_zone_of(nid);
	unsigned long size = block_pages(), first = ALIGN(movable->zone_start_pfn, size);
	unsigned int tries = 0;

	if (movable->present_pages < 2 * size ||
	    region_size(nid, MOVABLE).free + zone_reclaimable_pages(movable) < size)
		return fail(nid, UNMOVABLE, FAILED_NO_ROOM);

	for (unsigned long block = first; block + size <= zone_end_pfn(movable); block += size) {
		if (!belongs_to(block, nid, MOVABLE))
			continue;
		/* In this region, a busy page is only on its way to or from an LRU list. */
		if (worst_occupant(block) > BUSY_PAGE) {
			fail(nid, UNMOVABLE, FAILED_OCCUPIED);
		} else if (hand_over(block, nid, UNMOVABLE)) {
			atomic_long_add(block != first, &region_of(nid, UNMOVABLE)->stats[GAINED_APART]);
			return true;
		} else if (++tries == MAX_TRIES) {
			break;
		}
		if (!anywhere)
			break;
	}
	return false;
}

/* Frees the empty slabs that each cache keeps. */
static void trim_slab(bool may_drop)
{
	if (may_drop) {
		drop_slab();
		rcu_barrier();
	}
	cpus_read_lock();
	slab_shrink_all_cpus_locked();
	cpus_read_unlock();
}

/*
 * Gives back a detached block, or else the block at the boundary. With @anywhere, the
 * search goes on below a block that is stuck, and leaves that block detached: one
 * long-lived page must not hold on to all the other blocks.
 */
bool grow_movable(int nid, bool anywhere, bool may_drop_slab)
{
	struct zone *movable = movable_zone_of(nid);
	unsigned long size = block_pages(), boundary = ALIGN(movable->zone_start_pfn, size);
	unsigned long least = max(contiguitas_nodes[nid].floor_pfn, anywhere ? 0 : boundary - size);
	unsigned long end = max(boundary, zone_end_pfn(&NODE_DATA(nid)->node_zones[ZONE_NORMAL]));
	bool is_trimmed = false;

	if (!populated_zone(movable))
		return false;
	for (end = ALIGN_DOWN(end, size); end >= least + size; end -= size) {
		unsigned long block = end - size;
		enum occupant worst;

		if (!belongs_to(block, nid, UNMOVABLE))
			continue;
		worst = worst_occupant(block);
		if (worst == SLAB && !is_trimmed) {
			trim_slab(may_drop_slab);
			is_trimmed = true;
			worst = worst_occupant(block);
		}
		if (worst != NOTHING) {
			fail(nid, MOVABLE, FAILED_OCCUPIED);
		} else if (hand_over(block, nid, MOVABLE)) {
			atomic_long_add(end < boundary, &region_of(nid, MOVABLE)->stats[GAINED_APART]);
			return true;
		}
	}
	return false;
}
