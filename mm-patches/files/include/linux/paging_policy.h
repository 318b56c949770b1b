/* SPDX-License-Identifier: GPL-2.0 */
/* Call sites of the paging policies, which choose where user memory goes. */
#ifndef _LINUX_PAGING_POLICY_H
#define _LINUX_PAGING_POLICY_H

#include <linux/fs.h>
#include <linux/jump_label.h>
#include <linux/mm_types.h>
#include <linux/rmap.h>
#include <linux/sched.h>
#include <linux/sched/mm.h>
#include <uapi/linux/paging_policy.h>

struct mempolicy;

/* The fault is a policy's own, for a page that the program has not touched. */
#define FAULT_FLAG_PREFAULT	((enum fault_flag)BIT(24))

/*
 * In the private field of a page that came out of a reservation. Anonymous memory has no
 * other use for it outside the swap cache, and migration and freeing clear it.
 */
#define PAGING_RESERVED_MARK	((void *)0x52535644)

/* Whether the mapped frame @pfn came out of a reservation. Takes no lock and no reference. */
static inline bool paging_policy_marked(unsigned long pfn)
{
	return pfn_valid(pfn) &&
	       READ_ONCE(pfn_to_page(pfn)->private) == (unsigned long)PAGING_RESERVED_MARK;
}

/* In mm/mempolicy.c. */
nodemask_t *policy_nodemask(gfp_t gfp, struct mempolicy *pol, pgoff_t ilx, int *nid);

#ifdef CONFIG_TLBTRAP_PAGING

/* Enabled the first time that anyone asks for a policy, and never disabled. */
DECLARE_STATIC_KEY_FALSE(paging_policy_key);

static __always_inline bool paging_policy_in_use(void)
{
	return static_branch_unlikely(&paging_policy_key);
}

int paging_policy_prctl(int option, unsigned long arg2, unsigned long arg3,
			unsigned long arg4, unsigned long arg5);
int paging_policy_gather(unsigned long start, unsigned long end);
void placement_free(struct paging_placement *placement);

static inline void paging_policy_mm_init(struct mm_struct *mm)
{
	mm->paging_policy = current->mm ? READ_ONCE(current->mm->paging_policy) :
					  PAGING_POLICY_SYSTEM;
	atomic_set(&mm->paging_scan, 0);
}

static inline void paging_policy_anon_vma_init(struct anon_vma *anon_vma)
{
	anon_vma->placement = NULL;
}

static inline void paging_policy_anon_vma_free(struct anon_vma *anon_vma)
{
	if (anon_vma->placement)
		placement_free(anon_vma->placement);
}

static inline void paging_policy_inode_init(struct inode *inode)
{
	inode->i_data.placement = NULL;
}

static inline void paging_policy_inode_free(struct inode *inode)
{
	if (inode->i_data.placement)
		placement_free(inode->i_data.placement);
}

#else

static __always_inline bool paging_policy_in_use(void)
{
	return false;
}

static inline int paging_policy_prctl(int option, unsigned long arg2,
				      unsigned long arg3, unsigned long arg4,
				      unsigned long arg5)
{
	return -EINVAL;
}

static inline void paging_policy_mm_init(struct mm_struct *mm)
{
}

static inline void paging_policy_anon_vma_init(struct anon_vma *anon_vma)
{
}

static inline void paging_policy_anon_vma_free(struct anon_vma *anon_vma)
{
}

static inline void paging_policy_inode_init(struct inode *inode)
{
}

static inline void paging_policy_inode_free(struct inode *inode)
{
}

#endif /* CONFIG_TLBTRAP_PAGING */

struct folio *__paging_policy_alloc(gfp_t gfp, unsigned int order, struct vm_area_struct *vma,
				    unsigned long addr, struct mempolicy *pol);
struct folio *__paging_policy_alloc_cached(gfp_t gfp, unsigned int order,
					   struct address_space *mapping, pgoff_t index,
					   struct mempolicy *pol);
void __paging_policy_fell_back(struct vm_area_struct *vma, unsigned int order);
bool __paging_policy_is_evicting(void);
void __paging_policy_refit(unsigned long start, unsigned long end);
bool __paging_policy_defers_huge(struct mm_struct *mm);
void __paging_policy_collapsed(struct mm_struct *mm, unsigned long addr);
void __paging_policy_mmput(struct mm_struct *mm);
void __paging_policy_unmap(struct vm_area_struct *vma, unsigned long start, unsigned long end);
void __paging_policy_isolated(unsigned long start_pfn, unsigned long end_pfn);
void __paging_policy_populate(unsigned long start, unsigned long len);
void __paging_policy_clear_lazyfree(struct mm_struct *mm, unsigned long start, unsigned long end,
				    bool written);

/* Anonymous memory. NULL leaves the allocation to the ordinary allocator. */
static __always_inline struct folio *
paging_policy_alloc(gfp_t gfp, unsigned int order, struct vm_area_struct *vma, unsigned long addr,
		    struct mempolicy *pol)
{
	if (!paging_policy_in_use() || !vma->anon_vma)
		return NULL;
	return __paging_policy_alloc(gfp, order, vma, addr, pol);
}

/* The ordinary allocator has been asked instead, and has given @folio or NULL. */
static __always_inline void paging_policy_fell_back(struct vm_area_struct *vma,
						    struct folio *folio, unsigned int order)
{
	if (paging_policy_in_use() && folio && vma->anon_vma)
		__paging_policy_fell_back(vma, order);
}

/*
 * Extra flags for a contiguous allocation's migrations. A policy's migrations must keep
 * pages on their node. They must not compact synchronously either, because compaction could
 * wait for ever for the pages that they have isolated.
 */
