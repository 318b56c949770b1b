// SPDX-License-Identifier: GPL-2.0
/*
 * Counts and drops clean page cache that no process maps.
 *
 * This code goes by frame, and not through reclaim. Reclaim would free scattered pages
 * where a policy needs a run, and it cannot tell the cache from the lazily free pages that
 * were just populated.
 */
#include <linux/memcontrol.h>
#include <linux/sched/signal.h>
#include <linux/swap.h>

#include "paging.h"

/* A search that has found nothing is not repeated within this time, unless the cache grows. */
#define BACKOFF		HZ

enum search { FOR_RUN, FOR_NODE, FOR_MEMCG, NR_SEARCHES };

static struct {
	const void *scope;	/* the node or the cgroup; only compared */
	unsigned long at;	/* in jiffies */
	unsigned long cache;	/* the size of the page cache at that time */
} futile[NR_SEARCHES];

/* Where the last search of each zone stopped, from its start. Races cost only time. */
static unsigned long rovers[MAX_NUMNODES][MAX_NR_ZONES];

struct sweep {
	struct mem_cgroup *memcg;	/* if set, drop only its pages and its descendants' */
	bool takes_active;
	unsigned long wanted;
	unsigned long dropped;
};

/* NR_FILE_PAGES includes all of these. A page that is in two of them is subtracted twice. */
static const enum node_stat_item not_droppable[] = {
	NR_SHMEM, NR_FILE_MAPPED, NR_FILE_DIRTY, NR_WRITEBACK,
#ifdef CONFIG_SWAP
	NR_SWAPCACHE,
#endif
};

unsigned long cache_in_reach(const struct paging_request *request)
{
	struct zone *zone = request_next_zone(request, NULL);
	unsigned long clean, on_lru = 0;

	if (!zone)
		return 0;
	clean = node_page_state(zone->zone_pgdat, NR_FILE_PAGES);
	for (size_t i = 0; i < ARRAY_SIZE(not_droppable); i++)
		clean -= min(clean, node_page_state(zone->zone_pgdat, not_droppable[i]));
	for_each_request_zone(zone, request)
		on_lru += zone_page_state(zone, NR_ZONE_INACTIVE_FILE) +
			  zone_page_state(zone, NR_ZONE_ACTIVE_FILE);
	return min(clean, on_lru);
}

/* The droppable cache of @memcg and the cgroups below it. May sleep. */
unsigned long cache_of_memcg(struct mem_cgroup *memcg)
{
	unsigned long clean;

	mem_cgroup_flush_stats(memcg);
	clean = memcg_page_state(memcg, NR_FILE_PAGES);
	for (size_t i = 0; i < ARRAY_SIZE(not_droppable); i++)
		clean -= min(clean, memcg_page_state(memcg, not_droppable[i]));
	return min(clean, memcg_page_state(memcg, NR_INACTIVE_FILE) +
			  memcg_page_state(memcg, NR_ACTIVE_FILE));
}

/*
 * Whether @folio is outside @shrinking, if that is set, or protected from the current task.
 * Any user may choose a policy, so other cgroups' memory.min and memory.low must hold
 * against the policy.
 */
static bool is_spared(struct folio *folio, struct mem_cgroup *shrinking)
{
#ifdef CONFIG_MEMCG
	struct mem_cgroup *memcg, *own;

	guard(rcu)();

	memcg = folio_memcg(folio);
	own = mem_cgroup_from_task(current);
	if (!memcg || !own)
		return shrinking;
	if (shrinking && !mem_cgroup_is_descendant(memcg, shrinking))
		return true;
	for (; !mem_cgroup_is_descendant(own, memcg); memcg = parent_mem_cgroup(memcg))
		if (page_counter_read(&memcg->memory) <=
		    max(READ_ONCE(memcg->memory.min), READ_ONCE(memcg->memory.low)))
			return true;
#endif
	return false;
}

/* Returns a reference to the folio of @page, if @sweep may drop it. */
static struct folio *get_droppable(struct page *page, const struct sweep *sweep)
{
	struct folio *folio = page_folio(page);

	if (!PageLRU(page) || !folio_try_get(folio))
		return NULL;
	if (page_folio(page) == folio && folio_test_lru(folio) && !folio_test_anon(folio) &&
	    !folio_test_swapbacked(folio) && !folio_test_unevictable(folio) &&
	    !folio_test_dirty(folio) && !folio_test_writeback(folio) && !folio_mapped(folio) &&
	    (sweep->takes_active || !folio_test_active(folio)) && !is_spared(folio, sweep->memcg))
		return folio;
	folio_put(folio);
	return NULL;
}

bool cache_may_drop(struct page *page)
{
	static const struct sweep any = { .takes_active = true };
	struct folio *folio = get_droppable(page, &any);

	if (folio)
		folio_put(folio);
	return folio;
}

