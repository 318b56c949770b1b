// SPDX-License-Identifier: GPL-2.0
/* Enough of a footprint to draw it: a coverage curve, and evenly spaced pages with their frames. */
#include <linux/log2.h>
#include <linux/pfn.h>
#include <linux/seq_file.h>

#include "layout.h"

void layout_start(struct layout *layout)
{
	layout->pages = 0;
	layout->mappings = 0;
	layout->stride = 1;
	layout->nr_samples = 0;
}

static void keep_every_other_sample(struct layout *layout)
{
	layout->nr_samples /= 2;
	for (unsigned int i = 0; i < layout->nr_samples; i++)
		layout->samples[i] = layout->samples[2 * i];
	layout->stride *= 2;
}

/* Mappings come in virtual order. */
void layout_add(struct layout *layout, const struct page_range *mapping)
{
	unsigned long pages = PHYS_PFN(mapping->end - mapping->start);
	unsigned long index;

	while ((index = layout->nr_samples * layout->stride - layout->pages) < pages) {
		unsigned long va = mapping->start + PFN_PHYS(index);

		if (layout->nr_samples == LAYOUT_SAMPLES)
			keep_every_other_sample(layout);
		layout->samples[layout->nr_samples++] =
			(struct layout_sample) { va, va + mapping->offset, pages };
	}
	layout->pages += pages;
	layout->mappings++;
}

/*
 * Computes the coverage curve. @sizes has the number of mappings of each size, which are
 * subtracted from the total, smallest first.
 */
void layout_finish(struct layout *layout, struct xarray *sizes)
{
	unsigned long mappings = layout->mappings, pages = layout->pages, size;
	int order = order_base_2(mappings) - 1;
	void *entry;

	xa_for_each(sizes, size, entry) {
		mappings -= xa_to_value(entry);
		pages -= xa_to_value(entry) * size;
		for (; order >= 0 && BIT(order) >= mappings; order--)
			layout->covered[order] = pages + (BIT(order) - mappings) * size;
	}
}

void layout_show(struct seq_file *m, const struct layout *layout)
{
	if (!layout->pages)
		return;

	seq_printf(m, "[placement %d]\nstride %lu\n", layout->pid, layout->stride);
	for (int order = 0; BIT(order) < layout->mappings; order++)
		seq_printf(m, "coverage %lu %lu\n", BIT(order), layout->covered[order]);
	seq_printf(m, "coverage %lu %lu\n", layout->mappings, layout->pages);

	for (unsigned int i = 0; i < layout->nr_samples; i++) {
		const struct layout_sample *sample = &layout->samples[i];

		seq_printf(m, "page %#lx %#lx %lu\n", sample->va, sample->pa,
			   sample->mapping_pages);
	}
}
