// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the contiguous range around a page, from the page tables themselves.
 *
 * A cached range is always contiguous, because a mapping shrinks or moves only with a
 * flush, or the report that one was skipped, which trims the cache. A cached range may be
 * too short, because new pages come with no flush. So each lookup tries the page beyond
 * either end, and the cost of a range is spread over the faults that built it.
 *
 * Callers keep the tables from being freed, as tlbtrap_find_leaf() asks.
 */
#include <linux/mm.h>

#include "ranges.h"

/*
 * @leaf maps the page at one end of @range. Extends that end over the entries next to it in the
 * same table, until they differ or @limit is reached. Returns how many entries it added.
 */
unsigned long range_scan_table(struct leaf_reader *reader, struct page_range *range,
			       const struct tlbtrap_leaf *leaf, bool upwards, unsigned long limit)
{
	unsigned long size = 1UL << leaf->shift;
	unsigned long index = offset_in_page(leaf->entry) / sizeof(pteval_t);
	unsigned long room = upwards ? PTRS_PER_PTE - 1 - index : index;
	long gap = upwards ? limit - range->end : range->start - limit;
	long step = upwards ? 1 : -1;
	pteval_t mask = (PTE_PFN_MASK & -size) | RANGE_RIGHTS | _PAGE_PRESENT | _PAGE_USER;
	pteval_t *entry = leaf->entry, expected;
	unsigned long taken;

	if (leaf->shift != PAGE_SHIFT)
		mask |= _PAGE_PSE;
	expected = leaf->val & mask;
	room = gap > 0 ? min(room, (unsigned long)gap >> leaf->shift) : 0;

	for (taken = 0; taken < room; taken++) {
		unsigned long addr;
		pteval_t val;

		entry += step;
		expected += step * size;
		val = tlbtrap_hide(READ_ONCE(*entry));
		if ((val & mask) == expected)
			continue;
		addr = upwards ? range->end + taken * size : range->start - (taken + 1) * size;
		if ((leaf_translation(reader, addr, val, leaf->shift) & mask) != expected)
			break;
	}

	if (upwards)
		range->end += taken * size;
	else
		range->start -= taken * size;
	return taken;
}

/* Returns the work done, in entries scanned. */
static unsigned long extend(struct leaf_reader *reader, struct range_cache *cache,
			    struct page_range *range, bool upwards)
{
	unsigned long work = 0;

	for (;;) {
		unsigned long addr = upwards ? range->end : range->start - 1;
		unsigned long limit = upwards ? TASK_SIZE_MAX : 0;
		const struct page_range *cached;
		struct tlbtrap_leaf leaf __uninitialized;
		struct page_range page;

		if (addr >= TASK_SIZE_MAX || !leaf_read(reader, addr, &leaf))
			return work;
		page = range_of_leaf(&leaf, addr);
		if (!ranges_translate_alike(range, &page))
			return work;
		range_join(range, &page);

		cached = upwards ? range_cache_from(cache, addr) : range_cache_upto(cache, addr);
		if (!range_holds(cached, addr)) {
			if (cached)
				limit = upwards ? cached->start : cached->end;
		} else if (ranges_translate_alike(range, cached)) {
			range_join(range, cached);
			work += WORTH_CACHING;
			continue;
		}
		work += 1 + range_scan_table(reader, range, &leaf, upwards, limit);
	}
}

/* Grows @range from one page to all that is contiguous with it. */
void range_complete(struct leaf_reader *reader, struct range_cache *cache,
		    struct page_range *range)
{
	unsigned long enough = range_cache_join(cache, range, range->start) ? 1 : WORTH_CACHING;
	unsigned long work = extend(reader, cache, range, true) + extend(reader, cache, range, false);

	if (work >= enough)
		range_cache_store(cache, range);
}

/* Drops the cached ranges that a flush of [@start, @end) may have made wrong. */
void ranges_forget(struct mm_struct *mm, struct range_cache *cache,
		   unsigned long start, unsigned long end)
{
	struct tlbtrap_leaf leaf;

	/* Migration clears a whole hugetlb page, and then flushes its first 4 KiB. */
	if (start < TASK_SIZE_MAX && !tlbtrap_find_leaf(mm, start, &leaf))
		end = max(end, range_of_leaf(&leaf, start).end);
	range_cache_forget(cache, start, end);
}
