// SPDX-License-Identifier: GPL-2.0
/*
 * Gives populated memory the page size that the program has since asked for. mmap() fills the
 * memory, and MADV_HUGEPAGE or MADV_NOHUGEPAGE can only come after it. Demand paging would have
 * followed that advice, so the untouched pages are dropped and filled again, in the same frames.
 */
#include <linux/mm.h>
#include <linux/sched/signal.h>

#include <asm/pgalloc.h>
#include <asm/tlb.h>

#include "paging.h"

/* Pages of the wrong size, in a row both virtually and physically. */
struct misfits {
	struct vm_area_struct *vma;
	unsigned long orders;	/* the large folio orders that a fault may now get */
	unsigned long start;
	unsigned long end;
	unsigned long pfn;
};

static bool is_misfit(const struct misfits *misfits, const struct mapped *mapped)
{
	struct vm_area_struct *vma = misfits->vma;
	unsigned long fitting, start;

	/* With HMM, nothing tells a page that was populated from one that was written. */
	if (!mapped_is_untouched(mapped) &&
	    !(IS_ENABLED(CONFIG_HMM_MIRROR) && mapped->folio && mapped->huge))
		return false;

	/* Leave alone a folio that the advice has cut in two, which PTEs now map. */
	start = mapped->addr - PFN_PHYS(mapped->pfn - folio_pfn(mapped->folio));
	if (start < vma->vm_start || start + folio_size(mapped->folio) > vma->vm_end)
		return false;
	if (folio_test_large(mapped->folio) && !(misfits->orders & BIT(folio_order(mapped->folio))))
		return true;
	fitting = thp_vma_suitable_orders(vma, mapped->addr, misfits->orders);
	return fitting >> folio_order(mapped->folio) > 1;
}

static bool extend_row(const struct mapped *mapped, void *context)
{
	struct misfits *misfits = context;
	bool started = misfits->end;

	if (!is_misfit(misfits, mapped))
		return started;
	if (!started) {
		misfits->start = mapped->addr;
		misfits->pfn = mapped->pfn;
	} else if (mapped->addr != misfits->end ||
		   mapped->pfn != misfits->pfn + PHYS_PFN(misfits->end - misfits->start)) {
		return true;
	}
	misfits->end = mapped->addr + (mapped->huge ? PMD_SIZE : PAGE_SIZE);
	return false;
}

static bool find_misfits(struct mm_struct *mm, unsigned long start, unsigned long end,
			 struct misfits *misfits)
{
	VMA_ITERATOR(vmi, mm, start);
	struct vm_area_struct *vma;

	for_each_vma_range(vmi, vma, end) {
		if (!may_have_untouched(vma))
			continue;
		*misfits = (struct misfits) { .vma = vma };
		misfits->orders = thp_vma_allowable_orders(vma, vma->vm_flags,
							   TVA_IN_PF | TVA_ENFORCE_SYSFS,
							   THP_ORDERS_ALL_ANON);
		visit_mapped(vma, max(start, vma->vm_start), min(end, vma->vm_end), extend_row,
			     misfits);
		if (misfits->end)
			return true;
	}
	return false;
}

/* No fault gets a huge page where there is a table of PTEs. Needs the VMA write-locked. */
static void free_table_if_empty(struct vm_area_struct *vma, unsigned long addr)
{
	struct mm_struct *mm = vma->vm_mm;
	pmd_t *pmd = mm_find_pmd(mm, addr), table;
	unsigned long used;
	spinlock_t *ptl;

	if (!pmd || first_mapped(vma, addr, addr + PMD_SIZE, &used) || pmd_none(pmdp_get(pmd)))
		return;
	ptl = pmd_lock(mm, pmd);
	table = pmdp_collapse_flush(vma, addr, pmd);
	spin_unlock(ptl);

	/*
	 * As in khugepaged: GUP may be reading the table with interrupts off, and others
	 * under RCU.
	 */
	tlb_remove_table_sync_one();
	mm_dec_nr_ptes(mm);
	pte_free_defer(mm, pmd_pgtable(table));
}

/* Called with the mmap lock held for writing, and returns with it held for reading. */
static void refit(const struct misfits *misfits)
{
	struct vm_area_struct *vma = misfits->vma;
	unsigned long dropped = drop_untouched(vma, misfits->start, misfits->end);

	vma_start_write(vma);
	for (unsigned long addr = ALIGN(misfits->start, PMD_SIZE); addr + PMD_SIZE <= misfits->end;
	     addr += PMD_SIZE) {
		if (misfits->orders & BIT(PMD_ORDER))
			free_table_if_empty(vma, addr);
		else
			split_huge_pmd_address(vma, addr, false, NULL);	/* if still mapped */
	}

	mmap_write_downgrade(vma->vm_mm);
	if (dropped)
		populate_again(vma, misfits->start, misfits->end, misfits->pfn);
}

void __paging_policy_refit(unsigned long start, unsigned long end)
{
	struct mm_struct *mm = current->mm;
	struct misfits misfits;

	while (start < end && !fatal_signal_pending(current) && !mmap_write_lock_killable(mm)) {
		if (!find_misfits(mm, start, end, &misfits)) {
			mmap_write_unlock(mm);
			return;
		}
		refit(&misfits);
		mmap_read_unlock(mm);
		start = misfits.end;
	}
}
