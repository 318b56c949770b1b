/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds leaf entries, and poisons them: a page walk that meets a poisoned entry faults, and
 * fills no TLB entry. Inline, because each trap does both several times.
 *
 * Poison is toggled with cmpxchg and no page-table lock, as the hardware sets
 * the accessed bit: a trap can come from code that holds that lock.
 */
#ifndef _LINUX_TLBTRAP_LEAF_H
#define _LINUX_TLBTRAP_LEAF_H

#include <linux/mm.h>

/* What poisoning flips. 0 until a marker is chosen; stable while any mm is armed. */
extern pteval_t tlbtrap_marker_bits;

/**
 * struct tlbtrap_leaf - the entry at which a page walk ended
 * @entry: the entry, in its table
 * @raw: its value when it was read
 * @val: the same without poison
 * @shift: log2 of the bytes that it maps, or fails to map
 * @covered: the walk has met a poisoned entry that names a table, where the hardware stops
 */
struct tlbtrap_leaf {
	pteval_t *entry;
	pteval_t raw;
	pteval_t val;
	unsigned int shift;
	bool covered;
};

/* ldt.c puts kernel pages in user page tables. A global bit would read as poison. */
static inline bool tlbtrap_is_user_page(pteval_t val)
{
	return (val & (_PAGE_PRESENT | _PAGE_USER | _PAGE_GLOBAL)) ==
	       (_PAGE_PRESENT | _PAGE_USER);
}

static __always_inline bool tlbtrap_is_table(const struct tlbtrap_leaf *at)
{
	return at->shift != PAGE_SHIFT && (at->val & (_PAGE_PRESENT | _PAGE_PSE)) == _PAGE_PRESENT;
}

/* Moves to the entry for @addr in the table below. Returns whether the new entry names a table. */
static __always_inline bool tlbtrap_step_down(struct tlbtrap_leaf *leaf, unsigned long addr,
					      unsigned int shift)
{
	pteval_t *table = __va(leaf->val & PTE_PFN_MASK);

	leaf->entry = table + ((addr >> shift) & (PTRS_PER_PTE - 1));
	leaf->raw = READ_ONCE(*leaf->entry);
	leaf->val = leaf->raw;
	leaf->shift = shift;
	/* The levels above the PUD table have neither leaves nor poison. */
	if (shift > PUD_SHIFT)
		return likely(leaf->raw & _PAGE_PRESENT);
	if (shift != PAGE_SHIFT &&
	    likely((leaf->raw & (_PAGE_TLBTRAP | _PAGE_PSE | _PAGE_PRESENT)) == _PAGE_PRESENT))
		return true;
	leaf->val = tlbtrap_hide(leaf->raw);
	if (!tlbtrap_is_table(leaf))
		return false;
	leaf->covered = true;
	return true;
}

/* The start of a walk. The PGD is always in the direct map, so the test in __pa() is not needed. */
static __always_inline struct tlbtrap_leaf tlbtrap_root(const struct mm_struct *mm)
{
	unsigned long pa = (unsigned long)mm->pgd - PAGE_OFFSET;

	return (struct tlbtrap_leaf) { .raw = pa, .val = pa };
}

/* Moves from the root to the entry that names the PUD table of @addr, if there is such a table. */
static __always_inline bool tlbtrap_step_to_p4d(struct tlbtrap_leaf *at, unsigned long addr)
{
	/* PGDIR_SHIFT with five levels, as a constant: PGDIR_SHIFT itself is loaded from memory. */
	unsigned int top_shift = P4D_SHIFT + PMD_SHIFT - PAGE_SHIFT;

	return (!pgtable_l5_enabled() || tlbtrap_step_down(at, addr, top_shift)) &&
	       tlbtrap_step_down(at, addr, P4D_SHIFT);
}

