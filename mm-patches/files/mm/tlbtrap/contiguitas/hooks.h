/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Contiguitas: what the rest of mm/ calls. On each node, ZONE_MOVABLE is the movable
 * region, and the zones below it are the unmovable one.
 */
#ifndef _MM_CONTIGUITAS_HOOKS_H
#define _MM_CONTIGUITAS_HOOKS_H

#include <linux/memblock.h>
#include <linux/mm.h>

#include "../../internal.h"

struct contiguitas_region;

#ifdef CONFIG_TLBTRAP_CONTIGUITAS

/* Not a static key, because it is needed before static keys work. */
extern bool contiguitas_enabled;

/* For each node, the first page of what its unmovable region could give back. */
extern struct page *contiguitas_fences[MAX_NUMNODES];

/* ZONE_DMA32 of the first split node that has one. */
struct contiguitas_far {
	int nid;			/* MAX_NUMNODES if there is none */
	struct zoneref list[2];		/* a zonelist with only that zone */
};

extern struct contiguitas_far contiguitas_far;

bool contiguitas_try_far_zone(struct alloc_context *ac, gfp_t gfp, unsigned int order);
phys_addr_t contiguitas_place_at_boot(phys_addr_t size, phys_addr_t align, phys_addr_t start,
				      phys_addr_t end, int nid, enum memblock_flags flags);
bool contiguitas_split_nodes(unsigned long *movable_pfns, unsigned long lowest_pfn);
void contiguitas_confine(void);
unsigned long contiguitas_movable_pages(void);
bool contiguitas_is_resizer(void);
bool contiguitas_gives_up(void);
int contiguitas_move_free_hugetlb(unsigned long start, unsigned long end);
void contiguitas_wake(void);
struct page *contiguitas_lowest(struct zone *zone, unsigned int order, int migratetype);
struct page *contiguitas_lowest_of_order(struct zone *zone, unsigned int order, int migratetype);
gfp_t contiguitas_slab_gfp(gfp_t gfp, int nid, unsigned long cache_pages);
struct contiguitas_region *contiguitas_stall(int nid, bool movable);
void contiguitas_unstall(struct contiguitas_region *region);
struct page *contiguitas_last_resort(gfp_t gfp, unsigned int order, const struct alloc_context *ac,
				     bool *retry);
struct page *contiguitas_spill_again(gfp_t gfp, unsigned int order, const struct alloc_context *ac);
void contiguitas_count_spill(struct page *page, unsigned int order,
			     const struct alloc_context *ac);
struct folio *contiguitas_alloc_gigantic(int order, gfp_t gfp, int nid, nodemask_t *nodemask);

/* In slub.c, whose own helpers are private. */
void slab_shrink_all_cpus_locked(void);

/*
 * Whether this is a kernel thread's allocation, or a kernel table that no process is
 * charged for.
 */
static inline bool contiguitas_is_long_lived(gfp_t gfp)
{
	return (gfp & (__GFP_ZERO | __GFP_ACCOUNT)) == __GFP_ZERO ||
	       ((current->flags & PF_KTHREAD) && in_task());
}

/*
 * Linux starts with ZONE_NORMAL, which borders on the movable region. Start with
 * ZONE_DMA32, at the far end, and leave the last of it to what lives longest. Buffers,
 * pinned pages and other data leave room for the kernel's own structures. The kernel's
 * structures in turn leave the zone's reserve to devices, and to the few pages that tend to
 * outlive a burst of demand: see contiguitas_is_long_lived() and contiguitas_slab_gfp().
 *
 * Returns false to leave the choice to Linux. This must cost little more than Linux's own
 * search. The slow path must start from @gfp's own zone again.
 */
static __always_inline bool contiguitas_prefer_far_zone(struct alloc_context *ac, gfp_t gfp,
							unsigned int order, int nid)
{
	struct contiguitas_far *far = &contiguitas_far;
	struct zone *zone;

	if (ac->highest_zoneidx != ZONE_NORMAL || nid != far->nid ||
	    (ac->nodemask && !node_isset(nid, *ac->nodemask)))
		return false;
	if (unlikely(order || (gfp & __GFP_HIGHMEM)))
		return contiguitas_try_far_zone(ac, gfp, order);
	zone = zonelist_zone(far->list);
	if (atomic_long_read(&zone->vm_stat[NR_FREE_PAGES]) >
	    (long)high_wmark_pages(zone) + zone->lowmem_reserve[ZONE_NORMAL]) {
		ac->preferred_zoneref = far->list;
		return true;
	}
	if (unlikely(contiguitas_is_long_lived(gfp)))
		return contiguitas_try_far_zone(ac, gfp, order);
	/* Start at the zone after ZONE_MOVABLE in the zonelist. */
	ac->preferred_zoneref = ac->zonelist->_zonerefs + 1;
	return zonelist_zone_idx(ac->preferred_zoneref) == ZONE_NORMAL;
}

