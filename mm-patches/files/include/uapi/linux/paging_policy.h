/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * prctl(PR_SET_PAGING_POLICY, policy, 0, 0, 0) chooses where the calling
 * process's anonymous memory goes. Children and new programs inherit it.
 */
#ifndef _UAPI_LINUX_PAGING_POLICY_H
#define _UAPI_LINUX_PAGING_POLICY_H

/* "PAGS" and "PAGG": clear of upstream's small numbers. */
#define PR_SET_PAGING_POLICY	0x50414753
#define PR_GET_PAGING_POLICY	0x50414747

#define PAGING_POLICY_SYSTEM		0	/* follow vm.paging_policy */
#define PAGING_POLICY_DEFAULT		1	/* the ordinary allocator */
#define PAGING_POLICY_CA		2	/* contiguity-aware paging */
#define PAGING_POLICY_CA_RESERVE	3	/* reservations, at CA paging's offset */
#define PAGING_POLICY_EAGER		4	/* populate at once, with aligned blocks */
#define PAGING_POLICY_EAGER_UNALIGNED	5	/* as eager, with any free runs */
#define PAGING_POLICY_RESERVE		6	/* base pages out of 2 MiB reservations */
#define PAGING_POLICY_SEGMENT		7	/* one run for a large mapping; CAP_SYS_NICE */
#define PAGING_POLICY_RANGER		8	/* migrate towards contiguity; CAP_SYS_NICE */
#define PAGING_POLICY_PROMOTE		9	/* huge pages only for well-used regions */

/* The names that vm.paging_policy and the tools use, indexed by policy. */
#define PAGING_POLICY_NAMES \
	{ "system", "default", "ca", "ca+reserve", "eager", "eager-unaligned", "reserve", \
	  "segment", "ranger", "promote" }

/*
 * prctl(PR_SET_ORDERED_TABLES, 1, 0, 0, 0) puts the page tables that the process gets from then on
 * into contiguous frames, in address order. Children and new programs inherit this too.
 */
#define PR_SET_ORDERED_TABLES	0x4f524453	/* "ORDS" */
#define PR_GET_ORDERED_TABLES	0x4f524447	/* "ORDG" */

#endif /* _UAPI_LINUX_PAGING_POLICY_H */
