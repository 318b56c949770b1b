// SPDX-License-Identifier: GPL-2.0
/* Builds the machine. */
#include "assoc.h"
#include "machine.h"

static bool within(u32 value, u32 most)
{
	return value >= 1 && value <= most;
}

static bool is_valid(const struct emu_mig_config *config)
{
	return within(config->cores, EMU_MIG_MAX_CORES) &&
	       within(config->slices, EMU_MIG_MAX_SLICES) &&
	       within(config->frames, EMU_MIG_MAX_FRAMES) &&
	       within(config->pages, config->frames) && config->pinned <= config->pages &&
	       within(config->tlb_entries, EMU_MAX_WAYS) &&
	       within(config->private_lines, EMU_MAX_WAYS) &&
	       within(config->slice_lines, EMU_MAX_WAYS) &&
	       within(config->costs.kernel_period, EMU_MIG_MAX_COST);
}

static int init_cache(struct emu_mig_cache *cache, u32 lines, struct emu_pool *pool)
{
	cache->slots = emu_pool_zalloc(pool, (lines + 1) * sizeof(*cache->slots));
	return cache->slots ? emu_lru_init(&cache->lru, lines, pool) : -ENOMEM;
}

static int init_agent(struct emu_mig *m, u32 number)
{
	struct emu_mig_agent *agent = &m->agents[number];
	u32 entries = m->config.tlb_entries;

	for (u32 place = 0; place < EMU_MIG_ENTRIES; place++)
		agent->noncacheable[place] = EMU_MIG_NO_FRAME;
	agent->tlb_frames = emu_pool_zalloc(&m->pool, (entries + 1) * sizeof(*agent->tlb_frames));
	if (!agent->tlb_frames || emu_lru_init(&agent->tlb, entries, &m->pool))
		return -ENOMEM;
	if (number == m->config.cores)
		return 0;
	return init_cache(&agent->cache, m->config.private_lines, &m->pool);
}

static int init_parts(struct emu_mig *m)
{
	const struct emu_mig_config *config = &m->config;
	struct emu_pool *pool = &m->pool;

	m->agents = emu_pool_zalloc(pool, (config->cores + 1) * sizeof(*m->agents));
	m->slices = emu_pool_zalloc(pool, config->slices * sizeof(*m->slices));
	m->memory = emu_pool_zalloc(pool, emu_mig_line(config->frames, 0) * sizeof(*m->memory));
	m->pages = emu_pool_zalloc(pool, config->pages * sizeof(*m->pages));
	m->frame_in_use = emu_pool_zalloc(pool, config->frames * sizeof(*m->frame_in_use));
	if (!m->agents || !m->slices || !m->memory || !m->pages || !m->frame_in_use)
		return -ENOMEM;

	for (u32 agent = 0; agent <= config->cores; agent++) {
		if (init_agent(m, agent))
			return -ENOMEM;
	}
	for (u32 slice = 0; slice < config->slices; slice++) {
		if (init_cache(&m->slices[slice].cache, config->slice_lines, pool))
			return -ENOMEM;
	}
	for (u32 page = 0; page < config->pages; page++) {
		m->pages[page].pte = page;
		m->frame_in_use[page] = true;
	}
	return 0;
}

int emu_mig_create(struct emu_mig **machine, const struct emu_mig_config *config)
{
	struct emu_mig *m;

	if (!is_valid(config))
		return -EINVAL;
	m = emu_zalloc(sizeof(*m));
	if (!m)
		return -ENOMEM;
	m->config = *config;
	if (init_parts(m)) {
		emu_mig_destroy(m);
		return -ENOMEM;
	}
	*machine = m;
	return 0;
}

void emu_mig_destroy(struct emu_mig *m)
{
	emu_pool_free(&m->pool);
	emu_free(m);
}

u64 emu_mig_count(const struct emu_mig *m, enum emu_mig_counter counter)
{
	return m->counters[counter];
}
