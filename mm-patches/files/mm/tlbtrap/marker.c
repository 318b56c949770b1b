// SPDX-License-Identifier: GPL-2.0
/* The filter through which every leaf entry is written. */
#include "poison.h"

DEFINE_STATIC_KEY_FALSE(tlbtrap_key);
/* Not GPL-only, because set_ptes() tests it. */
EXPORT_SYMBOL(tlbtrap_key);

pteval_t tlbtrap_marker_bits __read_mostly;
EXPORT_SYMBOL_GPL(tlbtrap_marker_bits);

bool tlbtrap_watches(struct mm_struct *mm, unsigned long addr)
{
	struct tlbtrap_process *process;

	guard(rcu)();

	process = rcu_dereference(mm->tlbtrap);
	return process && tlbtrap_consumer->watches(process, addr);
}

pteval_t __tlbtrap_filter(struct mm_struct *mm, unsigned long addr, pteval_t leaf)
{
	leaf = tlbtrap_hide(leaf);
	/* hugetlb writes its entries as PTEs. */
	if (tlbtrap_is_user_page(leaf) &&
	    tlbtrap_watches(mm, leaf & _PAGE_PSE ? TLBTRAP_ANY_PAGE : addr))
		return leaf ^ tlbtrap_marker_bits;
	return leaf;
}
EXPORT_SYMBOL(__tlbtrap_filter);
