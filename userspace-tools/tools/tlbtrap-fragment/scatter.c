// SPDX-License-Identifier: GPL-2.0
/*
 * Linux groups kernel pages into whole blocks for as long as it has free blocks. Kernel pages
 * scatter on a machine whose memory is full, where only small holes are left. So this fills the
 * memory with user pages, frees small pieces of them, makes the objects, and frees the rest.
 */
#include <unistd.h>

#include "fragment.h"

#define HOLE_PAGES		16
#define HOLES_PER_UNIT		(HUGE_PAGES / HOLE_PAGES)
/* The most batches between two reads of the zones. */
#define MOST_BATCHES		64
#define PAGES_PER_BATCH		64

static uint64_t hugetlb_pages(void)
{
	FILE *file = open_text("/proc/meminfo");
	uint64_t kib = 0;
	char line[128];

	while (fgets(line, sizeof(line), file) && sscanf(line, "Hugetlb: %" SCNu64, &kib) != 1)
		;
	fclose(file);
	return kib / (PAGE_BYTES >> 10);
}

uint64_t unmovable_pages(void)
{
	struct zones zones = read_zones();
	uint64_t others = zones.free + zones.per_cpu + zones.on_lru + hugetlb_pages();

	return zones.present - smaller(zones.present, others) + pinned_by_objects();
}

/* Spreads the holes evenly over the first @units, at a random place within each unit. */
static void punch_holes(const struct pool *pool, uint64_t units, uint64_t pages, uint64_t *seed)
{
	uint64_t holes = smaller(divide_up(pages, HOLE_PAGES), units * HOLES_PER_UNIT);
	uint32_t *order = shuffled(units, seed);

	for (uint64_t i = 0; i < units; i++) {
		uint64_t count = holes / units + (i < holes % units);
		uint64_t first = scale_down(next_random(seed), HOLES_PER_UNIT - count + 1);

		if (count)
			pool_punch(pool, order[i] * HUGE_PAGES + first * HOLE_PAGES, count * HOLE_PAGES);
	}
	free(order);
}

static void make_until(uint64_t target, unsigned int kinds, uint64_t *seed)
{
	for (uint64_t now; (now = unmovable_pages()) < target; ) {
		uint64_t batches = smaller((target - now) / PAGES_PER_BATCH / 2 + 1, MOST_BATCHES);

		while (batches--)
			make_objects(kinds, seed);
	}
}

/* Takes the free 2 MiB blocks, but leaves enough that @needed more pages start no reclaim. */
static struct pool take_whole_blocks(uint64_t needed)
{
	struct zones zones = read_zones();
	uint64_t whole = zones.free - smaller(zones.free, free_in_small_blocks());
	uint64_t spare = zones.free - smaller(zones.free, zones.reserved + needed);

	return pool_take(HUGE_PAGES, smaller(whole, spare) / HUGE_PAGES);
}

static void discard(struct pool *pool)
{
	pool_release(pool, NULL);
	if (pool->units)
		close(pool->fd);
}

void scatter_objects(uint64_t percent, uint64_t spread, unsigned int kinds, uint64_t seed)
{
	struct zones zones = read_zones();
	uint64_t target = zones.present * percent / 100, before = unmovable_pages(), budget;
	struct pool filling, rest;
	struct pause pause;

	if (before >= target)
		die("%.1f%% of the memory is unmovable already: ask for more", 100.0 * before / zones.present);
	budget = pages_to_take(&zones);
	if (target - before > budget)
		die("too little memory is free for %" PRIu64 "%%", percent);
	raise_file_limit();
	if (!spread) {
		make_until(target, kinds, &seed);
		return;
	}

	/*
	 * Compaction would merge the holes into whole blocks, at a rate that depends on the
	 * machine.
	 */
	pause = pause_compaction();
	/*
	 * Linux keeps a reserve free. Extra holes make up that reserve, so that its whole
	 * blocks can be taken too.
	 */
	filling = pool_take(HUGE_PAGES, budget / HUGE_PAGES);
	punch_holes(&filling, divide_up(filling.units * spread, 100),
		    target - before + 2 * (zones.free - budget), &seed);
	rest = take_whole_blocks(target - before);

	make_until(target, kinds, &seed);
	discard(&rest);
	discard(&filling);
	resume_compaction(pause);
	/*
	 * Top up, because the pools' own indexes and tables counted as unmovable and are
	 * now gone.
	 */
	make_until(target, kinds, &seed);
}
