/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Shared by the files that implement paging policies.
 *
 * Pages are named by their index in a file or an anon_vma, which unlike an
 * address survives mremap(). An offset is a frame minus an index, modulo 2^64.
 *
 * Lock order:
 *   mmap_lock or a VMA's lock
 *     placement->reserving, or segment_mutex
 *       placement->lock
 *         rover_lock, or registry_lock and then reservation->lock
 *           zone->lock
 */
#ifndef _MM_TLBTRAP_PAGING_H
#define _MM_TLBTRAP_PAGING_H

#include <linux/contiguity_map.h>
#include <linux/mm.h>
#include <linux/pagemap.h>
#include <linux/paging_policy.h>

#include "../../internal.h"
#include "stats.h"

#define HUGE_PAGES	(1UL << PMD_ORDER)

/* policy.c */

unsigned int paging_policy_of(struct mm_struct *mm);

/* request.c */

/* Frames that are wanted for the 2^@order pages from @index on. */
struct paging_request {
	struct paging_placement **slot;
	struct anon_vma *anon_vma;	/* NULL for a file */
	pgoff_t index;
	unsigned int order;
	pgoff_t start, end;		/* of the VMA or the file */
	unsigned long skew;		/* a page's virtual number minus its index */
	gfp_t gfp;
	int nid;
	nodemask_t *nodemask;
	nodemask_t one_node;
};

/* @vma must have its anon_vma. The request's nodes are still to be set. */
static inline void request_for_vma(struct paging_request *request, gfp_t gfp, unsigned int order,
				   struct vm_area_struct *vma, unsigned long addr)
{
	request->slot = &vma->anon_vma->placement;
	request->anon_vma = vma->anon_vma;
	request->skew = PHYS_PFN(vma->vm_start) - vma->vm_pgoff;
	request->index = ALIGN_DOWN(PHYS_PFN(addr), 1UL << order) - request->skew;
	request->order = order;
	request->start = vma->vm_pgoff;
	request->end = vma->vm_pgoff + vma_pages(vma);
	request->gfp = gfp;
}

bool request_set_policy(struct paging_request *request, struct mempolicy *pol);
void request_set_node(struct paging_request *request, int nid);
struct zone *request_next_zone(const struct paging_request *request, struct zone *zone);
unsigned long request_free_pages(const struct paging_request *request);

#define for_each_request_zone(zone, request) \
	for ((zone) = NULL; ((zone) = request_next_zone(request, zone)); )

/* How far into a huge page @index lies. Its frame must lie equally far into a huge frame. */
static inline unsigned long huge_skew(const struct paging_request *request, pgoff_t index)
{
	return (index + request->skew) % HUGE_PAGES;
}

/* Whether huge pages line up at this offset. After mremap() they may not. */
static inline bool is_congruent(const struct paging_request *request, unsigned long offset)
{
	return IS_ALIGNED(offset - request->skew, HUGE_PAGES);
}

/* room.c */

unsigned long request_room(const struct paging_request *request);
bool request_make_room(const struct paging_request *request, unsigned long pages);
unsigned int request_fragmentation(const struct paging_request *request);
bool request_may_evict(const struct paging_request *request);
bool memcg_has_room(struct mm_struct *mm, unsigned long pages);
bool memcg_make_room(struct mm_struct *mm, unsigned long pages);
bool memcg_may_hold(struct mm_struct *mm, unsigned long pages);

/* cache.c */

unsigned long cache_in_reach(const struct paging_request *request);
unsigned long cache_of_memcg(struct mem_cgroup *memcg);
bool cache_may_drop(struct page *page);
void cache_clear_run(const struct paging_request *request, unsigned long pages);
void cache_drop_in_reach(const struct paging_request *request, unsigned long pages);
void cache_drop_of_memcg(struct mem_cgroup *memcg, unsigned long pages);

/* placement.c */

#define MAX_SPANS	64
#define PENDING_SLOTS	32

