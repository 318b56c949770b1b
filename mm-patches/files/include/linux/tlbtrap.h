/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Call sites of TLB miss trapping in the fault, VMA and process code.
 * What a consumer sees of them is in <linux/tlbtrap_consumer.h>.
 */
#ifndef _LINUX_TLBTRAP_H
#define _LINUX_TLBTRAP_H

#include <linux/mm_types.h>
#include <linux/pgtable.h>
#include <linux/rcupdate.h>

struct pt_regs;

enum tlbtrap_region_change {
	TLBTRAP_REGION_NEW,
	TLBTRAP_REGION_GROWN,	/* the range extends the region just below it */
};

bool __tlbtrap_fault(struct pt_regs *regs, unsigned long error_code,
		     unsigned long addr);
void __tlbtrap_mapped(struct vm_area_struct *vma,
		      enum tlbtrap_region_change change, unsigned long start,
		      unsigned long end);
void __tlbtrap_unmapping(struct mm_struct *mm, unsigned long start,
			 unsigned long end);
void __tlbtrap_fork(struct mm_struct *mm, unsigned long clone_flags);
void __tlbtrap_exec(void);
void __tlbtrap_exit(void);

#ifdef CONFIG_TLBTRAP_POISON

static inline void tlbtrap_mm_init(struct mm_struct *mm)
{
	/* dup_mm() has copied the parent's pointer. */
	RCU_INIT_POINTER(mm->tlbtrap, NULL);
}

static inline bool tlbtrap_armed(struct mm_struct *mm)
{
	return tlbtrap_in_use() && rcu_access_pointer(mm->tlbtrap);
}

#else

static inline void tlbtrap_mm_init(struct mm_struct *mm)
{
}

/* Other architectures have no <asm/tlbtrap.h> to say so. */
#ifndef tlbtrap_in_use
#define tlbtrap_in_use()	false
#endif

static __always_inline bool tlbtrap_armed(struct mm_struct *mm)
{
	return false;
}

#endif /* CONFIG_TLBTRAP_POISON */

/* Returns false if the marker does not explain this reserved-bit fault. */
static inline bool tlbtrap_fault(struct pt_regs *regs, unsigned long error_code,
				 unsigned long addr)
{
	return IS_ENABLED(CONFIG_TLBTRAP_POISON) &&
	       __tlbtrap_fault(regs, error_code, addr);
}

/* To be called once @mm has its PASID. */
static inline bool tlbtrap_excludes_devices(struct mm_struct *mm)
{
	/* Pairs with tlbtrap_arm(), which arms and then looks for a PASID. */
	smp_mb();
	return tlbtrap_armed(mm);
}

static inline void tlbtrap_mapped(struct vm_area_struct *vma,
				  enum tlbtrap_region_change change,
				  unsigned long start, unsigned long end)
{
	if (tlbtrap_in_use())
		__tlbtrap_mapped(vma, change, start, end);
}

static inline void tlbtrap_unmapping(struct mm_struct *mm, unsigned long start,
				     unsigned long end)
{
	if (tlbtrap_in_use())
		__tlbtrap_unmapping(mm, start, end);
}

static inline void tlbtrap_fork(struct mm_struct *mm, unsigned long clone_flags)
{
	if (tlbtrap_in_use())
		__tlbtrap_fork(mm, clone_flags);
}

static inline void tlbtrap_exec(void)
{
	if (tlbtrap_in_use())
		__tlbtrap_exec();
}

static inline void tlbtrap_exit(bool group_dead)
{
	if (tlbtrap_in_use() && group_dead)
		__tlbtrap_exit();
}

#endif /* _LINUX_TLBTRAP_H */
