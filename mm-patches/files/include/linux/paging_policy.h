/* SPDX-License-Identifier: GPL-2.0 */
/* Call sites of the paging policies, which choose where user memory goes. */
#ifndef _LINUX_PAGING_POLICY_H
#define _LINUX_PAGING_POLICY_H

#include <linux/jump_label.h>
#include <linux/mm_types.h>
#include <linux/rmap.h>
#include <linux/sched.h>
#include <uapi/linux/paging_policy.h>

struct mempolicy;

/* NULL leaves the allocation to the ordinary allocator. */
struct folio *paging_policy_alloc(gfp_t gfp, unsigned int order,
				  struct vm_area_struct *vma,
				  unsigned long addr, struct mempolicy *pol,
				  int nid, nodemask_t *nodemask);

#ifdef CONFIG_TLBTRAP_PAGING

/* On from the first time that anyone asks for a policy. */
DECLARE_STATIC_KEY_FALSE(paging_policy_key);

int paging_policy_prctl(int option, unsigned long arg2, unsigned long arg3,
			unsigned long arg4, unsigned long arg5);
void paging_placement_free(struct paging_placement *placement);

static inline bool paging_policy_places(struct vm_area_struct *vma)
{
	return static_branch_unlikely(&paging_policy_key) && vma->anon_vma;
}

static inline void paging_policy_mm_init(struct mm_struct *mm)
{
	mm->paging_policy = current->mm ? READ_ONCE(current->mm->paging_policy) :
					  PAGING_POLICY_SYSTEM;
}

static inline void paging_policy_anon_vma_init(struct anon_vma *anon_vma)
{
	anon_vma->placement = NULL;
}

static inline void paging_policy_anon_vma_free(struct anon_vma *anon_vma)
{
	if (anon_vma->placement)
		paging_placement_free(anon_vma->placement);
}

#else

static inline int paging_policy_prctl(int option, unsigned long arg2,
				      unsigned long arg3, unsigned long arg4,
				      unsigned long arg5)
{
	return -EINVAL;
}

static __always_inline bool paging_policy_places(struct vm_area_struct *vma)
{
	return false;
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

#endif /* CONFIG_TLBTRAP_PAGING */

#endif /* _LINUX_PAGING_POLICY_H */