/* The free page to split in place of @head, which has *@order. Needs zone->lock. */
static inline struct page *contiguitas_steer(struct zone *zone, struct page *head,
					     unsigned int *order, int migratetype)
{
	if (migratetype != MIGRATE_MOVABLE && contiguitas_enabled &&
	    (*order >= pageblock_order || head >= READ_ONCE(contiguitas_fences[zone_to_nid(zone)]))) {
		head = contiguitas_lowest(zone, *order, migratetype);
		*order = buddy_order(head);
	}
	return head;
}

/* Like contiguitas_steer(), for a block that is about to change its migratetype. */
static inline struct page *contiguitas_steer_claim(struct zone *zone, struct page *head,
						   unsigned int order, int migratetype)
{
	if (contiguitas_enabled && zone_idx(zone) != ZONE_MOVABLE)
		return contiguitas_lowest_of_order(zone, order, migratetype);
	return head;
}

/*
 * Pin a gigantic page where it is: it has nowhere to go, and pinning makes it no worse an
 * obstacle.
 */
static inline bool contiguitas_pins_in_place(struct folio *folio)
{
	return contiguitas_enabled && folio_is_zone_movable(folio) &&
	       folio_order(folio) > MAX_PAGE_ORDER;
}

#else

#define contiguitas_enabled false

static inline phys_addr_t contiguitas_place_at_boot(phys_addr_t size, phys_addr_t align,
						    phys_addr_t start, phys_addr_t end, int nid,
						    enum memblock_flags flags)
{
	return 0;
}

static inline bool contiguitas_split_nodes(unsigned long *movable_pfns, unsigned long lowest_pfn)
{
	return false;
}

static inline void contiguitas_confine(void)
{
}

static inline unsigned long contiguitas_movable_pages(void)
{
	return 0;
}

static inline bool contiguitas_is_resizer(void)
{
	return false;
}

static inline bool contiguitas_gives_up(void)
{
	return false;
}

static inline int contiguitas_move_free_hugetlb(unsigned long start, unsigned long end)
{
	return 0;
}

static inline void contiguitas_wake(void)
{
}

static inline gfp_t contiguitas_slab_gfp(gfp_t gfp, int nid, unsigned long cache_pages)
{
	return gfp;
}

static inline struct contiguitas_region *contiguitas_stall(int nid, bool movable)
{
	return NULL;
}

static inline void contiguitas_unstall(struct contiguitas_region *region)
{
}

static inline struct page *contiguitas_last_resort(gfp_t gfp, unsigned int order,
						   const struct alloc_context *ac, bool *retry)
{
	*retry = false;
	return NULL;
}

static inline struct page *contiguitas_spill_again(gfp_t gfp, unsigned int order,
						   const struct alloc_context *ac)
{
	return NULL;
}

static inline void contiguitas_count_spill(struct page *page, unsigned int order,
					   const struct alloc_context *ac)
{
}

static inline struct folio *contiguitas_alloc_gigantic(int order, gfp_t gfp, int nid,
						       nodemask_t *nodemask)
{
	return NULL;
}

static inline bool contiguitas_prefer_far_zone(struct alloc_context *ac, gfp_t gfp,
					       unsigned int order, int nid)
{
	return false;
}

static inline struct page *contiguitas_steer(struct zone *zone, struct page *head,
					     unsigned int *order, int migratetype)
{
	return head;
}

static inline struct page *contiguitas_steer_claim(struct zone *zone, struct page *head,
						   unsigned int order, int migratetype)
{
	return head;
}

static inline bool contiguitas_pins_in_place(struct folio *folio)
{
	return false;
}

#endif /* CONFIG_TLBTRAP_CONTIGUITAS */

/* Hotplug recomputes min_free_kbytes, which must not undo the user's setting at every move. */
static inline bool contiguitas_keeps_min_free(void)
{
	return contiguitas_is_resizer() && user_min_free_kbytes >= 0;
}

/*
 * Offlining sends pages to other nodes, which their memory policies may forbid, so the
 * resizer keeps pages on their node. It also forbids synchronous compaction, which could
 * wait for ever for the pages that the resizer has isolated.
 */
static inline void contiguitas_adjust_migration(struct migration_target_control *mtc)
{
	if (!contiguitas_is_resizer())
		return;
	*mtc->nmask = nodemask_of_node(mtc->nid);
	mtc->gfp_mask |= __GFP_NORETRY;
}

/* Pair it with contiguitas_unstall(). */
static inline struct contiguitas_region *contiguitas_stall_for(const struct alloc_context *ac)
{
	struct zone *zone = zonelist_zone(ac->preferred_zoneref);

	if (!contiguitas_enabled || !zone)
		return NULL;
	return contiguitas_stall(zone_to_nid(zone), ac->highest_zoneidx == ZONE_MOVABLE);
}

#endif /* _MM_CONTIGUITAS_HOOKS_H */
