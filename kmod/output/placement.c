// SPDX-License-Identifier: GPL-2.0
/* Enough of a footprint to draw it: a coverage curve, and evenly spaced pages with their frames. */
#include <linux/log2.h>
#include <linux/pfn.h>
#include <linux/seq_file.h>

#include "placement.h"

void placement_start(struct placement *placement)
{
	placement->pages = 0;
	placement->mappings = 0;
	placement->stride = 1;
	placement->nr_samples = 0;
}

static void keep_every_other_sample(struct placement *placement)
{
	placement->nr_samples /= 2;
	for (unsigned int i = 0; i < placement->nr_samples; i++)
		placement->samples[i] = placement->samples[2 * i];
	placement->stride *= 2;
}

/* Mappings come in virtual order. */
void placement_add(struct placement *placement, const struct page_range *mapping)
{
	unsigned long pages = PHYS_PFN(mapping->end - mapping->start);
	unsigned long index;

	while ((index = placement->nr_samples * placement->stride - placement->pages) < pages) {
		unsigned long va = mapping->start + PFN_PHYS(index);

		if (placement->nr_samples == PLACEMENT_SAMPLES)
			keep_every_other_sample(placement);
		placement->samples[placement->nr_samples++] =
			(struct placement_sample) { va, va + mapping->offset, pages };
	}
	placement->pages += pages;
	placement->mappings++;
}

/*
 * Computes the coverage curve. @sizes has the number of mappings of each size, which are
 * subtracted from the total, smallest first.
 */
void placement_finish(struct placement *placement, struct xarray *sizes)
{
	unsigned long mappings = placement->mappings, pages = placement->pages, size;
	int order = order_base_2(mappings) - 1;
	void *entry;

	xa_for_each(sizes, size, entry) {
		mappings -= xa_to_value(entry);
		pages -= xa_to_value(entry) * size;
		for (; order >= 0 && BIT(order) >= mappings; order--)
			placement->covered[order] = pages + (BIT(order) - mappings) * size;
	}
}

void placement_show(struct seq_file *m, const struct placement *placement)
{
	if (!placement->pages)
		return;

	seq_printf(m, "[placement %d]\nstride %lu\n", placement->pid, placement->stride);
	for (int order = 0; BIT(order) < placement->mappings; order++)
		seq_printf(m, "coverage %lu %lu\n", BIT(order), placement->covered[order]);
	seq_printf(m, "coverage %lu %lu\n", placement->mappings, placement->pages);

	for (unsigned int i = 0; i < placement->nr_samples; i++) {
		const struct placement_sample *sample = &placement->samples[i];

		seq_printf(m, "page %#lx %#lx %lu\n", sample->va, sample->pa, sample->mapping_pages);
	}
}
