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

#define PAGING_POLICY_SYSTEM	0	/* follow vm.paging_policy */
#define PAGING_POLICY_DEFAULT	1	/* the ordinary allocator */
#define PAGING_POLICY_CA	2	/* contiguity-aware paging */

/* The names that vm.paging_policy and the tools use, indexed by policy. */
#define PAGING_POLICY_NAMES	{ "system", "default", "ca" }

#endif /* _UAPI_LINUX_PAGING_POLICY_H */
