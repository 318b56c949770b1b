/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The fewest mappings that cover 99% of a footprint, for the module and for tlbtrap-contiguity.
 * The count starts with every mapping, and leaves out the smallest for as long as those add up
 * to 1% or less. The header has no includes, as its users' integer types differ.
 */
#ifndef TLBTRAP_EMU_MAPPINGS_99_H
#define TLBTRAP_EMU_MAPPINGS_99_H

struct mappings_99 {
	unsigned long needed;
	unsigned long spare_pages;
};

static inline struct mappings_99 mappings_99_start(unsigned long mappings, unsigned long pages)
{
	return (struct mappings_99){ .needed = mappings, .spare_pages = pages / 100 };
}

/* Takes the @count mappings that have @pages each. Call it for the smallest size first. */
static inline void mappings_99_add(struct mappings_99 *sum, unsigned long pages, unsigned long count)
{
	unsigned long fit = sum->spare_pages / pages, left_out = count < fit ? count : fit;

	sum->needed -= left_out;
	sum->spare_pages -= left_out * pages;
}

#endif /* TLBTRAP_EMU_MAPPINGS_99_H */
