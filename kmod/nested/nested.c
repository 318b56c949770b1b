// SPDX-License-Identifier: GPL-2.0
/* Joins the guest's translation of a miss with the host's. */
#include "nested.h"
#include "trap/ranges.h"

/* The host flushes all of a VM's TLB entries when it takes any translation away. */
bool nested_follow_host(struct trap *trap)
{
	struct tlbtrap_process *process = trap->process;
	unsigned long losses = host_map_losses();

	if (likely(losses == process->host_losses) || !trap->can_flush)
		return false;
	process->host_losses = losses;
	process->windows_generation = WINDOWS_UNKNOWN;
	process_count(process, HOST_FLUSHES);
	trap_empty_tlbs(process);
	return true;
}

/*
 * Unpoisoning a huge entry would expose many host pages at once, so asks for a split first.
 * Returns true if the entry was poisoned again, to trap after the split.
 */
static noinline bool split_first(struct trap *trap)
{
	struct thread *thread = trap->thread;

	if (trap->leaf.shift == PMD_SHIFT && thread->unsplittable != trap_page(trap)) {
		thread->to_split = trap_page(trap);
		tlbtrap_request_pause();
		if (trap->miss.access != EMU_KERNEL && thread->task) {
			tlbtrap_set_poison(&trap->leaf, true);
			process_count(trap->process, TRAPS_SPLIT);
			return true;
		}
	}
	process_count(trap->process, TRAPS_COARSE);
	return false;
}

bool nested_begin(struct trap *trap)
{
	struct emu_nested *nested = &trap->nested;
	struct emu_miss *miss = &trap->miss;

	miss->nested = nested;
	*nested = (struct emu_nested) {
		.guest_pa = miss->va + range_of_leaf(&trap->leaf, miss->va).offset,
		.guest_shift = trap->leaf.shift,
	};
	/* The guest's page size stands unless the host's page is smaller. */
	if (trap->leaf.shift == PAGE_SHIFT ||
	    !host_map_find(nested->guest_pa, HOST_MAP_TOUCH, &nested->data, NULL) ||
	    nested->data.shift >= trap->leaf.shift)
		return true;

	miss->page_shift = nested->data.shift;
	return trap->process->hardware_engine || !split_first(trap);
}

void nested_split(struct tlbtrap_process *process)
{
	struct tlbtrap_leaf leaf;
	unsigned long page;

	scoped_guard(process, process) {
		page = process->finished ? 0 : threads_find(&process->threads, current)->to_split;
		if (!page)
			return;
		threads_find(&process->threads, current)->to_split = 0;
	}
	tlbtrap_split_huge(page);

	/* With interrupts off, this task's own tables cannot be freed. */
	scoped_guard(irqsave)
		if (!tlbtrap_find_leaf(current->mm, page, &leaf) || leaf.shift == PAGE_SHIFT)
			return;

	guard(process)(process);

	threads_find(&process->threads, current)->unsplittable = page;
}

/* Whether PTEs map all of a huge page at @addr. @range is the guest's range around @addr. */
static bool is_split_huge_page(const struct page_range *range, unsigned long addr)
{
	unsigned long start = addr & PMD_MASK;
	struct page *first;

	if (start < range->start || start + PMD_SIZE > range->end || range->offset & ~PMD_MASK)
		return false;
	first = pfn_to_online_page(PHYS_PFN(start + range->offset));
	return first && compound_order(first) >= PMD_ORDER;
}

static void find_tables(struct trap *trap)
{
	struct emu_nested *nested = &trap->nested;
	struct emu_miss *miss = &trap->miss;

	for (unsigned int level = 0; level < EMU_LEVELS; level++) {
		if (level < emu_last_level(miss))
			miss->entries[level] = 0;
		if (miss->entries[level])
			host_map_find(miss->entries[level], HOST_MAP_TOUCH | HOST_MAP_ENTRIES,
				      &nested->tables[level], NULL);
		else
			nested->tables[level] = (struct emu_host_page) {};
	}
}

void nested_complete(struct trap *trap, bool walked)
{
	struct tlbtrap_process *process = trap->process;
	struct emu_nested *nested = &trap->nested;
	struct emu_miss *miss = &trap->miss;
	struct page_range guest = { miss->range_start, miss->range_end, miss->pa - miss->va }, host;
	unsigned int flags = HOST_MAP_TOUCH | (process->needs & EMU_NEEDS_TABLES ? HOST_MAP_ENTRIES : 0);
	u64 gpa = miss->pa;

	if (!host_map_find(gpa, flags, &nested->data, &host))
		process_count(process, TRAPS_UNBACKED);
	nested->guest_pa = gpa;
	nested->guest_range_start = guest.start;
	nested->guest_range_end = guest.end;
	nested->host_range_start = host.start;
	nested->host_range_end = host.end;
	/* Show the models the huge page that the guest would have had without the split. */
	if (trap->leaf.shift == PAGE_SHIFT && nested->data.shift == PAGE_SHIFT &&
	    is_split_huge_page(&guest, miss->va))
		nested->guest_shift = PMD_SHIFT;

	miss->pa = nested->data.pa;
	miss->range_start = miss->va - (host.end ? min(miss->va - guest.start, gpa - host.start) : 0);
	miss->range_end = miss->va + (host.end ? min(guest.end - miss->va, host.end - gpa) : 0);
	if (process->needs & EMU_NEEDS_TABLES)
		find_tables(trap);

	if (!walked || !process->counting)
		return;
	/* These counters are compared with tlb.walks, so weigh them in the same way. */
	if (nested->guest_shift > PAGE_SHIFT)
		process->counts[GUEST_HUGE_WALKS] += emu_weight(process->emu);
	if (nested->data.shift > PAGE_SHIFT)
		process->counts[HOST_HUGE_WALKS] += emu_weight(process->emu);
}
