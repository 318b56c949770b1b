// SPDX-License-Identifier: GPL-2.0
/* Which paging policy serves a process: its own choice or the system's; and the dispatch. */
#include <linux/capability.h>
#include <linux/cpuset.h>
#include <linux/mempolicy.h>
#include <linux/string.h>
#include <linux/sysctl.h>

#include "paging.h"

DEFINE_STATIC_KEY_FALSE(paging_policy_key);

static const char *const policy_names[] = PAGING_POLICY_NAMES;
static unsigned int system_policy = PAGING_POLICY_DEFAULT;

/* @mm is NULL for a kernel thread. */
unsigned int paging_policy_of(struct mm_struct *mm)
{
	return (mm ? READ_ONCE(mm->paging_policy) : PAGING_POLICY_SYSTEM) ?:
	       READ_ONCE(system_policy);
}

static bool uses_ca(unsigned int policy)
{
	return policy == PAGING_POLICY_CA || policy == PAGING_POLICY_CA_RESERVE;
}

static struct folio *alloc_held_folio(const struct paging_request *request, unsigned long pfn)
{
	struct page *page = alloc_held_pages(request->gfp | __GFP_COMP, request->order, pfn);

	return page_rmappable_folio(page);
}

static bool reserves(unsigned int policy)
{
	return policy == PAGING_POLICY_RESERVE || policy == PAGING_POLICY_CA_RESERVE;
}

static bool hold_for_fault(unsigned int policy, const struct paging_request *request,
			   unsigned long *pfn)
{
	struct paging_placement *placement = READ_ONCE(*request->slot);

	if (uses_ca(policy))
		return ca_hold(request, pfn);
	/* The policies that populate have set frames aside for their own faults. */
	return !reserves(policy) && placement &&
	       reservation_take(placement, request, pfn) >= RESERVATION_HIT;
}

static struct folio *alloc_anon_folio(const struct paging_request *request, unsigned long pfn)
{
	paging_add(POLICY_PLACED, 1L << request->order);
	return alloc_held_folio(request, pfn);
}

static struct folio *alloc_reserved_folio(const struct paging_request *request, unsigned long pfn)
{
	struct folio *folio = alloc_anon_folio(request, pfn);

	if (folio && !request->order)
		folio->private = PAGING_RESERVED_MARK;
	return folio;
}

struct folio *__paging_policy_alloc(gfp_t gfp, unsigned int order, struct vm_area_struct *vma,
				    unsigned long addr, struct mempolicy *pol)
{
	unsigned int policy = paging_policy_of(vma->vm_mm);
	struct paging_request request;
	struct folio *folio;
	unsigned long pfn;

	if (policy == PAGING_POLICY_DEFAULT)
		return NULL;
	if (policy == PAGING_POLICY_RANGER || policy == PAGING_POLICY_PROMOTE) {
		if (vma_pages(vma) >= HUGE_PAGES)
			scan_soon(vma->vm_mm);
		return NULL;
	}

	request_for_vma(&request, gfp, order, vma, addr);
	if (!request_set_policy(&request, pol)) {
		paging_add(CA_SKIP_INTERLEAVED, uses_ca(policy));
		return NULL;
	}
	if (reserves(policy) && reserve_hold(vma->vm_mm, &request, uses_ca(policy), &pfn))
		return alloc_reserved_folio(&request, pfn);
	if (!hold_for_fault(policy, &request, &pfn))
		return NULL;

	folio = alloc_anon_folio(&request, pfn);
	if (order == PMD_ORDER && uses_ca(policy))
		ca_end_hold(&request, pfn);
	return folio;
}

void __paging_policy_fell_back(struct vm_area_struct *vma, unsigned int order)
{
	unsigned int policy = paging_policy_of(vma->vm_mm);

	if (uses_ca(policy) || reserves(policy) || populates(policy))
		paging_add(POLICY_FALLBACK, 1L << order);
}

/* A file follows the policy of whoever reads it in. */
struct folio *__paging_policy_alloc_cached(gfp_t gfp, unsigned int order,
					   struct address_space *mapping, pgoff_t index,
					   struct mempolicy *pol)
{
	struct inode *inode = mapping->host;
	struct paging_request request = {
		.slot = &mapping->placement,
		.index = index,
		.order = order,
		.gfp = gfp,
	};
	unsigned long pfn;

