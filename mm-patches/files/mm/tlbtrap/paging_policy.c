// SPDX-License-Identifier: GPL-2.0
/*
 * Which paging policy serves a fault: the per-process choice, the system
 * default, the dispatch between them, and their counters in /proc/paging_stats.
 */
#include <linux/mempolicy.h>
#include <linux/mm.h>
#include <linux/percpu.h>
#include <linux/proc_fs.h>
#include <linux/seq_file.h>
#include <linux/string.h>
#include <linux/sysctl.h>

#include "../internal.h"
#include "paging.h"

DEFINE_STATIC_KEY_FALSE(paging_policy_key);

static const char *const policy_names[] = PAGING_POLICY_NAMES;
static unsigned int system_policy = PAGING_POLICY_DEFAULT;

static DEFINE_PER_CPU(unsigned long [NR_PAGING_STATS], paging_stats);

static const char *const stat_names[NR_PAGING_STATS] = {
	[PAGING_HIT]				= "hits",
	[PAGING_HIT_HUGE]			= "hits_huge",
	[PAGING_PLACED]				= "placements",
	[PAGING_PLACED_AGAIN]			= "replacements",
	[PAGING_SPILLED_HUGE]			= "spills_huge",
	[PAGING_SKIP_SMALL]			= "skipped.small_vma",
	[PAGING_SKIP_MEMPOLICY]			= "skipped.interleaved",
	[PAGING_SKIP_NO_RUN]			= "skipped.no_free_run",
	[PAGING_SKIP_NO_MEMORY]			= "skipped.no_memory",
	[PAGING_FAILED + FRAME_INVALID]		= "failed.invalid",
	[PAGING_FAILED + FRAME_FORBIDDEN]	= "failed.forbidden",
	[PAGING_FAILED + FRAME_LOW_MEMORY]	= "failed.low_memory",
	[PAGING_FAILED + FRAME_UNMOVABLE]	= "failed.unmovable",
	[PAGING_FAILED + FRAME_BUSY]		= "failed.busy",
};

void paging_count(enum paging_stat stat)
{
	this_cpu_inc(paging_stats[stat]);
}

struct folio *paging_policy_alloc(gfp_t gfp, unsigned int order,
				  struct vm_area_struct *vma,
				  unsigned long addr, struct mempolicy *pol,
				  int nid, nodemask_t *nodemask)
{
	unsigned int policy = READ_ONCE(vma->vm_mm->paging_policy);
	struct paging_request request = {
		.vma = vma,
		.addr = ALIGN_DOWN(addr, PAGE_SIZE << order),
		.order = order,
		.gfp = gfp | __GFP_COMP,
		.nid = nid,
		.nodemask = nodemask,
	};
	nodemask_t preferred;

	if (policy == PAGING_POLICY_SYSTEM)
		policy = READ_ONCE(system_policy);
	if (policy != PAGING_POLICY_CA)
		return NULL;

	if (pol->mode == MPOL_INTERLEAVE || pol->mode == MPOL_WEIGHTED_INTERLEAVE) {
		paging_count(PAGING_SKIP_MEMPOLICY);
		return NULL;
	}

	/* An older offset must not outvote a preference; the fallback may still stray. */
	if (pol->mode == MPOL_PREFERRED) {
		preferred = nodemask_of_node(nid);
		request.nodemask = &preferred;
	}
	return page_rmappable_folio(ca_paging_alloc(&request));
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

static struct ctl_table paging_sysctls[] = {
	{
		.procname	= "paging_policy",
		.mode		= 0644,
		.proc_handler	= system_policy_handler,
	},
	{
		.procname	= "ca_failures_to_replace",
		.data		= &ca_failures_to_replace,
		.maxlen		= sizeof(ca_failures_to_replace),
		.mode		= 0644,
		.proc_handler	= proc_douintvec_minmax,
		.extra1		= SYSCTL_ONE,
	},
};

static int paging_stats_show(struct seq_file *m, void *unused)
{
	for (int stat = 0; stat < NR_PAGING_STATS; stat++) {
		unsigned long sum = 0;
		int cpu;

		for_each_possible_cpu(cpu)
			sum += per_cpu(paging_stats, cpu)[stat];
		seq_printf(m, "ca.%s %lu\n", stat_names[stat], sum);
	}
	return 0;
}

static int __init paging_policy_init(void)
{
	register_sysctl_init("vm", paging_sysctls);
	proc_create_single("paging_stats", 0444, NULL, paging_stats_show);
	return 0;
}
fs_initcall(paging_policy_init);
