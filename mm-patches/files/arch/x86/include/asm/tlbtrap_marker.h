/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The two ways to poison a leaf entry, and how readers are kept from seeing it.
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
 * is less than asking whether anything is attached.
 */
static __always_inline u64 tlbtrap_hide(u64 val)
{
	if (__builtin_expect(!!(val & _PAGE_TLBTRAP), 0)) {
		/* Most swap entries have the bit too, but neither of these. */
		if (val & _PAGE_PRESENT)
			val &= ~TLBTRAP_RESERVED_BITS;
		else if (val & _PAGE_PROTNONE)
			val ^= TLBTRAP_ABSENT_BITS;
		/* Or the compiler may trade the branch for work on every entry. */
		asm("" : "+r" (val));
	}
	return val;
}

#else

#define tlbtrap_hide(val)	(val)

#endif

#endif /* _ASM_X86_TLBTRAP_MARKER_H */