	/* Only an inode's own mapping is known to be freed with it. */
	if (!uses_ca(paging_policy_of(current->mm)) || !inode || mapping != &inode->i_data ||
	    !S_ISREG(inode->i_mode) || order > PMD_ORDER || !IS_ALIGNED(index, 1UL << order) ||
	    gfp_migratetype(gfp) != MIGRATE_MOVABLE || cpuset_do_page_mem_spread())
		return NULL;

	request.end = max_t(pgoff_t, PFN_UP(i_size_read(inode)), index + (1UL << order));
	if (!request_set_policy(&request, pol ?: get_task_policy(current)) ||
	    !ca_hold(&request, &pfn))
		return NULL;
	return alloc_held_folio(&request, pfn);
}

bool __paging_policy_defers_huge(struct mm_struct *mm)
{
	unsigned int policy = paging_policy_of(mm);

	return reserves(policy) || policy == PAGING_POLICY_PROMOTE;
}

static void set_policy(unsigned int *setting, unsigned int policy)
{
	if (policy > PAGING_POLICY_DEFAULT)
		static_branch_enable(&paging_policy_key);
	WRITE_ONCE(*setting, policy);
}

int paging_policy_prctl(int option, unsigned long arg2, unsigned long arg3,
			unsigned long arg4, unsigned long arg5)
{
	if (arg3 || arg4 || arg5)
		return -EINVAL;
	if (option == PR_GET_PAGING_POLICY)
		return arg2 ? -EINVAL : READ_ONCE(current->mm->paging_policy);
	if (arg2 >= ARRAY_SIZE(policy_names))
		return -EINVAL;
	/* These policies move other processes' pages at will, as MPOL_MF_MOVE_ALL does. */
	if ((arg2 == PAGING_POLICY_SEGMENT || arg2 == PAGING_POLICY_RANGER) &&
	    !capable(CAP_SYS_NICE))
		return -EPERM;

	set_policy(&current->mm->paging_policy, arg2);
	return 0;
}

static int system_policy_handler(const struct ctl_table *table, int write,
				 void *buffer, size_t *lenp, loff_t *ppos)
{
	struct ctl_table text = *table;
	char name[32];
	int ret, policy;

	strscpy(name, policy_names[READ_ONCE(system_policy)]);
	text.data = name;
	text.maxlen = sizeof(name);
	ret = proc_dostring(&text, write, buffer, lenp, ppos);
	if (ret || !write)
		return ret;

	policy = sysfs_match_string(policy_names, name);
	if (policy <= PAGING_POLICY_SYSTEM)
		return -EINVAL;
	set_policy(&system_policy, policy);
	return 0;
}

static int scan_pid_handler(const struct ctl_table *table, int write,
			    void *buffer, size_t *lenp, loff_t *ppos)
{
	struct ctl_table number = *table;
	int pid = 0, ret;

	number.data = &pid;
	ret = proc_dointvec_minmax(&number, write, buffer, lenp, ppos);
	return ret || !write ? ret : scan_now(pid);
}

#define TUNABLE(name, least, most) {				\
	.procname	= #name,				\
	.data		= &name,				\
	.maxlen		= sizeof(unsigned int),			\
	.mode		= 0644,					\
	.proc_handler	= proc_douintvec_minmax,		\
	.extra1		= (least),				\
	.extra2		= (most),				\
}

static struct ctl_table paging_sysctls[] = {
	{
		.procname	= "paging_policy",
		.mode		= 0644,
		.proc_handler	= system_policy_handler,
	},
	{
		.procname	= "paging_scan_pid",
		.maxlen		= sizeof(int),
		.mode		= 0200,
		.proc_handler	= scan_pid_handler,
		.extra1		= SYSCTL_ONE,
	},
	TUNABLE(ca_failures_to_replace, SYSCTL_ONE, NULL),
	TUNABLE(eager_min_pages, SYSCTL_ONE, NULL),
	TUNABLE(eager_max_fragmentation, SYSCTL_ZERO, SYSCTL_ONE_HUNDRED),
	TUNABLE(segment_min_pages, SYSCTL_ONE, NULL),
	TUNABLE(promote_min_percent, SYSCTL_ONE, SYSCTL_ONE_HUNDRED),
	TUNABLE(paging_scan_ms, SYSCTL_ZERO, SYSCTL_INT_MAX),
};

static int __init paging_policy_init(void)
{
	register_sysctl_init("vm", paging_sysctls);
	return 0;
}
fs_initcall(paging_policy_init);
