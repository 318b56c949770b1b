/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The two ways to poison an entry, and how readers are kept from seeing it.
 * Part of <asm/pgtable_types.h>.
 */
#ifndef _ASM_X86_TLBTRAP_MARKER_H
#define _ASM_X86_TLBTRAP_MARKER_H

#if defined(CONFIG_TLBTRAP_POISON) && defined(CONFIG_X86_64)

/* Ignored by the hardware. Both markers set it, so that one test finds either. */
#define _PAGE_TLBTRAP		(_AT(pteval_t, 1) << 52)

/*
 * The bits that poisoning flips. An absent entry keeps its frame number as it is,
 * not inverted, so that marker is not for CPUs with L1TF.
 */
#define TLBTRAP_RESERVED_BITS	(_PAGE_TLBTRAP | _AT(pteval_t, 1) << 51)
#define TLBTRAP_ABSENT_BITS	(_PAGE_TLBTRAP | _PAGE_PRESENT | _PAGE_PROTNONE)

/*
 * The entry as it would be without poison. This costs a test and a branch, which
 * is less than asking whether anything is attached. Most swap entries have the bit
 * too, but are neither present nor PROT_NONE.
 *
 * Written in C, this would make every accessor look large, and so change what is inlined.
 */
static __always_inline u64 tlbtrap_hide(u64 val)
{
	asm_inline("btq $52, %0; jnc 3f\n\t"
		   "testb %[present], %b0; jz 1f\n\t"
		   "btrq $51, %0; jmp 2f\n"
		   "1: testl %[none], %k0; jz 3f\n\t"
		   "xorq %[none] | %c[present], %0\n"
		   "2: btrq $52, %0\n"
		   "3:"
		   : "+r" (val)
		   : [present] "i" (_PAGE_PRESENT), [none] "i" (_PAGE_PROTNONE)
		   : "cc");
	return val;
}

/* The entry with any poison left on, for tests whose result poison cannot change. */
#define tlbtrap_raw_pmd(entry)	((entry).pmd)
#define tlbtrap_raw_pud(entry)	((entry).pud)

#else

#define tlbtrap_hide(val)	(val)
#define tlbtrap_raw_pmd(entry)	native_pmd_val(entry)
#define tlbtrap_raw_pud(entry)	native_pud_val(entry)

#endif

#endif /* _ASM_X86_TLBTRAP_MARKER_H */
