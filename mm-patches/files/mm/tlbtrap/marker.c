// SPDX-License-Identifier: GPL-2.0
/*
 * Finds leaf entries, and poisons them: a page walk that meets one then faults,
 * and fills no TLB entry.
 *
 * Poison is toggled with cmpxchg and no page-table lock, as the hardware sets
 * the accessed bit: a trap can come from code that holds that lock.
 */
#include <linux/mm.h>
#include <asm/tlbflush.h>

#include "poison.h"

DEFINE_STATIC_KEY_FALSE(tlbtrap_key);
/* Not GPL-only, because set_ptes() tests it. */
EXPORT_SYMBOL(tlbtrap_key);

DEFINE_PER_CPU(bool, tlbtrap_evicting);

pteval_t tlbtrap_marker_bits __read_mostly;

pteval_t __tlbtrap_filter(struct mm_struct *mm, pteval_t leaf)
{
	leaf = tlbtrap_hide(leaf);
	if (tlbtrap_is_user_page(leaf) && rcu_access_pointer(mm->tlbtrap))
		return leaf ^ tlbtrap_marker_bits;
	return leaf;
}
EXPORT_SYMBOL(__tlbtrap_filter);

/* Moves to the entry for @addr in the table below, and returns true to go on. */
static __always_inline bool step_down(struct tlbtrap_leaf *leaf, unsigned long addr,
				      unsigned int shift)
{
	pteval_t *table = __va(leaf->raw & PTE_PFN_MASK);

	leaf->entry = table + ((addr >> shift) & (PTRS_PER_PTE - 1));
	leaf->raw = READ_ONCE(*leaf->entry);
	leaf->shift = shift;
	return (leaf->raw & (_PAGE_PRESENT | _PAGE_PSE)) == _PAGE_PRESENT;
}

/**
 * tlbtrap_find_leaf - walk the page tables as the hardware would
 * @mm: the address space
 * @addr: a user address
 * @leaf: filled in, whether or not anything is mapped
 *
 * The caller keeps the tables from being freed: by turning interrupts off if
 * @mm is its own, by the mmap lock and RCU, or by a lock that the consumer's
 * flush callback takes.
 *
 * Return: true if a user page is mapped at @addr.
 */
bool tlbtrap_find_leaf(struct mm_struct *mm, unsigned long addr,
		       struct tlbtrap_leaf *leaf)
{
	struct tlbtrap_leaf at = { .raw = __pa(mm->pgd) };
	bool in_pud = (!pgtable_l5_enabled() || step_down(&at, addr, PGDIR_SHIFT)) &&
		      step_down(&at, addr, P4D_SHIFT);

	if (in_pud && step_down(&at, addr, PUD_SHIFT) && step_down(&at, addr, PMD_SHIFT))
		step_down(&at, addr, PAGE_SHIFT);
	at.val = tlbtrap_hide(at.raw);
	*leaf = at;
	return tlbtrap_is_user_page(at.val);
}
EXPORT_SYMBOL_GPL(tlbtrap_find_leaf);

/**
 * tlbtrap_set_poison - poison or unpoison a leaf entry
 * @leaf: the entry, whose values are brought up to date
 * @poison: which of the two
 *
 * Return: true if this call changed it. False if it was so already, or no
 * longer maps a user page.
 */
bool tlbtrap_set_poison(struct tlbtrap_leaf *leaf, bool poison)
{
	pteval_t wanted;

	do {
		leaf->val = tlbtrap_hide(leaf->raw);
		if (!tlbtrap_is_user_page(leaf->val))
			return false;
		/* A huge page may have been split under us. */
		if (leaf->shift != PAGE_SHIFT && !(leaf->val & _PAGE_PSE))
			return false;
		wanted = poison ? leaf->val ^ tlbtrap_marker_bits : leaf->val;
		if (leaf->raw == wanted)
			return false;
	} while (!try_cmpxchg(leaf->entry, &leaf->raw, wanted));

	leaf->raw = wanted;
	return true;
}
EXPORT_SYMBOL_GPL(tlbtrap_set_poison);

/**
 * tlbtrap_flush - drop pages of any size from the real TLBs
 * @mm: the address space
 * @start: an address in the first page
 * @end: an address after it, or TLB_FLUSH_ALL
 *
 * Unlike other flushes, this one is not reported to the consumer. Needs
 * interrupts on.
 */
void tlbtrap_flush(struct mm_struct *mm, unsigned long start, unsigned long end)
{
	guard(preempt)();

	__this_cpu_write(tlbtrap_evicting, true);
	flush_tlb_mm_range(mm, start, end, PAGE_SHIFT, false);
	__this_cpu_write(tlbtrap_evicting, false);
}
EXPORT_SYMBOL_GPL(tlbtrap_flush);
