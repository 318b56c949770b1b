// SPDX-License-Identifier: GPL-2.0
/*
 * Filling new memory before it is touched, for eager paging and segments.
 *
 * A policy holds frames, and ordinary faults then find them as reservations. The
 * pages are lazily free until they are written, so reclaim can drop those that the
 * program never needed, and populating causes no OOM kill.
 */
#include <linux/mempolicy.h>
#include <linux/pagewalk.h>
#include <linux/sched/signal.h>
#include <linux/swap.h>
#include <linux/userfaultfd_k.h>

#include "paging.h"

/* VMAs whose owners have said that they will use little of them, or that faults matter. */
#define VM_NOT_POPULATED \
	(VM_NORESERVE | VM_GROWSDOWN | VM_LOCKONFAULT | VM_DROPPABLE | VM_SHADOW_STACK | VM_SPECIAL)

static bool prefault(struct vm_area_struct *vma, unsigned long addr, unsigned long end)
{
	while (addr < end) {
		struct folio_walk walk;

		/* Skip a page that is mapped already, because a write fault would dirty it. */
		if (folio_walk_start(&walk, vma, addr, 0)) {
			folio_walk_end(&walk, vma);
			if (walk.level == FW_LEVEL_PMD)
				addr |= PMD_SIZE - PAGE_SIZE;
		} else if (fatal_signal_pending(current) ||
			   (handle_mm_fault(vma, addr, FAULT_FLAG_WRITE | FAULT_FLAG_PREFAULT, NULL) &
			    VM_FAULT_ERROR)) {
			return false;
		}
		addr += PAGE_SIZE;
		cond_resched();
	}
	return true;
}

/* Maps the next @pages to the held frames from @pfn. Returns whether to go on. */
bool populate_next(struct population *population, unsigned long pfn, unsigned long pages)
{
	struct paging_request *request = &population->request;
	unsigned long addr = PFN_PHYS(request->index + request->skew);
	bool done;

	reservations_add(population->placement, request->index, pages, pfn);
	done = prefault(population->vma, addr, addr + PFN_PHYS(pages));
	reservations_drop(population->placement, request->index, request->index + pages);

	request->index += pages;
	paging_add(POPULATE_PAGES, done ? pages : 0);
	return done && request->index < population->end;
}

static bool set_nodes(struct paging_request *request, struct vm_area_struct *vma,
		      unsigned long addr)
{
	pgoff_t ilx;
	struct mempolicy *pol = get_vma_policy(vma, addr, 0, &ilx);
	bool placeable = request_set_policy(request, pol);

	/* Copy the mask, because it may be part of the memory policy, which is put below. */
	if (placeable && request->nodemask) {
		request->one_node = *request->nodemask;
		request->nodemask = &request->one_node;
	}
	mpol_cond_put(pol);
	return placeable;
}

static bool make_room(struct mm_struct *mm, const struct paging_request *request,
		      unsigned long pages)
{
	/* The margin is for page tables, and for the program's other memory. */
	pages += pages / 16;
	/* Check the node first, so that no cache is dropped for a request that it would refuse. */
	return pages <= request_room(request) && memcg_make_room(mm, pages) &&
	       request_make_room(request, pages);
}

/*
 * Fills from the frames at @old_pfn, if it is not 0 and they are free.
 * Not inlined, so that a tracer can time it.
 */
static noinline void paging_populate_range(struct vm_area_struct *vma, unsigned long start,
					   unsigned long end, unsigned int policy,
					   unsigned long old_pfn)
{
	struct population population = { .vma = vma, .end = linear_page_index(vma, end) };
	struct paging_request *request = &population.request;
	unsigned long pages = PHYS_PFN(end - start);
	enum frame_failure failure;

	request_for_vma(request, GFP_HIGHUSER_MOVABLE, 0, vma, start);
	if (!set_nodes(request, vma, start)) {
		paging_count(POPULATE_SKIP_INTERLEAVED);
		return;
	}

	if (!make_room(vma->vm_mm, request, pages)) {
		paging_count(POPULATE_SKIP_PRESSURE);
		return;
	}

	population.placement = placement_get(request);
	if (!population.placement)
		return;
	WRITE_ONCE(population.placement->populated, true);
	if (old_pfn && hold_frames(request->gfp, old_pfn, pages, request->nodemask, &failure))
		populate_next(&population, old_pfn, pages);
	else if (policy == PAGING_POLICY_SEGMENT)
		segment_populate(&population);
	else
		eager_populate(&population, policy == PAGING_POLICY_EAGER);
	lru_add_drain();
}

static bool may_populate(struct vm_area_struct *vma)
{
	return vma_is_anonymous(vma) && (vma->vm_flags & VM_WRITE) &&
	       !(vma->vm_flags & VM_NOT_POPULATED) && !userfaultfd_armed(vma);
}

/* Refills a range whose untouched pages have just been dropped from the frames at @pfn. */
void populate_again(struct vm_area_struct *vma, unsigned long start, unsigned long end,
		    unsigned long pfn)
{
	unsigned int policy = paging_policy_of(vma->vm_mm);

	if (!populates(policy) || !may_populate(vma) || !vma->anon_vma)
		return;
	drain_all_pages(NULL);
	paging_populate_range(vma, start, end, policy, pfn);
}

void __paging_policy_populate(unsigned long start, unsigned long len)
{
	VMA_ITERATOR(vmi, current->mm, start);
	struct mm_struct *mm = current->mm;
	unsigned int policy = paging_policy_of(mm);
	unsigned long least, end = start + PAGE_ALIGN(len), used;
	struct vm_area_struct *vma;

	if (!populates(policy))
		return;
	least = policy == PAGING_POLICY_SEGMENT ? READ_ONCE(segment_min_pages) :
						  READ_ONCE(eager_min_pages);
	if (PHYS_PFN(end - start) < least || mmap_read_lock_killable(mm))
		return;

	for_each_vma_range(vmi, vma, end) {
		unsigned long from = max(start, vma->vm_start), to = min(end, vma->vm_end);

		if (PHYS_PFN(to - from) >= least && may_populate(vma) &&
		    !first_mapped(vma, from, to, &used) && !anon_vma_prepare(vma))
			paging_populate_range(vma, from, to, policy, 0);
	}
	mmap_read_unlock(mm);
}