/* Pages that share an offset. Their frames are claimed in the contiguity map. */
struct span {
	pgoff_t start;
	pgoff_t end;
	unsigned long offset;
};

struct span_list {
	unsigned int count;
	struct span spans[MAX_SPANS];	/* disjoint, oldest first */
};

/* What the policies know of an anon_vma or a file. */
struct paging_placement {
	bool is_file;
	bool steers;				/* counts as a user of the contiguity map */
	bool populated;				/* some pages were mapped before any fault */
	struct paging_placement *copies;	/* for pages whose frames a fork has shared */
	struct mutex reserving;			/* makes one reservation at a time */

	spinlock_t lock;			/* guards the rest */
	struct span_list placed;
	struct rb_root reservations;
	unsigned int failures;			/* of huge-page targets, since the last hit */
	pgoff_t last_hit;
	unsigned long spill;			/* the free half of the last spill's block, or 0 */

	/* Notes of the huge targets held lately. Set under @lock, and changed by cmpxchg(). */
	unsigned long pending[PENDING_SLOTS];
};

struct paging_placement *placement_alloc(void);
struct paging_placement *placement_create(const struct paging_request *request);
struct span *span_nearest(struct span_list *placed, pgoff_t index);
struct span *span_add(struct span_list *placed, struct span span);
void span_resize(struct span_list *placed, struct span *span, pgoff_t start, pgoff_t end);
void span_drop(struct span_list *placed, struct span *span);
struct span span_gap(const struct span_list *placed, pgoff_t index);
struct span *span_place(struct span_list *placed, const struct paging_request *request,
			struct span part, struct frame_run run);

/* Creates the placement at first use. Returns NULL if memory is short. */
static inline struct paging_placement *placement_get(const struct paging_request *request)
{
	return READ_ONCE(*request->slot) ?: placement_create(request);
}

static inline struct span *span_find(struct span_list *placed, pgoff_t index)
{
	for (struct span *span = placed->spans + placed->count; span-- > placed->spans; )
		if (index >= span->start && index < span->end)
			return span;
	return NULL;
}

static inline unsigned long frames_needed(const struct paging_request *request,
					  const struct span *span)
{
	return huge_skew(request, span->start) + span->end - span->start;
}

/* next_fit.c */

bool next_fit_run(const struct paging_request *request, const struct span_list *placed,
		  unsigned long pages, struct frame_run *run);
bool next_fit_has_room(const struct paging_request *request, unsigned long pages);
bool next_fit_low_run(const struct paging_request *request, unsigned long pages,
		      struct frame_run *run);
bool next_fit_low_block(const struct paging_request *request, unsigned long *pfn);
void next_fit_rewind(void);
void next_fit_drain(void);

/* extent.c */

/* Which blocks an extent may contain. */
enum extent_kind {
	EXTENT_UNCLAIMED,	/* every page can move, and no placement has a claim */
	EXTENT_MOVABLE,		/* also claimed blocks that are free */
	EXTENT_CACHE,		/* as movable, but only clean page cache is in use */
};

bool extent_find(const struct paging_request *request, unsigned long pages, unsigned long limit,
		 enum extent_kind kind, struct frame_run *extent);
bool extent_may_have(struct zone *zone, unsigned long block, enum extent_kind kind);
bool extent_is_usable(struct zone *zone, struct frame_run extent);

/* frames.c */

/* Some of the frames of one aligned 2 MiB, which are held. */
struct frame_set {
	unsigned long base;
	DECLARE_BITMAP(held, HUGE_PAGES);
};

void frame_set_init(struct frame_set *set, unsigned long pfn, unsigned long pages);
bool frame_set_has(const struct frame_set *set, unsigned long pfn, unsigned int order);
bool frame_set_take(struct frame_set *set, unsigned long pfn, unsigned int order);
unsigned long frame_set_release(struct frame_set *set);
bool hold_any_block(const struct paging_request *request, unsigned int order, unsigned long *pfn);
bool hold_by_eviction(unsigned long pfn, unsigned long pages);

