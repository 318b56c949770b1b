// SPDX-License-Identifier: GPL-2.0
/*
 * Covers: poison in the entries that name tables. They let the consumer change which pages
 * are poisoned without visiting the pages. The consumer covers each GiB, and moves the
 * cover down a level wherever a trap comes.
 *
 * These functions take no page-table lock. The accessors hide a cover as they hide any
 * poison.
 */
#include <linux/sched.h>

#include "poison.h"

/* Calls @visit for each entry of the table that @above names. */
static __always_inline void for_entries(const struct tlbtrap_leaf *above, unsigned int shift,
					void (*visit)(struct tlbtrap_leaf *at))
{
	for (unsigned long i = 0; i < PTRS_PER_PTE; i++) {
		struct tlbtrap_leaf at = *above;

		tlbtrap_step_down(&at, i << shift, shift);
		if (at.raw)
			visit(&at);
	}
}

static __always_inline void for_pud_entries(struct mm_struct *mm,
					    void (*visit)(struct tlbtrap_leaf *at))
{
	for (unsigned long addr = 0; addr < TASK_SIZE_MAX; ) {
		struct tlbtrap_leaf at = tlbtrap_root(mm);

		if (tlbtrap_step_to_p4d(&at, addr))
			for_entries(&at, PUD_SHIFT, visit);
		addr += 1UL << at.shift;
	}
}

static void cover(struct tlbtrap_leaf *at)
{
	if (!tlbtrap_set_cover(at, true))
		tlbtrap_set_poison(at, true);
}

/**
 * tlbtrap_cover - poison every PUD entry, so that any access traps
 * @mm: an armed address space, with its tables kept as for tlbtrap_find_leaf()
 *
 * The caller is in an RCU read-side section in which it has seen @mm armed, and then flushes.
 */
void tlbtrap_cover(struct mm_struct *mm)
{
	for_pud_entries(mm, cover);
}
EXPORT_SYMBOL_GPL(tlbtrap_cover);

static void uncover_pmd(struct tlbtrap_leaf *at)
{
	tlbtrap_set_cover(at, false);
}

static void uncover_pud(struct tlbtrap_leaf *at)
{
	tlbtrap_set_cover(at, false);
	if (tlbtrap_is_table(at))
		for_entries(at, PMD_SHIFT, uncover_pmd);
	cond_resched();
}

/* Walks the tables and not the VMAs, so that no cover is missed. Needs the mmap write lock. */
void tlbtrap_uncover(struct mm_struct *mm)
{
	for_pud_entries(mm, uncover_pud);
}

/* Uncovers the path to @addr, for a trap in an mm that is disarmed but not yet swept. */
void tlbtrap_uncover_path(struct mm_struct *mm, unsigned long addr)
{
	struct tlbtrap_leaf at = tlbtrap_root(mm);

	if (!tlbtrap_step_to_p4d(&at, addr) || !tlbtrap_step_down(&at, addr, PUD_SHIFT))
		return;
	tlbtrap_set_cover(&at, false);
	if (tlbtrap_is_table(&at) && tlbtrap_step_down(&at, addr, PMD_SHIFT))
		tlbtrap_set_cover(&at, false);
}
