/* SPDX-License-Identifier: GPL-2.0 */
/* Shared by the files that implement paging policies. */
#ifndef _MM_TLBTRAP_PAGING_H
#define _MM_TLBTRAP_PAGING_H

#include <linux/contiguity_map.h>
#include <linux/paging_policy.h>

/* An allocation for a fault. @addr is aligned to @order. */
struct paging_request {
	struct vm_area_struct *vma;
	unsigned long addr;
	unsigned int order;
	gfp_t gfp;
	int nid;
	nodemask_t *nodemask;
};

enum paging_stat {
	PAGING_HIT,
	PAGING_HIT_HUGE,
	PAGING_PLACED,
	PAGING_PLACED_AGAIN,
	PAGING_SPILLED_HUGE,
	PAGING_SKIP_SMALL,
	PAGING_SKIP_MEMPOLICY,
	PAGING_SKIP_NO_RUN,
	PAGING_SKIP_NO_MEMORY,
	/* One for each enum frame_failure. */
	PAGING_FAILED,
	NR_PAGING_STATS = PAGING_FAILED + NR_FRAME_FAILURES
};

void paging_count(enum paging_stat stat);

#define MAX_SPANS	64

/* The pages of a VMA that share an offset, by index, which survives mremap(). */
struct span {
	pgoff_t start;
	pgoff_t end;
	unsigned long offset;	/* pfn - index, modulo 2^64 */
};

struct span_list {
	unsigned int count;
	struct span spans[MAX_SPANS];	/* disjoint, oldest first */
};

bool next_fit_run(const struct paging_request *request, const struct span_list *placed,
		  unsigned long pages, struct frame_run *run);
bool next_fit_has_room(const struct paging_request *request,
		       const struct span_list *placed, unsigned long pages);
bool next_fit_low_block(const struct paging_request *request, unsigned long *pfn);
void next_fit_rewind(void);

extern unsigned int ca_failures_to_replace;
struct page *ca_paging_alloc(const struct paging_request *request);

#endif /* _MM_TLBTRAP_PAGING_H */
