// SPDX-License-Identifier: GPL-2.0
/*
 * Promotion of well-used regions to huge pages, in the background. It is the whole
 * of a baseline after Ingens (Kwon et al., OSDI 2016), and the last step in the
 * life of a reservation.
 */
#include "paging.h"

unsigned int promote_min_percent = 90;

static bool count_used(const struct mapped *mapped, void *used)
{
	/* Copying pages that a fork shares would cost memory, and save none. */
	*(unsigned long *)used += !mapped->huge && mapped_is_private(mapped);
	return false;
}

static bool was_reserved(struct vm_area_struct *vma, unsigned long addr)
{
	struct paging_placement *placement = READ_ONCE(vma->anon_vma->placement);
	unsigned long offset;

	return placement && reservation_offset(placement, linear_page_index(vma, addr), &offset);
}

static bool deserves_promotion(struct vm_area_struct *vma, unsigned long start, unsigned long end,
			       bool reserved_only)
{
	unsigned int percent = reserved_only ? 100 : READ_ONCE(promote_min_percent);
	unsigned long used = 0;

	/* The policy stands in for MADV_HUGEPAGE, but does not overrule a refusal of huge pages. */
	if (end - start != PMD_SIZE || !hugepage_global_enabled() ||
	    !thp_vma_allowable_order(vma, vma->vm_flags, 0, PMD_ORDER) ||
	    (reserved_only && !was_reserved(vma, start)))
		return false;

	visit_mapped(vma, start, end, count_used, &used);
	return used && 100 * used >= percent * HUGE_PAGES;
}

bool promote_step(struct vm_area_struct *vma, unsigned long start, unsigned long end,
		  bool reserved_only)
{
	struct mm_struct *mm = vma->vm_mm;
	bool tried = deserves_promotion(vma, start, end, reserved_only);
	struct vm_area_struct *previous;

	/* For a moment both the huge page and the base pages are charged. */
	if (tried && memcg_has_room(mm, 2 * HUGE_PAGES) &&
	    !madvise_collapse(vma, &previous, start, end))
		paging_count(PROMOTE_DONE);
	else if (tried)
		paging_count(PROMOTE_FAILED);
	mmap_read_unlock(mm);
	return tried;
}
