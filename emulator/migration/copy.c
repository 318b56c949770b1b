// SPDX-License-Identifier: GPL-2.0
/*
 * The copy. Slices take turns, and each copies the source lines that hash to it. A line
 * goes in one step: a store that came between its BusRdX and the pointer's move would be lost.
 */
#include "machine.h"

static int copy_one(struct emu_mig *m, const struct emu_mig_entry *entry)
{
	u32 from = emu_mig_line(entry->src, entry->ptr), to = emu_mig_line(entry->dst, entry->ptr);
	const struct emu_mig_costs *costs = &m->config.costs;
	int cycles = costs->table + costs->snoop;

	if (!m->config.cacheable) {
		emu_mig_notify_holders(m, from, entry);
	} else if (emu_mig_is_modified(m, to)) {
		m->counters[EMU_MIG_LINES_SKIPPED]++;
		return cycles;
	}
	emu_mig_bus_rdx(m, from);
	emu_mig_bus_rdx(m, to);
	emu_mig_llc_write(m, to, emu_mig_llc_read(m, from)->data);
	m->counters[EMU_MIG_LINES_COPIED]++;

	/* The write to the other slice, and its acknowledgement. */
	if (emu_mig_slice_of(m, from) != emu_mig_slice_of(m, to))
		cycles += 2 * costs->hop;
	return cycles + costs->llc;
}

static void pass_foreign_lines(struct emu_mig *m, struct emu_mig_slice *slice,
			       struct emu_mig_entry *entry)
{
	while (entry->ptr < EMU_MIG_PAGE_LINES &&
	       emu_mig_slice_of(m, emu_mig_line(entry->src, entry->ptr)) != slice)
		entry->ptr++;
}

int emu_mig_copy_line(struct emu_mig *m, u32 src)
{
	struct emu_mig_slice *end = m->slices + m->config.slices;

	for (struct emu_mig_slice *slice = m->slices; slice < end; slice++) {
		struct emu_mig_entry *entry = emu_mig_find(slice, src);
		int cycles;

		if (!entry || entry->src != src || !entry->copying)
			continue;
		/*
		 * The hash gives every slice a line of every page, so this stops within the
		 * page.
		 */
		pass_foreign_lines(m, slice, entry);
		cycles = copy_one(m, entry);
		entry->ptr++;
		pass_foreign_lines(m, slice, entry);

		entry->copying = entry->ptr < EMU_MIG_PAGE_LINES;
		if (!entry->copying && slice + 1 < end) {
			slice[1].table[entry->place].copying = true;
			cycles += m->config.costs.hop;
		}
		return cycles;
	}
	return -ENOENT;
}
