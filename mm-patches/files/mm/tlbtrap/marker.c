// SPDX-License-Identifier: GPL-2.0
/* The filter through which every leaf entry is written. */
#include "poison.h"

DEFINE_STATIC_KEY_FALSE(tlbtrap_key);
/* Not GPL-only, because set_ptes() tests it. */
EXPORT_SYMBOL(tlbtrap_key);

pteval_t tlbtrap_marker_bits __read_mostly;
EXPORT_SYMBOL_GPL(tlbtrap_marker_bits);

pteval_t __tlbtrap_filter(struct mm_struct *mm, pteval_t leaf)
{
	leaf = tlbtrap_hide(leaf);
	if (tlbtrap_is_user_page(leaf) && rcu_access_pointer(mm->tlbtrap))
		return leaf ^ tlbtrap_marker_bits;
	return leaf;
}
EXPORT_SYMBOL(__tlbtrap_filter);
