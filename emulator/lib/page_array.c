// SPDX-License-Identifier: GPL-2.0
/* Invalidations of an array of pages. */
#include "page_array.h"

/* The context of a sweep. If @inval is NULL, the sweep visits every page and removes none. */
struct page_sweep {
	const struct emu_invalidation *inval;
	const struct emu_page_visitor *visitor;
};

static bool sweep_tag(void *context, u64 tag)
{
	const struct page_sweep *sweep = context;

	if (sweep->inval && !emu_invlpg_drops_page(sweep->inval, emu_page_of(tag)))
		return false;
	if (sweep->visitor)
		sweep->visitor->visit(sweep->visitor->context, emu_page_of(tag));
	return sweep->inval;
}

static void probe(struct emu_assoc *pages, u32 shift, const struct emu_invalidation *inval,
		  const struct emu_page_visitor *dropped)
{
	u64 invlpgs = emu_invlpg_count(inval), previous = ~0ULL;

	for (u64 n = 0; n < invlpgs; n++) {
		u64 page_number = emu_invlpg_address(inval, n) >> shift;
		u64 tag = emu_page_tag(page_number, shift);

		/* Small strides name the same large page over and over. */
		if (page_number != previous && emu_assoc_remove(pages, page_number, tag) && dropped)
			dropped->visit(dropped->context, emu_page_of(tag));
		previous = page_number;
	}
}

void emu_pages_invalidate(struct emu_assoc *pages, const struct emu_invalidation *inval,
			  const struct emu_page_visitor *dropped)
{
	struct page_sweep sweep = { inval, dropped };

	if (emu_invlpg_sweeps(inval))
		emu_assoc_sweep(pages, sweep_tag, &sweep);
	else
		for (u32 size = 0; pages->used && size < EMU_NR_PAGE_SIZES; size++)
			probe(pages, emu_level_shift(size), inval, dropped);
}
EMU_EXPORT(emu_pages_invalidate);

void emu_pages_visit(struct emu_assoc *pages, const struct emu_page_visitor *visitor)
{
	struct page_sweep sweep = { NULL, visitor };

	emu_assoc_sweep(pages, sweep_tag, &sweep);
}
EMU_EXPORT(emu_pages_visit);