static void sweep_block(struct sweep *sweep, struct zone *zone, unsigned long block)
{
	for (unsigned long pfn = block; pfn < block + MAX_ORDER_NR_PAGES; pfn++) {
		struct page *page = pfn_to_online_page(pfn);
		struct folio *folio;

		folio = page && page_zone(page) == zone ? get_droppable(page, sweep) : NULL;
		if (!folio)
			continue;
		if (folio_trylock(folio)) {
			sweep->dropped += mapping_evict_folio(folio_mapping(folio), folio);
			folio_unlock(folio);
		}
		folio_put(folio);
	}
	cond_resched();
}

static void sweep_zone(struct sweep *sweep, struct zone *zone)
{
	unsigned long *rover = &rovers[zone_to_nid(zone)][zone_idx(zone)];
	unsigned long start = ALIGN_DOWN(zone->zone_start_pfn, MAX_ORDER_NR_PAGES);
	unsigned long span = ALIGN(zone_end_pfn(zone) - start, MAX_ORDER_NR_PAGES);

	for (unsigned long done = 0; done < span; done += MAX_ORDER_NR_PAGES) {
		unsigned long offset = READ_ONCE(*rover) % span;

		if (sweep->dropped >= sweep->wanted || fatal_signal_pending(current))
			return;
		sweep_block(sweep, zone, start + offset);
		WRITE_ONCE(*rover, offset + MAX_ORDER_NR_PAGES);
	}
}

static bool begin(enum search search, const void *scope)
{
	unsigned long at = READ_ONCE(futile[search].at);

	/* Dropping a page calls into its file system. */
	if (!(current_gfp_context(GFP_KERNEL) & __GFP_FS))
		return false;
	if (READ_ONCE(futile[search].scope) == scope && time_in_range(jiffies, at, at + BACKOFF) &&
	    global_node_page_state(NR_FILE_PAGES) <
	    READ_ONCE(futile[search].cache) + MAX_ORDER_NR_PAGES)
		return false;
	/* A page that waits to join an LRU list cannot be dropped, and would spoil its block. */
	lru_add_drain_all();
	return true;
}

static void end(enum search search, const void *scope, const struct sweep *sweep, bool found)
{
	WRITE_ONCE(futile[search].scope, found ? NULL : scope);
	WRITE_ONCE(futile[search].at, jiffies);
	WRITE_ONCE(futile[search].cache, global_node_page_state(NR_FILE_PAGES));
	paging_add(CACHE_DROPPED, sweep->dropped);
	if (sweep->dropped && search != FOR_MEMCG)
		drain_all_pages(NULL);
}

/*
 * Drops page cache to free a run of @pages. If no run is that long, frees the longest run
 * and then other whole blocks, as far as possible.
 */
void cache_clear_run(const struct paging_request *request, unsigned long pages)
{
	struct sweep sweep = { .takes_active = true };
	struct frame_run extent;
	unsigned long block, cleared;
	struct zone *zone;

	if (cache_in_reach(request) < MAX_ORDER_NR_PAGES || !begin(FOR_RUN, NODE_DATA(request->nid)))
		return;

	extent_find(request, pages, ULONG_MAX, EXTENT_CACHE, &extent);
	for (block = extent.start; block < extent.end; block += MAX_ORDER_NR_PAGES)
		sweep_block(&sweep, page_zone(pfn_to_page(extent.start)), block);

	cleared = run_pages(&extent);
	for_each_request_zone(zone, request) {
		block = ALIGN_DOWN(zone_end_pfn(zone), MAX_ORDER_NR_PAGES);
		while (cleared && cleared < pages &&
		       block >= zone->zone_start_pfn + MAX_ORDER_NR_PAGES) {
			block -= MAX_ORDER_NR_PAGES;
			if ((block >= extent.start && block < extent.end) ||
			    !extent_may_have(zone, block, EXTENT_CACHE))
				continue;
			sweep_block(&sweep, zone, block);
			cleared += MAX_ORDER_NR_PAGES;
		}
	}
	end(FOR_RUN, NODE_DATA(request->nid), &sweep, sweep.dropped || cleared >= pages);
}

/* This and cache_drop_of_memcg() drop inactive pages first, wherever they lie. */
void cache_drop_in_reach(const struct paging_request *request, unsigned long pages)
{
	struct sweep sweep = { .wanted = pages };
	struct zone *zone;

	if (!begin(FOR_NODE, NODE_DATA(request->nid)))
		return;
	for (int pass = 0; pass < 2; pass++, sweep.takes_active = true)
		for_each_request_zone(zone, request)
			sweep_zone(&sweep, zone);
	end(FOR_NODE, NODE_DATA(request->nid), &sweep, sweep.dropped);
}

void cache_drop_of_memcg(struct mem_cgroup *memcg, unsigned long pages)
{
	struct sweep sweep = { .memcg = memcg, .wanted = pages };
	struct zone *zone;

	if (!begin(FOR_MEMCG, memcg))
		return;
	for (int pass = 0; pass < 2; pass++, sweep.takes_active = true)
		for_each_populated_zone(zone)
			sweep_zone(&sweep, zone);
	end(FOR_MEMCG, memcg, &sweep, sweep.dropped);
}
