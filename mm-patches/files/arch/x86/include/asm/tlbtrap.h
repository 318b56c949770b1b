/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Poison, as the page-table accessors see it.
 *
 * Nearly every kernel file includes this header, so it holds only what must be inline.
 * While nothing is attached, each hook is one untaken branch.
 */
#ifndef _ASM_X86_TLBTRAP_H
#define _ASM_X86_TLBTRAP_H

#include <linux/jump_label.h>
#include <linux/page_table_check.h>
#include <asm/asm.h>
#include <asm/pgtable_types.h>

#ifdef CONFIG_TLBTRAP_POISON

DECLARE_STATIC_KEY_FALSE(tlbtrap_key);

#ifdef CONFIG_JUMP_LABEL
#define tlbtrap_in_use()	static_branch_unlikely(&tlbtrap_key)
#else
/* The generic test loads the count first, which takes a register from every loop that has a hook. */
static __always_inline bool tlbtrap_key_is_on(void)
{
	bool is_on;

	asm volatile("cmpl $0, %1" CC_SET(g) : CC_OUT(g) (is_on) : "m" (tlbtrap_key.key.enabled));
	return is_on;
}

#define tlbtrap_in_use()	unlikely(tlbtrap_key_is_on())
#endif

#else

#define tlbtrap_in_use()	false

#endif

/* Passed in place of an address, to mean a huge page or any page at all. */
#define TLBTRAP_ANY_PAGE	(~0UL)

pteval_t __tlbtrap_filter(struct mm_struct *mm, unsigned long addr, pteval_t leaf);
void __tlbtrap_upgraded(struct mm_struct *mm, unsigned long addr);
void __tlbtrap_flushing(struct mm_struct *mm, unsigned long start,
			unsigned long end, unsigned int stride_shift,
			unsigned long ceiling);
void __tlbtrap_batching(struct mm_struct *mm, unsigned long addr);
void __tlbtrap_batch_flushed(void);

static __always_inline pte_t tlbtrap_hide_pte(pte_t pte)
{
	return native_make_pte(tlbtrap_hide(pte.pte));
}

static __always_inline pte_t tlbtrap_filter_pte(struct mm_struct *mm, unsigned long addr, pte_t pte)
{
	if (tlbtrap_in_use())
		pte.pte = __tlbtrap_filter(mm, addr, pte.pte);
	return pte;
}

static __always_inline pmd_t tlbtrap_filter_pmd(struct mm_struct *mm, pmd_t pmd)
{
	if (tlbtrap_in_use() && (tlbtrap_raw_pmd(pmd) & _PAGE_PSE))
		return native_make_pmd(__tlbtrap_filter(mm, TLBTRAP_ANY_PAGE, tlbtrap_raw_pmd(pmd)));
	return pmd;
}

static __always_inline pud_t tlbtrap_filter_pud(struct mm_struct *mm, pud_t pud)
{
	if (tlbtrap_in_use() && (tlbtrap_raw_pud(pud) & _PAGE_PSE))
		return native_make_pud(__tlbtrap_filter(mm, TLBTRAP_ANY_PAGE, tlbtrap_raw_pud(pud)));
	return pud;
}

/* Lets pmd_bad() skip the hiding of poison for the usual entries, which have none. */
static __always_inline bool tlbtrap_is_plain_table(pmd_t pmd)
{
	return (tlbtrap_raw_pmd(pmd) & PTE_FLAGS_MASK & ~(_PAGE_USER | _PAGE_ACCESSED)) ==
	       (_KERNPG_TABLE & ~_PAGE_ACCESSED);
}

/* A leaf gained rights with no flush: the fault itself dropped the TLB entry. */
static __always_inline void tlbtrap_upgraded(struct mm_struct *mm,
					     unsigned long addr)
{
	if (tlbtrap_in_use())
		__tlbtrap_upgraded(mm, addr);
}

/* A flush of more than @ceiling strides is about to empty the whole TLB. */
static __always_inline void tlbtrap_flushing(struct mm_struct *mm,
					     unsigned long start,
					     unsigned long end,
					     unsigned int stride_shift,
					     unsigned long ceiling)
{
	if (tlbtrap_in_use())
		__tlbtrap_flushing(mm, start, end, stride_shift, ceiling);
}

/* A page has joined a batch, which will end with one flush of the whole TLB. */
static __always_inline void tlbtrap_batching(struct mm_struct *mm, unsigned long addr)
{
	if (tlbtrap_in_use())
		__tlbtrap_batching(mm, addr);
}

static __always_inline void tlbtrap_batch_flushed(void)
{
	if (tlbtrap_in_use())
		__tlbtrap_batch_flushed();
}

#ifdef CONFIG_TLBTRAP_POISON

#define ptep_get ptep_get
static __always_inline pte_t ptep_get(pte_t *ptep)
{
	return native_make_pte(tlbtrap_hide(READ_ONCE(ptep->pte)));
}

#define __HAVE_ARCH_PMD_SAME
static inline int pmd_same(pmd_t a, pmd_t b)
{
	return likely(tlbtrap_raw_pmd(a) == tlbtrap_raw_pmd(b)) ||
	       native_pmd_val(a) == native_pmd_val(b);
}

static inline pte_t pte_advance_pfn(pte_t pte, unsigned long nr);

#define set_ptes set_ptes
static __always_inline void set_ptes(struct mm_struct *mm, unsigned long addr,
				     pte_t *ptep, pte_t pte, unsigned int nr)
{
	page_table_check_ptes_set(mm, ptep, pte, nr);
	set_pte(ptep, tlbtrap_filter_pte(mm, addr, pte));
	while (--nr) {
		/*
		 * Advance the unpoisoned value, because an absent entry's frame number
		 * would count down.
		 */
		pte = pte_advance_pfn(pte, 1);
		addr += PAGE_SIZE;
		set_pte(++ptep, tlbtrap_filter_pte(mm, addr, pte));
	}
}

#endif /* CONFIG_TLBTRAP_POISON */

#endif /* _ASM_X86_TLBTRAP_H */
