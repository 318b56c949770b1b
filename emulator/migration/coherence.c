// SPDX-License-Identifier: GPL-2.0
/* The private caches, kept coherent by MSI, and the path of a load or store through them. */
#include "machine.h"

static u32 slot_of(const struct emu_mig_cache *cache, u32 line)
{
	return emu_lru_find(&cache->lru, emu_mig_key(line));
}

/* A write-back is redirected too, or the copy would overwrite a destination line evicted early. */
static void clean(struct emu_mig *m, struct emu_mig_cache *cache, u32 slot)
{
	struct emu_mig_cached *cached = &cache->slots[slot];

	if (!cached->dirty)
		return;
	emu_mig_llc_write(m, emu_mig_redirect(m, emu_mig_line_in(cache, slot)), cached->data);
	cached->dirty = false;
	m->counters[EMU_MIG_PRIVATE_WRITE_BACKS]++;
}

/*
 * Snoops the requester's cache too, which may hold a line from before the frame was
 * noncacheable.
 */
static u32 snoop(struct emu_mig *m, u32 line, bool invalidate)
{
	u32 holders = 0;

	for (u32 core = 0; core < m->config.cores; core++) {
		struct emu_mig_cache *cache = &m->agents[core].cache;
		u32 slot = slot_of(cache, line);

		if (!slot)
			continue;
		holders++;
		clean(m, cache, slot);
		if (invalidate)
			emu_lru_remove(&cache->lru, slot);
	}
	return holders;
}

u32 emu_mig_bus_rdx(struct emu_mig *m, u32 line)
{
	return snoop(m, line, true);
}

bool emu_mig_is_modified(struct emu_mig *m, u32 line)
{
	for (u32 core = 0; core < m->config.cores; core++) {
		struct emu_mig_cache *cache = &m->agents[core].cache;
		u32 slot = slot_of(cache, line);

		if (slot && cache->slots[slot].dirty)
			return true;
	}
	return false;
}

void emu_mig_notify_holders(struct emu_mig *m, u32 line, const struct emu_mig_entry *entry)
{
	for (u32 core = 0; core < m->config.cores; core++) {
		if (slot_of(&m->agents[core].cache, line))
			m->agents[core].noncacheable[entry->place] = entry->src;
	}
}

static bool may_cache(const struct emu_mig *m, u32 agent, u32 frame)
{
	for (u32 place = 0; place < EMU_MIG_ENTRIES; place++) {
		if (m->agents[agent].noncacheable[place] == frame)
			return false;
	}
	return agent < m->config.cores;
}

static void perform(struct emu_mig_cached *cached, struct emu_mig_access *access)
{
	u64 *word = &cached->data.words[access->word % EMU_MIG_LINE_WORDS];

	if (access->store) {
		*word = access->value;
		cached->dirty = true;
	} else {
		access->value = *word;
	}
}

/* Brings the latest data of @line to the LLC, and returns it there. */
static struct emu_mig_cached *request(struct emu_mig *m, u32 line, bool store)
{
	u32 frame = line / EMU_MIG_PAGE_LINES, index = line % EMU_MIG_PAGE_LINES;
	const struct emu_mig_entry *entry = emu_mig_find(emu_mig_slice_of(m, line), frame);
	u32 home = emu_mig_redirect(m, line);

	if (entry && m->config.cacheable) {
		u32 alias = emu_mig_line(frame == entry->src ? entry->dst : entry->src, index);

		m->counters[EMU_MIG_ALIASES_DROPPED] += emu_mig_bus_rdx(m, alias);
	} else if (home != line) {
		/*
		 * Only the source is noncacheable, so a core with the new mapping may hold
		 * @home.
		 */
		snoop(m, home, store);
	}
	snoop(m, line, store);
	return emu_mig_llc_read(m, home);
}

/* Returns false if the LLC nacked the access, which tells the core not to cache the frame. */
static bool access_cached(struct emu_mig *m, u32 line, struct emu_mig_access *access)
{
	struct emu_mig_agent *core = &m->agents[access->agent];
	struct emu_mig_cache *cache = &core->cache;
	u32 frame = line / EMU_MIG_PAGE_LINES, slot = slot_of(cache, line);
	const struct emu_mig_entry *entry;
	struct emu_mig_data data;

	if (slot && (!access->store || cache->slots[slot].dirty)) {
		m->counters[EMU_MIG_PRIVATE_HITS]++;
		emu_lru_touch(&cache->lru, slot);
		perform(&cache->slots[slot], access);
		return true;
	}

	entry = emu_mig_find(emu_mig_slice_of(m, line), frame);
	if (entry && entry->src == frame && !m->config.cacheable) {
		m->counters[EMU_MIG_NACKS]++;
		core->noncacheable[entry->place] = frame;
		return false;
	}

	/* Copy the data, because the victim's write-back may evict the line from the LLC. */
	data = request(m, line, access->store)->data;
	slot = emu_lru_oldest(&cache->lru);
	clean(m, cache, slot);
	emu_lru_fill(&cache->lru, slot, emu_mig_key(line));
	cache->slots[slot].data = data;
	perform(&cache->slots[slot], access);
	return true;
}

void emu_mig_access_frame(struct emu_mig *m, u32 frame, struct emu_mig_access *access)
{
	u32 line = emu_mig_line(frame, access->word / EMU_MIG_LINE_WORDS);

	if (!may_cache(m, access->agent, frame) || !access_cached(m, line, access))
		perform(request(m, line, access->store), access);
}
