// SPDX-License-Identifier: GPL-2.0
/* The table of migrations that each slice keeps: its two commands, and redirection. */
#include "machine.h"

struct emu_mig_entry *emu_mig_find(struct emu_mig_slice *slice, u32 frame)
{
	for (u32 place = 0; place < EMU_MIG_ENTRIES; place++) {
		struct emu_mig_entry *entry = &slice->table[place];

		if (entry->valid && (entry->src == frame || entry->dst == frame))
			return entry;
	}
	return NULL;
}

static struct emu_mig_slice *forward(struct emu_mig *m, struct emu_mig_slice *from, u32 line)
{
	struct emu_mig_slice *to = emu_mig_slice_of(m, line);

	m->counters[EMU_MIG_FORWARDED] += to != from;
	return to;
}

u32 emu_mig_redirect(struct emu_mig *m, u32 line)
{
	u32 frame = line / EMU_MIG_PAGE_LINES, index = line % EMU_MIG_PAGE_LINES, home;
	struct emu_mig_slice *slice = emu_mig_slice_of(m, line);
	const struct emu_mig_entry *entry = emu_mig_find(slice, frame);

	if (!entry)
		return line;
	if (frame == entry->dst) {
		/* The noncacheable variant maps the destination only after the copy is complete. */
		if (!m->config.cacheable)
			return line;
		/* Only the source line's slice knows whether it has been copied. */
		slice = forward(m, slice, emu_mig_line(entry->src, index));
		entry = &slice->table[entry->place];
	}
	home = emu_mig_line(index < entry->ptr ? entry->dst : entry->src, index);
	forward(m, slice, home);
	m->counters[EMU_MIG_REDIRECTED] += home != line;
	return home;
}

static int install(struct emu_mig *m, u32 src, u32 dst)
{
	struct emu_mig_entry entry = { .valid = true, .src = src, .dst = dst };
	int cycles = 0;

	while (m->slices->table[entry.place].valid) {
		if (++entry.place == EMU_MIG_ENTRIES) {
			m->counters[EMU_MIG_TABLE_FULL]++;
			return -ENOSPC;
		}
	}
	/* Lines that @dst's last user left in a private cache would hit, and pass for new data. */
	for (u32 index = 0; m->config.cacheable && index < EMU_MIG_PAGE_LINES; index++) {
		emu_mig_bus_rdx(m, emu_mig_line(dst, index));
		cycles += m->config.costs.snoop;
	}
	for (u32 slice = 0; slice < m->config.slices; slice++)
		m->slices[slice].table[entry.place] = entry;
	return cycles;
}

int emu_mig_migrate(struct emu_mig *m, u32 src, u32 dst, bool copy)
{
	struct emu_mig_entry *entry = emu_mig_find(m->slices, src);
	int cycles = 0;

	if (src == dst || src >= m->config.frames || dst >= m->config.frames)
		return -EINVAL;
	if (entry != emu_mig_find(m->slices, dst) || (entry && entry->src != src))
		return -EBUSY;
	if (!entry) {
		cycles = install(m, src, dst);
		if (cycles < 0)
			return cycles;
		entry = emu_mig_find(m->slices, src);
	}
	if (copy && !entry->ptr)
		entry->copying = true;
	return cycles + m->config.costs.llc;
}

bool emu_mig_copied(struct emu_mig *m, u32 src)
{
	const struct emu_mig_entry *last = emu_mig_find(&m->slices[m->config.slices - 1], src);

	return last && last->src == src && last->ptr == EMU_MIG_PAGE_LINES;
}

int emu_mig_clear(struct emu_mig *m, u32 src)
{
	const struct emu_mig_entry *entry = emu_mig_find(m->slices, src);

	if (!entry || entry->src != src)
		return -ENOENT;
	if (!emu_mig_copied(m, src))
		return -EBUSY;
	for (u32 core = 0; core < m->config.cores; core++)
		m->agents[core].noncacheable[entry->place] = EMU_MIG_NO_FRAME;
	for (u32 slice = 0; slice < m->config.slices; slice++)
		m->slices[slice].table[entry->place].valid = false;
	m->counters[EMU_MIG_CLEARS]++;
	return m->config.costs.llc;
}
