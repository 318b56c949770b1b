/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Call sites of TLB miss trapping in the fault, VMA, process and scheduler code.
 * What a consumer sees of them is in <linux/tlbtrap_consumer.h>.
 */
#ifndef _LINUX_TLBTRAP_H
#define _LINUX_TLBTRAP_H

#include <linux/mm_types.h>
#include <linux/pgtable.h>
#include <linux/rcupdate.h>
#include <linux/sched.h>

struct maple_tree;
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
void __tlbtrap_unmapping(struct mm_struct *mm, struct maple_tree *vmas,
			 unsigned long start, unsigned long end);
void __tlbtrap_unflushed(struct mm_struct *mm, unsigned long addr, unsigned int shift);
void __tlbtrap_table_unlinked(struct mm_struct *mm, pmd_t pmd);
void __tlbtrap_cloned(struct task_struct *child, unsigned long clone_flags);
void __tlbtrap_leaving(struct mm_struct *mm);
void __tlbtrap_exec(const char *filename);
void __tlbtrap_exit(void);
void __tlbtrap_resumed(void);
bool __tlbtrap_keeps_split(struct folio *folio);
long __tlbtrap_prctl(unsigned long action, unsigned long unused);
const struct cpumask *__tlbtrap_set_cpus(struct task_struct *task,
					 const struct cpumask *cpus);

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

static inline bool tlbtrap_pinned(struct task_struct *task)
{
	return unlikely(READ_ONCE(task->tlbtrap.pin));
}

/* The affinity that @task is to see, and that its children inherit. */
static inline const struct cpumask *tlbtrap_visible_cpus(struct task_struct *task,
							 const struct cpumask *own)
{
	return tlbtrap_pinned(task) ? &task->tlbtrap.wished_cpus : own;
}

#else

static inline void tlbtrap_mm_init(struct mm_struct *mm)
{
}

/* Other architectures have no <asm/tlbtrap.h> to define this. */
#ifndef tlbtrap_in_use
#define tlbtrap_in_use()	false
#endif

static __always_inline bool tlbtrap_armed(struct mm_struct *mm)
{
	return false;
}

static __always_inline bool tlbtrap_pinned(struct task_struct *task)
{
	return false;
}

static __always_inline const struct cpumask *tlbtrap_visible_cpus(struct task_struct *task,
								  const struct cpumask *own)
{
	return own;
}

#endif /* CONFIG_TLBTRAP_POISON */

/*
 * Returns false if poison does not explain this fault. A reserved-bit fault is
 * looked at even with the hooks off, because it may come late.
 */
static inline bool tlbtrap_fault(struct pt_regs *regs, unsigned long error_code,
				 unsigned long addr, bool reserved_bit)
{
	return IS_ENABLED(CONFIG_TLBTRAP_POISON) &&
	       (unlikely(reserved_bit) || tlbtrap_in_use()) &&
	       __tlbtrap_fault(regs, error_code, addr);
}

/* To be called once @mm has its PASID. */
static inline bool tlbtrap_excludes_devices(struct mm_struct *mm)
{
	/* Pairs with tlbtrap_arm(), which arms and then looks for a PASID. */
	smp_mb();
	return tlbtrap_armed(mm);
}

/* Whether @folio, which PTEs map, may be a huge page that must stay mapped by PTEs. */
static inline bool tlbtrap_keeps_split(struct mm_struct *mm, struct folio *folio)
{
	return tlbtrap_armed(mm) && __tlbtrap_keeps_split(folio);
}

static inline void tlbtrap_mapped(struct vm_area_struct *vma,
				  enum tlbtrap_region_change change,
				  unsigned long start, unsigned long end)
{
	if (tlbtrap_in_use())
		__tlbtrap_mapped(vma, change, start, end);
}

static inline void tlbtrap_unmapping(struct mm_struct *mm, struct maple_tree *vmas,
				     unsigned long start, unsigned long end)
{
	if (tlbtrap_in_use())
		__tlbtrap_unmapping(mm, vmas, start, end);
}

/* The entry @old has been cleared or rewritten. No flush follows if no TLB could hold it. */
static inline void tlbtrap_replaced_pte(struct mm_struct *mm, unsigned long addr, pte_t old)
{
	if (tlbtrap_in_use() && pte_protnone(old))
		__tlbtrap_unflushed(mm, addr, PAGE_SHIFT);
}

static inline void tlbtrap_replaced_pmd(struct mm_struct *mm, unsigned long addr, pmd_t old)
{
	if (tlbtrap_in_use() && pmd_protnone(old))
		__tlbtrap_unflushed(mm, addr, PMD_SHIFT);
}

/* The table of PTEs that @pmd named has been unlinked and flushed, and may be put back. */
static inline void tlbtrap_table_unlinked(struct mm_struct *mm, pmd_t pmd)
{
	if (tlbtrap_in_use())
		__tlbtrap_table_unlinked(mm, pmd);
}

/* Runs even with the hooks off, because the child may have copied its parent's state earlier. */
static inline void tlbtrap_cloned(struct task_struct *child, unsigned long clone_flags)
{
	if (IS_ENABLED(CONFIG_TLBTRAP_POISON))
		__tlbtrap_cloned(child, clone_flags);
}

static inline void tlbtrap_leaving(struct mm_struct *mm)
{
	if (tlbtrap_in_use() && mm)
		__tlbtrap_leaving(mm);
}

static inline void tlbtrap_exec(const char *filename)
{
	if (tlbtrap_in_use())
		__tlbtrap_exec(filename);
}

static inline void tlbtrap_exit(bool group_dead)
{
	if (tlbtrap_in_use() && group_dead)
		__tlbtrap_exit();
}

static inline long tlbtrap_prctl(unsigned long action, unsigned long unused)
{
	return IS_ENABLED(CONFIG_TLBTRAP_POISON) ? __tlbtrap_prctl(action, unused) : -EINVAL;
}

static inline void tlbtrap_resumed(void)
{
	if (tlbtrap_pinned(current))
		__tlbtrap_resumed();
}

/* Returns the affinity to give @task in place of @cpus. Under its pi_lock. */
static inline const struct cpumask *tlbtrap_set_cpus(struct task_struct *task,
						     const struct cpumask *cpus)
{
	return tlbtrap_pinned(task) ? __tlbtrap_set_cpus(task, cpus) : cpus;
}

#endif /* _LINUX_TLBTRAP_H */
