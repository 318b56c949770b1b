// SPDX-License-Identifier: GPL-2.0
/*
 * Ordered tables under virtualization. In the host, a VM's physical address space has
 * windows as a process does: an mm without VMAs holds them. In a guest, the pools must be
 * contiguous in the host too.
 */
#include <linux/kvm_frames.h>
#include <linux/sched/mm.h>

#include "tables.h"

/* Returns NULL, or an mm to mmput() once the VM's tables are freed. */
struct mm_struct *nested_tables_create(void)
{
	return mm_alloc();
}
EXPORT_SYMBOL_GPL(nested_tables_create);

void nested_tables_cover(struct mm_struct *space, unsigned long start, unsigned long end)
{
	__ordered_tables_cover(space, start, end, true);
}
EXPORT_SYMBOL_GPL(nested_tables_cover);

/**
 * nested_tables_place - put a new nested table into its slot
 * @space: from nested_tables_create()
 * @table: a page that nothing points to yet
 * @upper: whether it is a PL2 table, and not a PL1 table
 * @addr: a guest address that it is to map
 *
 * Never sleeps.
 *
 * Return: a page to use and to free in place of @table, with its content; or @table.
 */
void *nested_tables_place(struct mm_struct *space, void *table, bool upper, unsigned long addr)
{
	struct page *slot = issue_slot(space, upper ? pmd_slot : pte_slot, addr);

	if (!slot)
		return table;
	copy_page(page_address(slot), table);
	move_charge(slot, virt_to_page(table));
	free_page((unsigned long)table);
	paging_count(TABLES_PLACED);
	return page_address(slot);
}
EXPORT_SYMBOL_GPL(nested_tables_place);

/* Asks the host to make the new or grown window at @addr contiguous. A stock host ignores this. */
void nested_tables_gather(struct mm_struct *mm, unsigned long addr)
{
	struct table_window window;

	scoped_guard(rcu) {
		const struct table_window *found = window_at(ordered_tables_windows(mm), addr);

		if (!found)
			return;
		window = *found;
	}
	if (kvm_frames_call(KVM_FRAMES_GATHER, window.pte_pfn,
			    pte_slot(&window, window.end) - window.pte_pfn) != -KVM_ENOSYS)
		kvm_frames_call(KVM_FRAMES_GATHER, window.pmd_pool,
				window.pmd_pool_end - window.pmd_pool);
}
