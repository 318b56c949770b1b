// SPDX-License-Identifier: GPL-2.0
/*
 * Whether there is room for what a policy wants to take ahead of the program's faults, on the
 * node and in the cgroup. Clean page cache counts as room: it grows until it has all memory.
 */
#include <linux/memcontrol.h>

#include "paging.h"

/* Making room takes a search, so a small request makes enough for the next requests too. */
#define LEAST_MADE	(SZ_32M >> PAGE_SHIFT)

unsigned long request_room(const struct paging_request *request)
{
	return request_free_pages(request) + cache_in_reach(request);
}

/* Returns whether @pages are free, after dropping page cache if necessary. May sleep. */
bool request_make_room(const struct paging_request *request, unsigned long pages)
{
	unsigned long wanted = max(pages, LEAST_MADE), free = request_free_pages(request);

	if (free >= pages || request_room(request) < pages)
		return free >= pages;

	cache_clear_run(request, wanted);
	free = request_free_pages(request);
	/* A zone that is below its watermark swallows some of what is dropped. */
	for (int tries = 0; tries < 2 && free < pages; tries++) {
		cache_drop_in_reach(request, wanted - free + LEAST_MADE / 4);
		free = request_free_pages(request);
	}
	return free >= pages;
}

/* Eviction needs somewhere to put pages on their own node, and must not swap for it. */
bool request_may_evict(const struct paging_request *request)
{
	return request_make_room(request, 4 * HUGE_PAGES);
}

/* The percentage of the room that is in free blocks smaller than a huge page. */
unsigned int request_fragmentation(const struct paging_request *request)
{
	unsigned long small = 0, all = 1 + cache_in_reach(request);
	struct zone *zone;

	for_each_request_zone(zone, request) {
		for (unsigned int order = 0; order < NR_PAGE_ORDERS; order++) {
			/* A stale count is good enough. */
			unsigned long pages = data_race(zone->free_area[order].nr_free) << order;

			all += pages;
			small += order < PMD_ORDER ? pages : 0;
		}
	}
	return 100 * small / all;
}

static bool fits_in_memcg(struct mm_struct *mm, unsigned long pages, bool make_room)
{
	bool fits = true;
#ifdef CONFIG_MEMCG
	struct mem_cgroup *own = get_mem_cgroup_from_mm(mm);

	for (struct mem_cgroup *memcg = own; memcg && fits; memcg = parent_mem_cgroup(memcg)) {
		unsigned long limit = min(READ_ONCE(memcg->memory.max),
					  READ_ONCE(memcg->memory.high));
		unsigned long needed = page_counter_read(&memcg->memory) + pages;

		if (needed <= limit)
			continue;
		fits = needed - limit <= cache_of_memcg(memcg);
		if (fits && make_room)
			cache_drop_of_memcg(memcg, needed - limit + min(limit / 16, LEAST_MADE));
	}
	mem_cgroup_put(own);
#endif
	return fits;
}

/* Whether @mm can be charged @pages within the limits of its cgroup and of those above. */
bool memcg_has_room(struct mm_struct *mm, unsigned long pages)
{
	return fits_in_memcg(mm, pages, false);
}

/*
 * Also drops page cache to make the room. The charge's own reclaim might take the new,
 * lazily free pages instead.
 */
bool memcg_make_room(struct mm_struct *mm, unsigned long pages)
{
	return fits_in_memcg(mm, pages, true);
}

/* Held frames are charged to nobody, so a process with a limit must have room for all of them. */
bool memcg_may_hold(struct mm_struct *mm, unsigned long pages)
{
	return memcg_has_room(mm, global_node_page_state(NR_KERNEL_MISC_RECLAIMABLE) + pages);
}
