// SPDX-License-Identifier: GPL-2.0
/* Puts part of a VMM's memory on one run of frames, for a guest's pools of page tables. */
#include <linux/sched/signal.h>

#include "paging.h"

/* Another allocation may take a frame of the run before it is reached. */
#define ATTEMPTS	3

struct survey {
	unsigned long addr;	/* the next page's, while all so far are contiguous */
	unsigned long pfn;
	int nid;
};

static bool breaks_row(const struct mapped *mapped, void *context)
{
	unsigned long pages = mapped->huge ? HUGE_PAGES : 1;
	struct survey *survey = context;

	if (!mapped->folio || mapped->addr > survey->addr ||
	    (survey->pfn && mapped->pfn != survey->pfn))
		return true;
	survey->addr = mapped->addr + PFN_PHYS(pages);
	survey->pfn = mapped->pfn + pages;
	survey->nid = folio_nid(mapped->folio);
	return false;
}

/* Returns 0 if the pages are contiguous, 1 with an @offset to move them to, or an error. */
static int plan(struct vm_area_struct *vma, unsigned long start, unsigned long end,
		unsigned long *offset)
{
	struct survey survey = { .addr = start, .nid = numa_node_id() };
	struct paging_request request;
	struct frame_run run;

	if (!vma || end > vma->vm_end || !vma_is_anonymous(vma) || !vma->anon_vma)
		return -EINVAL;
	visit_mapped(vma, start, end, breaks_row, &survey);
	if (survey.addr >= end)
		return 0;

	request_for_vma(&request, GFP_HIGHUSER_MOVABLE, 0, vma, start);
	/* No page is moved to another node, wherever this thread runs. */
	request_set_node(&request, survey.nid);
	if (!next_fit_low_run(&request, PHYS_PFN(end - start) + 2 * MAX_ORDER_NR_PAGES, &run))
		return -ENOMEM;
	/* Skip the lowest block, which the ordinary allocator breaks next. */
	*offset = run.start + MAX_ORDER_NR_PAGES + huge_skew(&request, request.index) - request.index;
	return 1;
}

/**
 * paging_policy_gather - make part of the current task's anonymous memory contiguous
 * @start: its first page
 * @end: its end, in the same VMA
 *
 * Absent pages are faulted in. Nothing is evicted, and nothing keeps the pages in place.
 *
 * Return: 0 if they are contiguous, or an error.
 */
int paging_policy_gather(unsigned long start, unsigned long end)
{
	struct mm_struct *mm = current->mm;
	unsigned long offset;

	if (fault_in_safe_writeable((char __user *)start, end - start))
		return -EFAULT;

	for (int attempt = 0; ; attempt++) {
		int ret;

		if (mmap_read_lock_killable(mm))
			return -EINTR;
		ret = plan(vma_lookup(mm, start), start, end, &offset);
		mmap_read_unlock(mm);
		if (ret <= 0 || attempt == ATTEMPTS)
			return ret > 0 ? -EBUSY : ret;

		for (unsigned long addr = start; addr < end; addr = pmd_addr_end(addr, end))
			if (signal_pending(current) ||
			    move_to_offset(mm, addr, pmd_addr_end(addr, end), offset, false) < 0)
				break;
	}
}
EXPORT_SYMBOL_GPL(paging_policy_gather);
