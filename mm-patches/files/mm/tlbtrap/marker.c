// SPDX-License-Identifier: GPL-2.0
/*
 * The poison marker: physical address bit 51, set aside at boot. The CPU treats
 * it as reserved, so a page walk that finds it faults and fills no TLB entry.
 *
 * The marker is toggled with cmpxchg and no page-table lock, as the hardware
 * sets the accessed bit: a trap can come from code that holds that lock.
 */
#include <linux/cc_platform.h>
#include <linux/init.h>
#include <linux/kstrtox.h>
#include <linux/mm.h>
#include <asm/tlbflush.h>

#include "poison.h"

DEFINE_STATIC_KEY_FALSE(tlbtrap_key);
/* Not GPL-only, because ptep_get() tests it. */
EXPORT_SYMBOL(tlbtrap_key);

DEFINE_PER_CPU(bool, tlbtrap_evicting);

static const char switched_off[] = "the kernel was not booted with tlbtrap=on";
const char *tlbtrap_no_marker __ro_after_init = switched_off;

static int __init set_marker_aside(char *arg)
{
	bool on;

	if (!arg || kstrtobool(arg, &on))
		return -EINVAL;

	/* The last of several settings wins. */
	if (!tlbtrap_no_marker)
		physical_mask |= _PAGE_TLBTRAP;

	if (!on) {
		tlbtrap_no_marker = switched_off;
	} else if ((cpuid_eax(0x80000008) & 0xff) > _PAGE_BIT_TLBTRAP) {
		tlbtrap_no_marker = "this CPU has 52 physical address bits, which leaves none reserved";
	} else if (cc_platform_has(CC_ATTR_MEM_ENCRYPT)) {
		tlbtrap_no_marker = "memory encryption uses the high address bits";
	} else if (cpu_feature_enabled(X86_FEATURE_XENPV)) {
		tlbtrap_no_marker = "Xen owns the page tables of a PV guest";
	} else {
		/* The bit becomes a flag, and so stays out of every PFN. */
		physical_mask &= ~_PAGE_TLBTRAP;
		tlbtrap_no_marker = NULL;
	}
	return 0;
}
early_param("tlbtrap", set_marker_aside);

pteval_t __tlbtrap_filter(struct mm_struct *mm, pteval_t leaf)
{
	if (!tlbtrap_is_user_page(leaf))
		return leaf;
	if (rcu_access_pointer(mm->tlbtrap))
		return leaf | _PAGE_TLBTRAP;
	return leaf & ~_PAGE_TLBTRAP;
}
EXPORT_SYMBOL(__tlbtrap_filter);

/* Reads the entry for @addr in @parent's table, and returns true to descend. */
static __always_inline bool step_down(struct tlbtrap_leaf *leaf,
				      pteval_t parent, unsigned long addr,
				      unsigned int shift)
{
	pteval_t *table = __va(parent & PTE_PFN_MASK);

	leaf->entry = table + ((addr >> shift) & (PTRS_PER_PTE - 1));
	leaf->val = READ_ONCE(*leaf->entry);
	leaf->shift = shift;
	return (leaf->val & (_PAGE_PRESENT | _PAGE_PSE)) == _PAGE_PRESENT;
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
	pteval_t top = __pa(mm->pgd);

	if (pgtable_l5_enabled()) {
		if (!step_down(leaf, top, addr, PGDIR_SHIFT))
			return false;
		top = leaf->val;
	}
	if (!step_down(leaf, top, addr, P4D_SHIFT))
		return false;
	if (step_down(leaf, leaf->val, addr, PUD_SHIFT) &&
	    step_down(leaf, leaf->val, addr, PMD_SHIFT))
		step_down(leaf, leaf->val, addr, PAGE_SHIFT);
	return tlbtrap_is_user_page(leaf->val);
}
EXPORT_SYMBOL_GPL(tlbtrap_find_leaf);

/**
 * tlbtrap_set_poison - set or clear the marker of a leaf entry
 * @leaf: the entry, whose @val is brought up to date
 * @poison: which of the two
 *
 * Return: true if this call changed it. False if it was so already, or no
 * longer maps a user page.
 */
bool tlbtrap_set_poison(struct tlbtrap_leaf *leaf, bool poison)
{
	do {
		if (!tlbtrap_is_user_page(leaf->val))
			return false;
		/* A huge page may have been split under us. */
		if (leaf->shift != PAGE_SHIFT && !(leaf->val & _PAGE_PSE))
			return false;
		if (!!(leaf->val & _PAGE_TLBTRAP) == poison)
			return false;
	} while (!try_cmpxchg(leaf->entry, &leaf->val, leaf->val ^ _PAGE_TLBTRAP));

	leaf->val ^= _PAGE_TLBTRAP;
	return true;
}
EXPORT_SYMBOL_GPL(tlbtrap_set_poison);

/**
 * tlbtrap_flush_page - drop a page of any size from the real TLBs
 * @mm: the address space
 * @addr: an address in the page
 *
 * Unlike other flushes, this one is not reported to the consumer. Needs
 * interrupts on.
 */
void tlbtrap_flush_page(struct mm_struct *mm, unsigned long addr)
{
	guard(preempt)();

	__this_cpu_write(tlbtrap_evicting, true);
	flush_tlb_mm_range(mm, addr, addr + PAGE_SIZE, PAGE_SHIFT, false);
	__this_cpu_write(tlbtrap_evicting, false);
}
EXPORT_SYMBOL_GPL(tlbtrap_flush_page);
