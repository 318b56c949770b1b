/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reads leaf entries as the program's translations. NUMA balancing makes an entry PROT_NONE
 * to learn who touches it next, but the page keeps its frame, and gets its rights back at
 * that touch. Such a hinting entry is read as it will be after that touch.
 */
#ifndef TLBTRAP_LEAF_READER_H
#define TLBTRAP_LEAF_READER_H

#include <linux/tlbtrap_consumer.h>

/* For use under RCU, with the tables kept as tlbtrap_find_leaf() asks. */
struct leaf_reader {
	struct mm_struct *mm;
	bool reads_hints;
	struct maple_tree *leaving_vmas;	/* the VMAs of an unmap in progress, or NULL */
	struct vm_area_struct *vma;		/* of the last hinting entry, or NULL */
};

pteval_t leaf_without_hint(struct leaf_reader *reader, unsigned long addr, pteval_t val,
			   unsigned int shift);

/* @val is the entry for @addr, without poison. */
static inline pteval_t leaf_translation(struct leaf_reader *reader, unsigned long addr,
					pteval_t val, unsigned int shift)
{
	if (likely((val & (_PAGE_PRESENT | _PAGE_PROTNONE)) != _PAGE_PROTNONE))
		return val;
	return leaf_without_hint(reader, addr, val, shift);
}

/* Like tlbtrap_find_leaf(), for a caller that will not write to the entry. */
static inline bool leaf_read(struct leaf_reader *reader, unsigned long addr,
			     struct tlbtrap_leaf *leaf)
{
	if (tlbtrap_find_leaf(reader->mm, addr, leaf))
		return true;
	leaf->val = leaf_translation(reader, addr, leaf->val, leaf->shift);
	return tlbtrap_is_user_page(leaf->val);
}

#endif /* TLBTRAP_LEAF_READER_H */
