// SPDX-License-Identifier: GPL-2.0
/* Looks at what part of a VMA has mapped. Callers hold the mmap lock. */
#include <linux/ksm.h>
#include <linux/pagewalk.h>

#include "paging.h"

struct visit {
	mapped_visitor visit;
	void *context;
};

static int report(struct mm_walk *walk, struct mapped *mapped, struct page *page)
{
	const struct visit *visit = walk->private;

	if (page && PageAnon(page) && !PageKsm(page) && !is_zone_device_page(page)) {
		mapped->folio = page_folio(page);
		mapped->pfn = page_to_pfn(page);
	}
	return visit->visit(mapped, visit->context);
}

static int visit_pmd(pmd_t *pmdp, unsigned long addr, unsigned long end, struct mm_walk *walk)
{
	spinlock_t *ptl = pmd_trans_huge_lock(pmdp, walk->vma);
	struct mapped mapped = { .addr = addr & PMD_MASK, .huge = true };
	struct page *page = NULL;
	pmd_t pmd;
	int stop;

	if (!ptl) {
		cond_resched();
		return 0;
	}

	pmd = pmdp_get(pmdp);
	if (pmd_present(pmd)) {
		page = vm_normal_page_pmd(walk->vma, addr, pmd);
		mapped.dirty = pmd_dirty(pmd);
	}
	stop = report(walk, &mapped, page);
	spin_unlock(ptl);
	walk->action = ACTION_CONTINUE;
	return stop;
}

static int visit_pte(pte_t *ptep, unsigned long addr, unsigned long end, struct mm_walk *walk)
{
	struct mapped mapped = { .addr = addr };
	pte_t pte = ptep_get(ptep);

	if (!pte_present(pte))
		return pte_none(pte) ? 0 : report(walk, &mapped, NULL);
	mapped.dirty = pte_dirty(pte);
	return report(walk, &mapped, vm_normal_page(walk->vma, addr, pte));
}

/* Returns whether the visitor stopped the walk. */
bool visit_mapped(struct vm_area_struct *vma, unsigned long start, unsigned long end,
		  mapped_visitor visitor, void *context)
{
	static const struct mm_walk_ops ops = {
		.pmd_entry = visit_pmd,
		.pte_entry = visit_pte,
		.walk_lock = PGWALK_RDLOCK,
	};
	struct visit visit = { visitor, context };

	return walk_page_range_vma(vma, start, end, &ops, &visit) > 0;
}

static bool note_address(const struct mapped *mapped, void *addr)
{
	*(unsigned long *)addr = mapped->addr;
	return true;
}

/* Finds the first mapped page. For a huge page, *@addr may be below @start. */
bool first_mapped(struct vm_area_struct *vma, unsigned long start, unsigned long end,
		  unsigned long *addr)
{
	return visit_mapped(vma, start, end, note_address, addr);
}

/* Whether the page is this process's alone: not shared by a fork, and not pinned. */
bool mapped_is_private(const struct mapped *mapped)
{
	return mapped->folio && !folio_likely_mapped_shared(mapped->folio) &&
	       !folio_maybe_dma_pinned(mapped->folio);
}