static __always_inline gfp_t paging_policy_migration_gfp(void)
{
	if (paging_policy_in_use() && __paging_policy_is_evicting())
		return __GFP_THISNODE | __GFP_NORETRY;
	return 0;
}

/* Like paging_policy_alloc(), for the page cache. A NULL @pol means the task's memory policy. */
static __always_inline struct folio *
paging_policy_alloc_cached(gfp_t gfp, unsigned int order, struct address_space *mapping,
			   pgoff_t index, struct mempolicy *pol)
{
	if (!paging_policy_in_use())
		return NULL;
	return __paging_policy_alloc_cached(gfp, order, mapping, index, pol);
}

/* Whether neither a fault nor khugepaged may give @mm anonymous huge pages. */
static __always_inline bool paging_policy_defers_huge(struct mm_struct *mm)
{
	return paging_policy_in_use() && __paging_policy_defers_huge(mm);
}

/* The pages at @addr have been copied into a huge page. No lock is held. */
static __always_inline void paging_policy_collapsed(struct mm_struct *mm, unsigned long addr)
{
	if (paging_policy_in_use())
		__paging_policy_collapsed(mm, addr);
}

/* Replaces mmput() at exit and exec. On return, no background pass keeps the memory alive. */
static __always_inline void paging_policy_mmput(struct mm_struct *mm)
{
	if (paging_policy_in_use())
		__paging_policy_mmput(mm);
	else
		mmput(mm);
}

static __always_inline void paging_policy_unmap(struct vm_area_struct *vma, unsigned long start,
						unsigned long end)
{
	if (paging_policy_in_use() && vma->anon_vma)
		__paging_policy_unmap(vma, start, end);
}

/* Somebody has isolated these pageblocks, and needs all of their frames. */
static __always_inline void paging_policy_isolated(unsigned long start_pfn, unsigned long end_pfn)
{
	if (paging_policy_in_use())
		__paging_policy_isolated(start_pfn, end_pfn);
}

/* The current task has asked for this memory, and holds no lock. */
static __always_inline void paging_policy_populate(unsigned long start, unsigned long len)
{
	if (paging_policy_in_use())
		__paging_policy_populate(start, len);
}

/* The program is about to rely on untouched pages being absent. No lock is held. */
static __always_inline void paging_policy_unpopulate(struct mm_struct *mm, unsigned long start,
						     unsigned long end)
{
	if (paging_policy_in_use())
		__paging_policy_clear_lazyfree(mm, start, end, false);
}

/* The current task has changed which page sizes this memory may have, and holds no lock. */
static __always_inline void paging_policy_refit(unsigned long start, unsigned long end)
{
	if (paging_policy_in_use())
		__paging_policy_refit(start, end);
}

/*
 * Reclaim would skip a lazily free page that was written, so make such pages ordinary
 * first. No lock is held.
 */
static __always_inline void paging_policy_paging_out(struct mm_struct *mm, unsigned long start,
						     unsigned long end)
{
	if (paging_policy_in_use())
		__paging_policy_clear_lazyfree(mm, start, end, true);
}

/*
 * Makes a prefaulted folio lazily free, as MADV_FREE would, so that reclaim can drop it
 * until it is written. If this returns true, the folio's entry must be clean. It is off
 * with HMM, which lets devices write to any writable page unnoticed.
 */
static __always_inline bool paging_policy_prefaulted(struct vm_fault *vmf, struct folio *folio)
{
	if (!paging_policy_in_use() || !(vmf->flags & FAULT_FLAG_PREFAULT) ||
	    (vmf->vma->vm_flags & VM_LOCKED) || IS_ENABLED(CONFIG_HMM_MIRROR))
		return false;
	folio_clear_swapbacked(folio);
	return true;
}

/*
 * Dirties a lazily free folio for a writable GUP reference. Not every writer marks the page
 * dirty, and reclaim must not drop a page that was written.
 */
static __always_inline void paging_policy_grabbed(struct folio *folio, unsigned int gup_flags)
{
	if (paging_policy_in_use() && (gup_flags & FOLL_WRITE) && folio_test_anon(folio) &&
	    !folio_test_swapbacked(folio) && !folio_test_hugetlb(folio))
		folio_set_dirty(folio);
}

/* @pte was read before fork write-protected @source, and a thread may have written since. */
static __always_inline pte_t paging_policy_forked_pte(pte_t pte, pte_t *source, int nr)
{
	if (pte_dirty(pte) || !paging_policy_in_use())
		return pte;
	while (nr--)
		if (pte_dirty(ptep_get(source + nr)))
			return pte_mkdirty(pte);
	return pte;
}

#ifdef CONFIG_TLBTRAP_PAGING

static __always_inline pmd_t paging_policy_forked_pmd(pmd_t pmd, pmd_t *source)
{
	return paging_policy_in_use() && pmd_dirty(pmdp_get(source)) ? pmd_mkdirty(pmd) : pmd;
}

/* If reclaim meets a lazily free huge page that was written, makes it ordinary and returns true. */
static __always_inline bool paging_policy_keeps_huge(struct folio *folio, pmd_t *pmd)
{
	if (!paging_policy_in_use() || !folio_test_anon(folio) || folio_test_swapbacked(folio) ||
	    !pmd_dirty(pmdp_get(pmd)))
		return false;
	folio_set_swapbacked(folio);
	return true;
}

#else

static inline pmd_t paging_policy_forked_pmd(pmd_t pmd, pmd_t *source)
{
	return pmd;
}

static inline bool paging_policy_keeps_huge(struct folio *folio, pmd_t *pmd)
{
	return false;
}

#endif /* CONFIG_TLBTRAP_PAGING */

#endif /* _LINUX_PAGING_POLICY_H */
