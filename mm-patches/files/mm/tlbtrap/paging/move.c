// SPDX-License-Identifier: GPL-2.0
/*
 * Migrates the pages in one 2 MiB of a process to the frames that an offset names.
 *
 * The frames are held before any page is isolated: migration would split a huge
 * page for which it gets no frame. Pages never change their node, so memory
 * policies and cpusets stay satisfied.
 */
#include <linux/migrate.h>
#include <linux/sched/mm.h>
#include <linux/swap.h>
#include <linux/userfaultfd_k.h>

#include "paging.h"

struct move {
	unsigned long offset;
	struct frame_run wanted;	/* spans the targets of the misplaced pages */
	struct frame_set frames;
	struct list_head isolated;
};

static unsigned long target_of(const struct move *move, struct folio *folio)
{
	return folio->index + move->offset;
}

static bool is_astray(const struct move *move, const struct mapped *mapped)
{
	struct folio *folio = mapped->folio;
	struct page *target;

	if (!mapped_is_private(mapped) || folio_pfn(folio) == target_of(move, folio) ||
	    !IS_ALIGNED(target_of(move, folio), folio_nr_pages(folio)))
		return false;
	target = pfn_to_online_page(target_of(move, folio));
	return target && page_to_nid(target) == folio_nid(folio);
}

static bool survey(const struct mapped *mapped, void *context)
{
	struct move *move = context;
	unsigned long target;

	if (!is_astray(move, mapped))
		return false;
	target = target_of(move, mapped->folio);
	if (!run_pages(&move->wanted))
		move->wanted.start = target;
	/* A folio that mremap() has left across a boundary belongs to another 2 MiB. */
	if (target >= move->wanted.start && target / HUGE_PAGES == move->wanted.start / HUGE_PAGES)
		move->wanted.end = max(move->wanted.end, target + folio_nr_pages(mapped->folio));
	return false;
}

static bool isolate(const struct mapped *mapped, void *context)
{
	struct move *move = context;
	struct folio *folio = mapped->folio;

	if (is_astray(move, mapped) &&
	    frame_set_has(&move->frames, target_of(move, folio), folio_order(folio)) &&
	    folio_isolate_lru(folio)) {
		node_stat_mod_folio(folio, NR_ISOLATED_ANON + folio_is_file_lru(folio),
				    folio_nr_pages(folio));
		list_add_tail(&folio->lru, &move->isolated);
	}
	return false;
}

/* Looks the VMA up again, because it may have changed since the lock was last held. */
static void visit_range(struct mm_struct *mm, unsigned long start, unsigned long end,
			mapped_visitor visit, struct move *move)
{
	struct vm_area_struct *vma;

	mmap_read_lock(mm);
	vma = vma_lookup(mm, start);
	/* PAGEMAP_SCAN fails to write-protect a page that is being migrated. */
	if (vma && vma_is_anonymous(vma) && !userfaultfd_armed(vma))
		visit_mapped(vma, start, min(end, vma->vm_end), visit, move);
	mmap_read_unlock(mm);
}

static struct folio *get_target(struct folio *folio, unsigned long private)
{
	struct move *move = (struct move *)private;
	unsigned long pfn = target_of(move, folio);
	unsigned int order = folio_order(folio);

	if (!frame_set_take(&move->frames, pfn, order))
		return NULL;
	return page_rmappable_folio(alloc_held_pages(GFP_HIGHUSER_MOVABLE | __GFP_COMP, order, pfn));
}

/* Keeps the frames held, because migration may try the same folio again. */
static void put_target(struct folio *target, unsigned long private)
{
	struct move *move = (struct move *)private;
	unsigned int order = folio_order(target);

	if (hold_allocated_pages(&target->page, order))
		bitmap_set(move->frames.held, folio_pfn(target) - move->frames.base, 1U << order);
}

static bool hold_wanted(const struct frame_run *wanted, bool may_evict)
{
	struct page *first = pfn_to_page(wanted->start);
	enum frame_failure failure;

	for (int drained = 0; drained < 2; drained++) {
		if (hold_frames(GFP_HIGHUSER_MOVABLE, wanted->start, run_pages(wanted), NULL,
				&failure))
			return true;
		if (failure != FRAME_BUSY)
			return false;
		if (!drained)
			drain_all_pages(page_zone(first));
	}
	return may_evict && get_pageblock_migratetype(first) == MIGRATE_MOVABLE &&
	       hold_by_eviction(wanted->start, run_pages(wanted));
}

/*
 * Returns the number of pages moved, or -EBUSY if some are astray and none could
 * be. @offset must be congruent. The caller has a user of @mm, and holds no lock.
 */
long move_to_offset(struct mm_struct *mm, unsigned long start, unsigned long end,
		    unsigned long offset, bool may_evict)
{
	struct move move = { .offset = offset, .isolated = LIST_HEAD_INIT(move.isolated) };
	unsigned int moved = 0;

	visit_range(mm, start, end, survey, &move);
	if (!run_pages(&move.wanted))
		return 0;
	if (!hold_wanted(&move.wanted, may_evict))
		return -EBUSY;
	frame_set_init(&move.frames, move.wanted.start, run_pages(&move.wanted));

	lru_add_drain_all();
	visit_range(mm, start, end, isolate, &move);
	if (migrate_pages(&move.isolated, get_target, put_target, (unsigned long)&move,
			  MIGRATE_SYNC, MR_CONTIG_RANGE, &moved))
		putback_movable_pages(&move.isolated);

	frame_set_release(&move.frames);
	return moved ? (long)moved : -EBUSY;
}

static bool find_home(struct mm_struct *mm, unsigned long addr, unsigned long *offset,
		      bool *may_evict)
{
	struct vm_area_struct *vma = vma_lookup(mm, addr);
	struct paging_placement *placement;
	struct paging_request request;
	struct span *span;
	bool reserved;

	placement = vma && vma->anon_vma ? READ_ONCE(vma->anon_vma->placement) : NULL;
	if (!placement)
		return false;
	request_for_vma(&request, GFP_HIGHUSER_MOVABLE, PMD_ORDER, vma, addr);

	reserved = reservation_offset(placement, request.index, offset);
	reservations_drop(placement, request.index, request.index + HUGE_PAGES);
	/*
	 * Only a reservation was promised its frames, so only a reservation may evict their
	 * users.
	 */
	*may_evict = reserved && pfn_to_online_page(request.index + *offset);
	if (*may_evict) {
		request_set_node(&request, pfn_to_nid(request.index + *offset));
		*may_evict = request_may_evict(&request);
	}
	if (!reserved) {
		guard(spinlock)(&placement->lock);

		span = span_find(&placement->placed, request.index + HUGE_PAGES - 1);
		if (!span)
			return false;
		*offset = span->offset;
	}
	return is_congruent(&request, *offset);
}

/*
 * Moves a collapsed huge page to its target. The base pages lay in the very frames that the
 * huge page should have, and those frames are free only now, so a second copy is needed.
 */
void __paging_policy_collapsed(struct mm_struct *mm, unsigned long addr)
{
	bool has_home, may_evict;
	unsigned long offset;
	long moved;

	if (!mmget_not_zero(mm))
		return;

	mmap_read_lock(mm);
	has_home = find_home(mm, addr, &offset, &may_evict);
	mmap_read_unlock(mm);

	moved = has_home ? move_to_offset(mm, addr, addr + PMD_SIZE, offset, may_evict) : 0;
	if (moved)
		paging_count(moved > 0 ? COLLAPSE_RETURNED : COLLAPSE_DISPLACED);
	mmput_async(mm);
}
