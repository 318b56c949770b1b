// SPDX-License-Identifier: GPL-2.0
/*
 * Reservations: frames that are held for certain pages of an anon_vma.
 *
 * Held frames are neither free nor on an LRU list, and nobody is charged for them. So all
 * reservations that have frames are in one registry, through which reclaim and the
 * isolation of pageblocks break them. A broken or used-up reservation stays with its
 * placement, empty, so that those pages get no second reservation.
 */
#include <linux/mm.h>
#include <linux/page-isolation.h>
#include <linux/rbtree.h>
#include <linux/shrinker.h>
#include <linux/slab.h>
#include <linux/swap.h>

#include "paging.h"

struct reservation {
	/* Under placement->lock. */
	struct rb_node node;
	struct span span;

	struct list_head registered;	/* under registry_lock */

	spinlock_t lock;		/* guards the rest */
	struct frame_set frames;
	bool intact;			/* has had frames, and has released none */
};

static DEFINE_SPINLOCK(registry_lock);

static struct {
	struct list_head reservations;	/* oldest first */
	unsigned long count;
} registry[MAX_NUMNODES];

/* Counts held frames as reclaimable, so that MemAvailable includes them. */
static void account(struct reservation *reservation, long pages)
{
	paging_add(HELD_PAGES, pages);
	mod_node_page_state(page_pgdat(pfn_to_page(reservation->frames.base)),
			    NR_KERNEL_MISC_RECLAIMABLE, pages);
}

static void unregister(struct reservation *reservation)
{
	lockdep_assert_held(&registry_lock);

	if (list_empty(&reservation->registered))
		return;
	list_del_init(&reservation->registered);
	registry[pfn_to_nid(reservation->frames.base)].count--;
}

/* Returns the number of frames that it has freed. */
static unsigned long break_up(struct reservation *reservation, enum paging_stat reason)
{
	unsigned long released;

	unregister(reservation);

	guard(spinlock)(&reservation->lock);

	released = frame_set_release(&reservation->frames);
	if (released) {
		reservation->intact = false;
		account(reservation, -released);
	}
	paging_add(reason, !!released);
	return released;
}

/* The first reservation that ends after @index. */
static struct reservation *first_from(struct paging_placement *placement, pgoff_t index)
{
	struct rb_node *node = placement->reservations.rb_node;
	struct reservation *first = NULL;

	while (node) {
		struct reservation *here = rb_entry(node, struct reservation, node);

		if (here->span.end > index)
			first = here;
		node = here->span.end > index ? node->rb_left : node->rb_right;
	}
	return first;
}

static struct reservation *first_within(struct paging_placement *placement, pgoff_t start,
					pgoff_t end)
{
	struct reservation *first = first_from(placement, start);

	return first && first->span.start < end ? first : NULL;
}

static bool comes_before(struct rb_node *a, const struct rb_node *b)
{
	return rb_entry(a, struct reservation, node)->span.start <
	       rb_entry(b, struct reservation, node)->span.start;
}

/* Adds an empty reservation. Returns NULL if it would overlap another, or memory is short. */
static struct reservation *insert(struct paging_placement *placement, pgoff_t index,
				  unsigned long pages)
{
	struct reservation *reservation;

	lockdep_assert_held(&placement->lock);

	if (first_within(placement, index, index + pages))
		return NULL;
	reservation = kzalloc(sizeof(*reservation), GFP_NOWAIT | __GFP_ACCOUNT);
	if (!reservation)
		return NULL;
	reservation->span = (struct span) { index, index + pages };
	INIT_LIST_HEAD(&reservation->registered);
	spin_lock_init(&reservation->lock);
	rb_add(&reservation->node, &placement->reservations, comes_before);
	return reservation;
}

/* Registers a reservation that has gained frames. */
static void enlist(struct reservation *reservation)
{
	struct page *first = pfn_to_page(reservation->span.start + reservation->span.offset);
	int nid = pfn_to_nid(reservation->frames.base);

	guard(spinlock)(&registry_lock);

	if (list_empty(&reservation->registered)) {
		list_add_tail(&reservation->registered, &registry[nid].reservations);
		registry[nid].count++;
	}
	/* An isolation that began after the frames were taken has missed this reservation. */
	if (is_migrate_isolate_page(first))
		break_up(reservation, HELD_BROKEN_ISOLATION);
}

/* Takes over held frames, which lie in one aligned 2 MiB. On failure they are released. */
bool reservation_add(struct paging_placement *placement, pgoff_t index, unsigned long pages,
		     unsigned long pfn)
{
	struct reservation *reservation;

	guard(spinlock)(&placement->lock);

	reservation = insert(placement, index, pages);
	if (!reservation) {
		release_frames(pfn, pages);
		return false;
	}
	reservation->span.offset = pfn - index;
	reservation->intact = true;
	frame_set_init(&reservation->frames, pfn, pages);
	account(reservation, pages);
	enlist(reservation);
	return true;
}

/*
 * Puts the held frame @pfn back into the reservation for @index, or releases it if there is
 * none.
 */
void reservation_give_back(struct paging_placement *placement, pgoff_t index, unsigned long pfn)
{
	struct reservation *reservation;

	guard(spinlock)(&placement->lock);

	reservation = first_within(placement, index, index + 1);
	if (!reservation) {
		release_frames(pfn, 1);
		return;
	}
	scoped_guard(spinlock, &reservation->lock) {
		__set_bit(pfn - reservation->frames.base, reservation->frames.held);
		account(reservation, 1);
	}
	enlist(reservation);
}