/**
 * tlbtrap_find_leaf - walk the page tables as the hardware would
 * @mm: the address space
 * @addr: a user address
 * @leaf: filled in, whether or not anything is mapped. So it may be declared
 *	__uninitialized, which spares a kernel that clears its stack frames the work.
 *
 * The caller keeps the tables from being freed: by turning interrupts off if
 * @mm is its own, by the mmap lock and RCU, or by a lock that the consumer's
 * flush callback takes.
 *
 * Return: true if a user page is mapped at @addr.
 */
static inline bool tlbtrap_find_leaf(struct mm_struct *mm, unsigned long addr,
				     struct tlbtrap_leaf *leaf)
{
	struct tlbtrap_leaf at = tlbtrap_root(mm);

	if (tlbtrap_step_to_p4d(&at, addr) && tlbtrap_step_down(&at, addr, PUD_SHIFT) &&
	    tlbtrap_step_down(&at, addr, PMD_SHIFT))
		tlbtrap_step_down(&at, addr, PAGE_SHIFT);
	*leaf = at;
	return tlbtrap_is_user_page(at.val);
}

/**
 * tlbtrap_find_path - the entries that the hardware would read for an address
 * @mm: the address space, with its tables kept as for tlbtrap_find_leaf()
 * @addr: a user address
 * @entries: gets the physical address of each entry, from the PTE's at 0 up to the root's.
 *	The entries of levels that the walk does not pass are 0.
 */
static inline void tlbtrap_find_path(struct mm_struct *mm, unsigned long addr, u64 entries[5])
{
	struct tlbtrap_leaf at = tlbtrap_root(mm);
	int level = pgtable_l5_enabled() ? 4 : 3;
	bool goes_on = true;

	/* User mode has a root of its own, in the next page. */
	if (static_cpu_has(X86_FEATURE_PTI))
		at.val += PAGE_SIZE;
	entries[4] = 0;
	for (; level >= 0; level--) {
		unsigned int shift = PAGE_SHIFT + level * (PMD_SHIFT - PAGE_SHIFT);
		u64 table = at.val & PTE_PFN_MASK;

		entries[level] = 0;
		if (goes_on) {
			goes_on = tlbtrap_step_down(&at, addr, shift);
			entries[level] = table + offset_in_page(at.entry);
		}
	}
}

/* Poisons or unpoisons an entry, as long as its bits under @mask equal @wanted. */
static __always_inline bool tlbtrap_toggle(struct tlbtrap_leaf *at, pteval_t mask, pteval_t wanted,
					   bool poison)
{
	while (tlbtrap_is_user_page(at->val) && (at->val & mask) == wanted) {
		pteval_t changed = poison ? at->val ^ tlbtrap_marker_bits : at->val;

		if (at->raw == changed)
			break;
		if (likely(try_cmpxchg(at->entry, &at->raw, changed))) {
			at->raw = changed;
			return true;
		}
		at->val = tlbtrap_hide(at->raw);
	}
	return false;
}

/**
 * tlbtrap_set_poison - poison or unpoison a leaf entry
 * @leaf: the entry, whose values are brought up to date
 * @poison: true to poison, false to unpoison
 *
 * Return: true if this call changed the entry. False if the entry was in that state
 * already, or no longer maps a user page.
 */
static inline bool tlbtrap_set_poison(struct tlbtrap_leaf *leaf, bool poison)
{
	/* A huge page may have been split under us. */
	pteval_t huge = leaf->shift == PAGE_SHIFT ? 0 : _PAGE_PSE;

	return tlbtrap_toggle(leaf, huge, huge, poison);
}

/*
 * Like tlbtrap_set_poison(), for a PUD or PMD entry that names a table. Such a cover
 * poisons everything below the entry, and stands for deferred work: see tlbtrap_cover().
 */
static inline bool tlbtrap_set_cover(struct tlbtrap_leaf *at, bool poison)
{
	return tlbtrap_toggle(at, _PAGE_PSE, 0, poison);
}

#endif /* _LINUX_TLBTRAP_LEAF_H */
