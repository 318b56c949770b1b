// SPDX-License-Identifier: GPL-2.0
/* Ends the lazily free state of populated pages: drops untouched pages, or keeps written ones. */
#include <linux/mm.h>
#include <linux/rmap.h>
#include <linux/swap.h>

#include "paging.h"

struct lazy_pages {
	bool written;		/* take the written pages, or else the untouched */
	struct list_head list;
};

static bool is_lazy(const struct mapped *mapped, bool written)
{
	struct folio *folio = mapped->folio;

	return folio && !folio_test_swapbacked(folio) &&
	       (mapped->dirty || folio_test_dirty(folio)) == written;
}

bool mapped_is_untouched(const struct mapped *mapped)
{
	return is_lazy(mapped, false);
}

static bool isolate_if_lazy(const struct mapped *mapped, void *context)
{
	struct lazy_pages *lazy = context;
	struct folio *folio = mapped->folio;

	if (!is_lazy(mapped, lazy->written) || !folio_isolate_lru(folio))
		return false;
	if (folio_test_unevictable(folio))
		folio_putback_lru(folio);
	else
		list_add(&folio->lru, &lazy->list);
	return false;
}

static bool has_populated(struct anon_vma *anon_vma)
{
	struct paging_placement *placement = READ_ONCE(anon_vma->placement);

	return placement && READ_ONCE(placement->populated);
}

/* Looks beyond the current policy, which may have changed, and at pages inherited from a parent. */
bool may_have_untouched(struct vm_area_struct *vma)
{
	struct anon_vma *anon_vma = READ_ONCE(vma->anon_vma);

	return vma_is_anonymous(vma) && anon_vma &&
	       (populates(paging_policy_of(vma->vm_mm)) || has_populated(anon_vma) ||
		has_populated(anon_vma->root));
}

/*
 * Hands the pages to reclaim, which knows how to race with a write. Reclaim drops the untouched
 * pages, and turns the written pages into ordinary anonymous memory. Returns the number dropped.
 */
static unsigned long show_to_reclaim(struct vm_area_struct *vma, unsigned long addr,
				     unsigned long end, bool written)
{
	unsigned long next, dropped = 0;

	lru_add_drain_all();
	while (addr < end && first_mapped(vma, addr, end, &next)) {
		struct lazy_pages lazy = { written, LIST_HEAD_INIT(lazy.list) };

		addr = max(addr, next);
		next = pmd_addr_end(addr, end);
		visit_mapped(vma, addr, next, isolate_if_lazy, &lazy);
		dropped += reclaim_pages(&lazy.list);
		addr = next;
	}
	paging_add(POPULATE_DISCARDED, dropped);
	return dropped;
}

unsigned long drop_untouched(struct vm_area_struct *vma, unsigned long start, unsigned long end)
{
	return show_to_reclaim(vma, start, end, false);
}

void __paging_policy_clear_lazyfree(struct mm_struct *mm, unsigned long start, unsigned long end,
				    bool written)
{
	VMA_ITERATOR(vmi, mm, start);
	struct vm_area_struct *vma;

	if (start >= end || mmap_read_lock_killable(mm))
		return;
	for_each_vma_range(vmi, vma, end)
		if (may_have_untouched(vma))
			show_to_reclaim(vma, max(start, vma->vm_start), min(end, vma->vm_end),
					written);
	mmap_read_unlock(mm);
}
