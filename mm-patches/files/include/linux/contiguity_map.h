/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Free contiguity beyond the buddy allocator's largest block, and allocation
 * of a chosen frame.
 */
#ifndef _LINUX_CONTIGUITY_MAP_H
#define _LINUX_CONTIGUITY_MAP_H

#include <linux/mmzone.h>

#ifdef CONFIG_TLBTRAP_CONTIGUITY

/* The frames from @start up to, but not including, @end. */
struct frame_run {
	unsigned long start;
	unsigned long end;
};

static inline unsigned long run_pages(const struct frame_run *run)
{
	return run->end - run->start;
}

/* Why a chosen frame could not be allocated. */
enum frame_failure {
	FRAME_INVALID,		/* misaligned, or not online memory */
	FRAME_FORBIDDEN,	/* by the zone, nodemask or cpuset */
	FRAME_LOW_MEMORY,	/* the zone is at its low watermark */
	FRAME_UNMOVABLE,	/* free, in a pageblock kept for other uses */
	FRAME_BUSY,		/* in use, or on a per-CPU list */
	NR_FRAME_FAILURES
};

struct page *alloc_pages_at(gfp_t gfp, unsigned int order, unsigned long pfn,
			    nodemask_t *nodemask, enum frame_failure *failure);

/*
 * A held frame is off the free lists, but not yet allocated: like a page on a
 * per-CPU list, it has no reference and may have any content.
 */
bool frames_allowed(unsigned long pfn, gfp_t gfp, nodemask_t *nodemask);
bool hold_frames(gfp_t gfp, unsigned long pfn, unsigned long pages, nodemask_t *nodemask,
		 enum frame_failure *failure);
bool hold_allocated_pages(struct page *page, unsigned int order);
struct page *alloc_held_pages(gfp_t gfp, unsigned int order, unsigned long pfn);
void release_frames(unsigned long pfn, unsigned long pages);

void contiguity_map_init(void);
void __contiguity_map_update(struct page *block, bool free);
struct page *__contiguity_map_steer(struct page *block);

bool contiguity_map_run_below(struct zone *zone, unsigned long limit,
			      struct frame_run *run);
bool contiguity_map_unclaimed_below(struct zone *zone, unsigned long limit,
				    struct frame_run *run);
void contiguity_map_claim(struct frame_run run, int claims);
bool contiguity_map_is_claimed(unsigned long pfn);
bool contiguity_map_is_free(unsigned long pfn);
bool contiguity_map_lowest(struct zone *zone, unsigned long *pfn);
void contiguity_map_get(void);
void contiguity_map_put(void);
bool contiguity_map_in_use(void);

/* A free page joined or left the movable free list. Needs zone->lock. */
static inline void contiguity_map_update(struct page *page, unsigned int order,
					 bool free)
{
	if (order == MAX_PAGE_ORDER)
		__contiguity_map_update(page, free);
}

/* The free page to take in place of a list's head. Needs zone->lock. */
static inline struct page *contiguity_map_steer(struct page *head,
						unsigned int order,
						int migratetype)
{
	if (order == MAX_PAGE_ORDER && migratetype == MIGRATE_MOVABLE)
		return __contiguity_map_steer(head);
	return head;
}

#else

static inline void contiguity_map_init(void)
{
}

static inline void contiguity_map_update(struct page *page, unsigned int order,
					 bool free)
{
}

static inline struct page *contiguity_map_steer(struct page *head,
						unsigned int order,
						int migratetype)
{
	return head;
}

#endif /* CONFIG_TLBTRAP_CONTIGUITY */

#endif /* _LINUX_CONTIGUITY_MAP_H */
