// SPDX-License-Identifier: GPL-2.0
/*
 * Measures how contiguous a process is at its largest. Programs free their memory before
 * they exit, so this looks just before memory is unmapped, not only at the end.
 *
 * Callers hold the mmap lock for writing, or have downgraded it, so page tables
 * are freed only through RCU.
 */
#include <linux/mm.h>
#include <linux/xarray.h>

#include "footprint.h"
#include "mappings_99.h"
#include "nested/host_map.h"
#include "trap/ranges.h"

/* Growth, or an unmap, of 1/NOTABLE_PART of the RSS is worth another measurement. */
#define NOTABLE_PART	16

struct measurement {
	struct leaf_reader reader;
	struct footprint footprint;
	struct layout *layout;
	/* How many mappings have each size: there are few distinct sizes. */
	struct xarray sizes;
	/* The latest mappings of one size, which @sizes does not have yet. */
	unsigned long size;
	unsigned long repeats;
	bool failed;
	bool nested;
};

static void tally_repeats(struct measurement *measurement)
{
	void *count = xa_load(&measurement->sizes, measurement->size);

	count = xa_mk_value((count ? xa_to_value(count) : 0) + measurement->repeats);
	if (xa_is_err(xa_store(&measurement->sizes, measurement->size, count,
			       GFP_KERNEL | __GFP_NORETRY | __GFP_NOWARN)))
		measurement->failed = true;
	measurement->repeats = 0;
}

static void add_mapping(struct measurement *measurement, const struct page_range *mapping)
{
	struct footprint *footprint = &measurement->footprint;
	unsigned long pages = PHYS_PFN(mapping->end - mapping->start);

	if (!pages)
		return;
	footprint->pages += pages;
	footprint->mappings++;
	footprint->largest_mapping = max(footprint->largest_mapping, pages);
	layout_add(measurement->layout, mapping);

	if (measurement->repeats && pages != measurement->size)
		tally_repeats(measurement);
	measurement->size = pages;
	measurement->repeats++;
}

static unsigned long mappings_for_99(struct measurement *measurement)
{
	const struct footprint *footprint = &measurement->footprint;
	struct mappings_99 sum = mappings_99_start(footprint->mappings, footprint->pages);
	unsigned long size;
	void *count;

	xa_for_each(&measurement->sizes, size, count)
		mappings_99_add(&sum, size, xa_to_value(count));
	return sum.needed;
}

/* Sets @piece to the contiguous pages from @addr on in one table, or to the hole at @addr. */
static bool next_piece(struct measurement *measurement, unsigned long addr,
		       struct page_range *piece)
{
	unsigned long limit = TASK_SIZE_MAX, to_host = 0;
	struct emu_host_page host = { .shift = PUD_SHIFT };
	struct tlbtrap_leaf leaf;
	bool mapped;

	guard(rcu)();

	mapped = leaf_read(&measurement->reader, addr, &leaf);
	*piece = range_of_leaf(&leaf, addr);
	if (!mapped)
		return false;

	/* A huge page that appears under the scan must not be counted twice. */
	piece->start = addr;
	if (measurement->nested) {
		struct page_range in_host;

		/* A page that the host does not back is a mapping of its own. */
		if (host_map_find(addr + piece->offset, HOST_MAP_TOUCH, &host, &in_host))
			limit = min(in_host.end - piece->offset, (addr & PMD_MASK) + PMD_SIZE);
		else
			limit = addr + PAGE_SIZE;
		to_host = host.pa - (addr + piece->offset);
	}
	range_scan_table(&measurement->reader, piece, &leaf, true, limit);
	piece->end = min(piece->end, limit);
	piece->offset += to_host;
	if (leaf.shift != PAGE_SHIFT && host.shift > PAGE_SHIFT)
		measurement->footprint.huge_pages += PHYS_PFN(piece->end - piece->start);
	return true;
}

static void measure_mappings(struct measurement *measurement)
{
	struct page_range mapping = {}, piece;

	layout_start(measurement->layout);
	for (unsigned long addr = 0; addr < TASK_SIZE_MAX; addr = piece.end) {
		if (IS_ALIGNED(addr, PMD_SIZE))
			cond_resched();
		if (!next_piece(measurement, addr, &piece))
			continue;

		if (mapping.end == addr && ranges_translate_alike(&mapping, &piece)) {
			mapping.end = piece.end;
		} else {
			add_mapping(measurement, &mapping);
			mapping = piece;
		}
	}
	add_mapping(measurement, &mapping);
	if (measurement->repeats)
		tally_repeats(measurement);
	measurement->footprint.mappings_99 = mappings_for_99(measurement);
	layout_finish(measurement->layout, &measurement->sizes);
}

static unsigned long resident_pages(struct mm_struct *mm)
{
	unsigned long pages = get_mm_rss(mm);

#ifdef CONFIG_HUGETLB_PAGE
	pages += atomic_long_read(&mm->hugetlb_usage);
#endif
	return pages;
}

static void measure(struct footprint_tracker *tracker, struct mm_struct *mm,
		    struct maple_tree *leaving_vmas)
{
	struct measurement measurement = {
		.reader = { .mm = mm, .reads_hints = true, .leaving_vmas = leaving_vmas },
		.layout = &tracker->draft,
		.nested = tracker->nested,
	};
	struct peak_footprint *counts = &tracker->counts;

	counts->resident = max(counts->resident, resident_pages(mm));

	xa_init(&measurement.sizes);
	measure_mappings(&measurement);
	xa_destroy(&measurement.sizes);

	if (measurement.failed) {
		counts->failures++;
	} else if (measurement.footprint.pages >= counts->peak.pages) {
		counts->peak = measurement.footprint;
		tracker->at_peak = tracker->draft;
	}
}

void footprint_measure(struct footprint_tracker *tracker, struct mm_struct *mm)
{
	measure(tracker, mm, NULL);
}

/*
 * A measurement reads every page table. Rationing measurements keeps their cost in
 * proportion to the program's own growth and unmapping.
 */
void footprint_before_unmap(struct footprint_tracker *tracker, struct mm_struct *mm,
			    struct maple_tree *leaving_vmas, unsigned long pages)
{
	unsigned long resident = resident_pages(mm), measured = tracker->counts.resident;

	if (resident > measured && max(pages, resident - measured) >= resident / NOTABLE_PART)
		measure(tracker, mm, leaving_vmas);
}