/* reservation.c */

enum reservation_lookup {
	RESERVATION_NONE,
	RESERVATION_MISS,	/* a reservation exists, but lacks those frames */
	RESERVATION_HIT,
	RESERVATION_LAST,	/* a hit that has used the reservation up */
};

bool reservation_add(struct paging_placement *placement, pgoff_t index, unsigned long pages,
		     unsigned long pfn);
void reservations_add(struct paging_placement *placement, pgoff_t index, unsigned long pages,
		      unsigned long pfn);
void reservation_give_back(struct paging_placement *placement, pgoff_t index, unsigned long pfn);
void reservation_forgo(struct paging_placement *placement, pgoff_t index, unsigned long pages);
enum reservation_lookup reservation_take(struct paging_placement *placement,
					 const struct paging_request *request, unsigned long *pfn);
bool reservation_offset(struct paging_placement *placement, pgoff_t index, unsigned long *offset);
void reservations_drop(struct paging_placement *placement, pgoff_t start, pgoff_t end);

/* visit.c */

/* A page-table entry that is not empty. @folio is NULL unless it maps anonymous memory. */
struct mapped {
	struct folio *folio;
	unsigned long addr;
	unsigned long pfn;
	bool huge;
	bool dirty;
};

/* Called under the page-table lock. Returns true to stop. */
typedef bool (*mapped_visitor)(const struct mapped *mapped, void *context);

bool visit_mapped(struct vm_area_struct *vma, unsigned long start, unsigned long end,
		  mapped_visitor visit, void *context);
bool first_mapped(struct vm_area_struct *vma, unsigned long start, unsigned long end,
		  unsigned long *addr);
bool mapped_is_private(const struct mapped *mapped);

/* populate.c */

static inline bool populates(unsigned int policy)
{
	return policy == PAGING_POLICY_EAGER || policy == PAGING_POLICY_EAGER_UNALIGNED ||
	       policy == PAGING_POLICY_SEGMENT;
}

/* New memory to fill. @request.index advances to @end. */
struct population {
	struct vm_area_struct *vma;
	struct paging_placement *placement;
	struct paging_request request;
	pgoff_t end;
};

bool populate_next(struct population *population, unsigned long pfn, unsigned long pages);
void populate_again(struct vm_area_struct *vma, unsigned long start, unsigned long end,
		    unsigned long pfn);

/* lazyfree.c */

bool may_have_untouched(struct vm_area_struct *vma);
bool mapped_is_untouched(const struct mapped *mapped);
unsigned long drop_untouched(struct vm_area_struct *vma, unsigned long start, unsigned long end);

/* move.c */

long move_to_offset(struct mm_struct *mm, unsigned long start, unsigned long end,
		    unsigned long offset, bool may_evict);

/* scan.c */

extern unsigned int paging_scan_ms;
void scan_soon(struct mm_struct *mm);
int scan_now(pid_t pid);

/* The policies. */

extern unsigned int ca_failures_to_replace;
bool ca_hold(const struct paging_request *request, unsigned long *pfn);
void ca_end_hold(const struct paging_request *request, unsigned long pfn);

bool reserve_hold(struct mm_struct *mm, const struct paging_request *request, bool with_ca,
		  unsigned long *pfn);

extern unsigned int eager_min_pages, eager_max_fragmentation;
void eager_populate(struct population *population, bool aligned);

extern unsigned int segment_min_pages;
void segment_populate(struct population *population);

/*
 * The two step functions get part of one 2 MiB, drop the mmap lock, and return whether they
 * did any work.
 */
bool ranger_step(struct vm_area_struct *vma, unsigned long start, unsigned long end);

extern unsigned int promote_min_percent;
bool promote_step(struct vm_area_struct *vma, unsigned long start, unsigned long end,
		  bool reserved_only);

#endif /* _MM_TLBTRAP_PAGING_H */
