/* SPDX-License-Identifier: GPL-2.0 */
/* A set-associative array whose tags are pages of any size: a TLB. */
#ifndef TLBTRAP_PAGE_ARRAY_H
#define TLBTRAP_PAGE_ARRAY_H

#include "assoc.h"
#include "invlpg.h"

#define EMU_NR_PAGE_SIZES	3

/* A tag is the page's address, with its shift in the unused low bits. */
static inline u64 emu_page_tag(u64 page_number, u32 shift)
{
	return page_number << shift | shift;
}

static inline struct emu_page emu_page_of(u64 tag)
{
	return (struct emu_page){ tag & ~0xffULL, tag & 0xff };
}

static inline bool emu_invlpg_drops_page(const struct emu_invalidation *inval, struct emu_page page)
{
	return emu_invlpg_drops(inval, page.va, page.va + ((1ULL << page.shift) - 1));
}

/* Looks the page of @miss up in an ordered array, as LRU, and fills it. Returns true for a hit. */
static inline bool emu_pages_access(struct emu_assoc *pages, const struct emu_miss *miss)
{
	u32 shift = emu_level_shift(emu_leaf_level(miss));
	u64 page_number = miss->va >> shift;
	u64 tag = emu_page_tag(page_number, shift);

	return emu_assoc_promote(pages, page_number, tag) == tag;
}

/* Drops the pages that the hardware would drop. @dropped, unless NULL, gets each of them. */
void emu_pages_invalidate(struct emu_assoc *pages, const struct emu_invalidation *inval,
			  const struct emu_page_visitor *dropped);

void emu_pages_visit(struct emu_assoc *pages, const struct emu_page_visitor *visitor);

#endif /* TLBTRAP_PAGE_ARRAY_H */
