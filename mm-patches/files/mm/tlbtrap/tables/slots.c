// SPDX-License-Identifier: GPL-2.0
/*
 * Puts each new table into its slot.
 *
 * Linux allocates, charges and constructs a table as usual. At the last moment, the slot's frame
 * takes the table's place. That needs no memory, so it works under a lock too, as when a huge page
 * is split. If the slot is not available, the ordinary table stays, as a hole.
 */
#include <linux/memcontrol.h>

#include <asm/pgalloc.h>

#include "tables.h"

/* @slot gets the lock and the charge of the empty @table, which is freed. */
static void take_over(struct page *slot, struct page *table)
{
	lruvec_stat_sub_folio(page_folio(table), NR_PAGETABLE);
	__folio_clear_pgtable(page_folio(table));
	page_ptdesc(slot)->ptl = page_ptdesc(table)->ptl;
	move_charge(slot, table);
	__folio_set_pgtable(page_folio(slot));
	lruvec_stat_add_folio(page_folio(slot), NR_PAGETABLE);
	__free_page(table);
}

struct page *issue_slot(struct mm_struct *mm, slot_finder slot_of, unsigned long addr)
{
	struct table_pools *pools = READ_ONCE(mm->table_pools);
	const struct table_window *window;

	if (pools) {
		guard(spinlock)(&pools->lock);

		window = window_at(locked_windows(mm), addr);
		if (window)
			return pool_issue(pools, slot_of(window, addr));
	}
	paging_count(TABLES_HOLE_UNCOVERED);
	return NULL;
}

static struct page *place(struct mm_struct *mm, struct page *table, slot_finder slot_of,
			  unsigned long addr)
{
	struct page *slot = issue_slot(mm, slot_of, addr);

	if (!slot)
		return table;
	take_over(slot, table);
	paging_count(TABLES_PLACED);
	return slot;
}

pmd_t *__ordered_tables_place_pmd(struct mm_struct *mm, pmd_t *table, unsigned long addr)
{
	struct ptdesc *placed = page_ptdesc(place(mm, virt_to_page(table), pmd_slot, addr));

	placed->pmd_huge_pte = NULL;
	/* Without this, the kernel could take the pool's reference for hugetlb's PMD sharing. */
	ptdesc_pmd_pts_init(placed);
	return ptdesc_address(placed);
}

static void install(struct mm_struct *mm, pmd_t *pmd, unsigned long addr, pgtable_t *table)
{
	struct table_pools *pools = READ_ONCE(mm->table_pools);

	if (pools)
		spin_lock(&pools->installing);
	if (pmd_none(pmdp_get_lockless(pmd))) {
		*table = place(mm, *table, pte_slot, addr);
		pmd_install(mm, pmd, table);
	}
	if (pools)
		spin_unlock(&pools->installing);
}

void __ordered_tables_install(struct mm_struct *mm, pmd_t *pmd, unsigned long addr,
			      pgtable_t *spare)
{
	pgtable_t table;

	if (!pmd_none(pmdp_get_lockless(pmd)))
		return;
	if (spare) {
		install(mm, pmd, addr, spare);
		return;
	}

	table = pte_alloc_one(mm);
	if (table)
		install(mm, pmd, addr, &table);
	if (table)
		pte_free(mm, table);
}

/* A collapse deposits the table that it has emptied, and so leaves a slot in the ring. */
static pgtable_t find_deposited_slot(struct mm_struct *mm, pmd_t *pmd, unsigned long addr)
{
	pgtable_t first = pmd_huge_pte(mm, pmd), table = first;
	const struct table_window *window;

	guard(rcu)();

	window = window_at(ordered_tables_windows(mm), addr);
	while (window && page_to_pfn(table) != pte_slot(window, addr)) {
		table = list_next_entry(table, lru);
		if (table == first)
			return NULL;
	}
	return window ? table : NULL;
}

/* Deposits are kept for each PMD table and not by address, so search them for the slot. */
pgtable_t __ordered_tables_withdraw(struct mm_struct *mm, pmd_t *pmd, unsigned long addr)
{
	pgtable_t slot = find_deposited_slot(mm, pmd, addr);

	if (!slot)
		return place(mm, pgtable_trans_huge_withdraw(mm, pmd), pte_slot, addr);
	pmd_huge_pte(mm, pmd) = slot;
	return pgtable_trans_huge_withdraw(mm, pmd);
}
