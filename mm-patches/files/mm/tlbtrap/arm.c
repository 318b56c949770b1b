// SPDX-License-Identifier: GPL-2.0
/*
 * Arming and disarming an mm: switch the writer hook, then sweep the entries
 * that it has not seen.
 *
 * Every writer holds a page-table lock, and so is an RCU reader. After a grace period all writers
 * use the new setting, and one sweep finishes the job even while faults and migration go on.
 *
 * Lock order: mmap_lock (write), VMA locks, page-table locks.
 */
#include <linux/hugetlb.h>
#include <linux/iommu.h>
#include <linux/mm.h>
#include <linux/pagewalk.h>
#include <asm/tlbflush.h>

#include "poison.h"

static void sweep_entry(struct mm_struct *mm, void *entry, unsigned int shift)
{
	struct tlbtrap_leaf leaf = { .entry = entry, .shift = shift };

	leaf.raw = READ_ONCE(*leaf.entry);
	leaf.val = tlbtrap_hide(leaf.raw);
	tlbtrap_set_poison(&leaf, tlbtrap_armed(mm));
}

static int sweep_pud(pud_t *pud, unsigned long addr, unsigned long end,
		     struct mm_walk *walk)
{
	spinlock_t *ptl = pud_lock(walk->mm, pud);

	if (pud_leaf(pudp_get(pud))) {
		sweep_entry(walk->mm, pud, PUD_SHIFT);
		/* Otherwise the walker would split the huge page. */
		walk->action = ACTION_CONTINUE;
	}
	spin_unlock(ptl);
	return 0;
}

static int sweep_pmd(pmd_t *pmd, unsigned long addr, unsigned long end,
		     struct mm_walk *walk)
{
	spinlock_t *ptl = pmd_lock(walk->mm, pmd);
	pte_t *first, *pte;

	sweep_entry(walk->mm, pmd, PMD_SHIFT);
	spin_unlock(ptl);

	/* NULL if there is no table. A table that comes later is filled through the writer hook. */
	first = pte_offset_map_lock(walk->mm, pmd, addr, &ptl);
	if (first) {
		for (pte = first; addr < end; addr += PAGE_SIZE)
			sweep_entry(walk->mm, pte++, PAGE_SHIFT);
		pte_unmap_unlock(first, ptl);
	}
	cond_resched();
	return 0;
}

static int sweep_hugetlb(pte_t *pte, unsigned long hmask, unsigned long addr,
			 unsigned long end, struct mm_walk *walk)
{
#ifdef CONFIG_HUGETLB_PAGE
	struct hstate *hstate = hstate_vma(walk->vma);
	spinlock_t *ptl = huge_pte_lock(hstate, walk->mm, pte);

	sweep_entry(walk->mm, pte, huge_page_shift(hstate));
	spin_unlock(ptl);
#endif
	return 0;
}

/* Without this the walker skips VM_PFNMAP, which the writer hook does not. */
static int sweep_every_vma(unsigned long addr, unsigned long end,
			   struct mm_walk *walk)
{
	if (is_vm_hugetlb_page(walk->vma) && tlbtrap_armed(walk->mm))
		hugetlb_unshare_all_pmds(walk->vma);
	/*
	 * Skip the sweep if the consumer watches nothing yet: it covers the mm when it
	 * starts to.
	 */
	return tlbtrap_armed(walk->mm) && !tlbtrap_watches(walk->mm, TLBTRAP_ANY_PAGE);
}

static const struct mm_walk_ops sweep_ops = {
	.pud_entry	= sweep_pud,
	.pmd_entry	= sweep_pmd,
	.hugetlb_entry	= sweep_hugetlb,
	.test_walk	= sweep_every_vma,
	.walk_lock	= PGWALK_WRLOCK,
};

static void switch_and_sweep(struct mm_struct *mm, struct tlbtrap_process *process)
{
	mmap_assert_write_locked(mm);

	rcu_assign_pointer(mm->tlbtrap, process);
	synchronize_rcu_expedited();
	/* exit_mmap() reads entries without hiding their poison. */
	VM_WARN_ON_ONCE(!atomic_read(&mm->mm_users));
	if (!process)
		tlbtrap_uncover(mm);
	walk_page_range(mm, 0, TASK_SIZE_MAX, &sweep_ops, NULL);
}

/*
 * Poisons an unlinked table. The flush has dropped the table's pages from the modelled TLB,
 * but no walk could reach their entries to poison them. A collapse that fails puts the
 * table back as it is.
 */
void __tlbtrap_table_unlinked(struct mm_struct *mm, pmd_t pmd)
{
	pte_t *table = (pte_t *)pmd_page_vaddr(pmd);

	if (!tlbtrap_watches(mm, TLBTRAP_ANY_PAGE))
		return;
	for (unsigned int i = 0; i < PTRS_PER_PTE; i++)
		sweep_entry(mm, table + i, PAGE_SHIFT);
}

/**
 * tlbtrap_arm - poison all of an mm's pages, now and from now on
 * @mm: the address space, with its mmap lock held for writing
 * @process: passed to the consumer's callbacks, which may start at once
 *
 * The caller holds tlbtrap_get() and mmgrab() until it has disarmed. It should not hold mm_users
 * for that long, because Linux treats an mm with a single user differently. It must disarm before
 * the last user goes, for which the exit and leaving callbacks come in time.
 *
 * Return: 0, -EBUSY if @mm is armed, or -EOPNOTSUPP if a device shares it.
 */
int tlbtrap_arm(struct mm_struct *mm, struct tlbtrap_process *process)
{
	if (tlbtrap_armed(mm))
		return -EBUSY;
	if (mm_valid_pasid(mm))
		return -EOPNOTSUPP;

	switch_and_sweep(mm, process);

	/* A PASID bind that began before the switch did not see that the mm is armed. */
	if (mm_valid_pasid(mm)) {
		tlbtrap_disarm(mm);
		return -EOPNOTSUPP;
	}

	/* This also empties the modelled TLB of what the sweep has poisoned. */
	flush_tlb_mm(mm);
	return 0;
}
EXPORT_SYMBOL_GPL(tlbtrap_arm);

/**
 * tlbtrap_disarm - restore every entry, and wait for the callbacks to end
 * @mm: the address space, with its mmap lock held for writing
 *
 * No flush is needed, because TLBs never hold a poisoned entry.
 */
void tlbtrap_disarm(struct mm_struct *mm)
{
	switch_and_sweep(mm, NULL);
	/* Wait until no lock holder has a poisoned copy of an entry that it might write back. */
	synchronize_rcu_expedited();
}
EXPORT_SYMBOL_GPL(tlbtrap_disarm);

/**
 * tlbtrap_get - switch the hooks on, until a matching tlbtrap_put()
 *
 * Patches kernel text, so must not be called under an mmap lock.
 */
void tlbtrap_get(void)
{
	static_branch_inc(&tlbtrap_key);
}
EXPORT_SYMBOL_GPL(tlbtrap_get);

void tlbtrap_put(void)
{
	static_branch_dec(&tlbtrap_key);
}
EXPORT_SYMBOL_GPL(tlbtrap_put);