/* Like reservation_add(), for frames that may span several 2 MiB blocks. */
void reservations_add(struct paging_placement *placement, pgoff_t index, unsigned long pages,
		      unsigned long pfn)
{
	for (unsigned long i = 0, piece; i < pages; i += piece) {
		piece = min(pages - i, HUGE_PAGES - (pfn + i) % HUGE_PAGES);
		reservation_add(placement, index + i, piece, pfn + i);
	}
}

/* Notes that these pages could get no reservation, so that each fault does not try again. */
void reservation_forgo(struct paging_placement *placement, pgoff_t index, unsigned long pages)
{
	guard(spinlock)(&placement->lock);

	insert(placement, index, pages);
}

/* On a hit, the caller holds the request's frames from @pfn on. */
enum reservation_lookup reservation_take(struct paging_placement *placement,
					 const struct paging_request *request, unsigned long *pfn)
{
	struct reservation *reservation;

	guard(spinlock)(&placement->lock);

	reservation = first_within(placement, request->index, request->index + 1);
	if (!reservation)
		return RESERVATION_NONE;
	*pfn = request->index + reservation->span.offset;

	scoped_guard(spinlock, &reservation->lock) {
		/* The memory policy or the cpuset may have changed since. */
		if (!frame_set_has(&reservation->frames, *pfn, request->order) ||
		    !frames_allowed(*pfn, request->gfp, request->nodemask))
			return RESERVATION_MISS;
		frame_set_take(&reservation->frames, *pfn, request->order);
		account(reservation, -(1L << request->order));
		if (!bitmap_empty(reservation->frames.held, HUGE_PAGES))
			return RESERVATION_HIT;
	}

	scoped_guard(spinlock, &registry_lock)
		unregister(reservation);
	return RESERVATION_LAST;
}

/* The offset of the reservation for the 2 MiB from @index, unless that was broken. */
bool reservation_offset(struct paging_placement *placement, pgoff_t index, unsigned long *offset)
{
	struct reservation *reservation;

	guard(spinlock)(&placement->lock);

	reservation = first_within(placement, index, index + 1);
	if (!reservation || reservation->span.start != index ||
	    reservation->span.end != index + HUGE_PAGES)
		return false;
	*offset = reservation->span.offset;

	guard(spinlock)(&reservation->lock);

	return reservation->intact;
}

/* Forgets every reservation that overlaps these indexes. Never sleeps. */
void reservations_drop(struct paging_placement *placement, pgoff_t start, pgoff_t end)
{
	while (start < end) {
		struct reservation *reservation;

		guard(spinlock)(&placement->lock);

		reservation = first_within(placement, start, end);
		if (!reservation)
			return;
		start = reservation->span.end;
		rb_erase(&reservation->node, &placement->reservations);
		scoped_guard(spinlock, &registry_lock)
			break_up(reservation, HELD_BROKEN_UNMAP);
		kfree(reservation);
	}
}

/* MADV_DONTNEED comes here too. A reservation stays if part of its 2 MiB is left. */
void __paging_policy_unmap(struct vm_area_struct *vma, unsigned long start, unsigned long end)
{
	struct paging_placement *placement = READ_ONCE(vma->anon_vma->placement);

	if (!placement)
		return;
	if (start != vma->vm_start)
		start = ALIGN(start, PMD_SIZE);
	if (end != vma->vm_end)
		end = ALIGN_DOWN(end, PMD_SIZE);
	if (start < end)
		reservations_drop(placement, linear_page_index(vma, start),
				  linear_page_index(vma, end));
}

void __paging_policy_isolated(unsigned long start_pfn, unsigned long end_pfn)
{
	struct reservation *reservation, *next;
	int nid;

	guard(spinlock)(&registry_lock);

	for_each_online_node(nid)
		list_for_each_entry_safe(reservation, next, &registry[nid].reservations, registered)
			if (reservation->frames.base < end_pfn &&
			    reservation->frames.base + HUGE_PAGES > start_pfn)
				break_up(reservation, HELD_BROKEN_ISOLATION);
}

static unsigned long count_held(struct shrinker *shrinker, struct shrink_control *sc)
{
	/* Count whole huge pages, so that reclaim does not round a few frames down to none. */
	return data_race(registry[sc->nid].count) * HUGE_PAGES ?: SHRINK_EMPTY;
}

static unsigned long break_oldest(struct shrinker *shrinker, struct shrink_control *sc)
{
	struct reservation *oldest;
	unsigned long released;

	guard(spinlock)(&registry_lock);

	oldest = list_first_entry_or_null(&registry[sc->nid].reservations, struct reservation,
					  registered);
	if (!oldest)
		return SHRINK_STOP;
	released = break_up(oldest, HELD_BROKEN_PRESSURE);
	mm_account_reclaimed_pages(released);
	return released;
}

static int __init reservations_init(void)
{
	struct shrinker *shrinker = shrinker_alloc(SHRINKER_NUMA_AWARE, "paging-reservations");

	for (int nid = 0; nid < MAX_NUMNODES; nid++)
		INIT_LIST_HEAD(&registry[nid].reservations);
	if (!shrinker)
		return -ENOMEM;

	shrinker->count_objects = count_held;
	shrinker->scan_objects = break_oldest;
	/*
	 * Reservations hold no data, so reclaim takes half of them at each turn, ahead of
	 * real data.
	 */
	shrinker->seeks = 0;
	shrinker->batch = HUGE_PAGES / 2;
	shrinker_register(shrinker);
	return 0;
}
subsys_initcall(reservations_init);
