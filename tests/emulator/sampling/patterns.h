/* SPDX-License-Identifier: GPL-2.0 */
/* Streams of accesses that are hard on a sampler, for the host's simulation and for the VM. */
#ifndef TESTS_PATTERNS_H
#define TESTS_PATTERNS_H

#include <stdint.h>
#include <string.h>

/* The default TLB's L2 has so many sets, of 6 ways. */
#define SETS		256
/* Pages from here up are in huge pages, where the pattern has any. */
#define SMALL_PAGES	16384
#define HUGE_PAGES	256
#define ALL_PAGES	(SMALL_PAGES + HUGE_PAGES * 512)

static inline uint64_t below(uint64_t *state, uint64_t limit)
{
	*state = *state * 6364136223846793005ULL + 1442695040888963407ULL;
	return (*state >> 32) * limit >> 32;
}

/* Each gives the number of the page for step @i of @steps. */
typedef uint64_t pattern_fn(uint64_t *state, uint64_t i, uint64_t steps);

#define PATTERN(name) \
	static uint64_t name(__attribute__((__unused__)) uint64_t *state, \
			     __attribute__((__unused__)) uint64_t i, \
			     __attribute__((__unused__)) uint64_t steps)

PATTERN(uniform)
{
	return below(state, SMALL_PAGES);
}

PATTERN(sweep)
{
	return i % SMALL_PAGES;
}

/* Most L1 misses hit the L2. */
PATTERN(mostly_huge)
{
	return SMALL_PAGES * (i % 32 != 0) + below(state, i % 32 ? HUGE_PAGES * 512 : SMALL_PAGES);
}

PATTERN(one_set)
{
	return i % (SMALL_PAGES / SETS) * SETS + 17;
}

/* The second half misses only in four sets. */
PATTERN(few_sets_later)
{
	if (i < steps / 2)
		return uniform(state, i, steps);
	return below(state, SMALL_PAGES / SETS) * SETS + 40 * below(state, 4);
}

PATTERN(few_sets_first)
{
	return few_sets_later(state, steps - 1 - i, steps);
}

/* Halves of memory take turns. Periods grow with a run, so these do too, and at the same rate. */
PATTERN(in_step)
{
	static uint64_t turn_ends, half;

	if (!i)
		turn_ends = half = 0;
	if (i >= turn_ends) {
		turn_ends = i + 1000 + i * 225 / 10000;
		half = !half;
	}
	return half * SMALL_PAGES / 2 + below(state, SMALL_PAGES / 2);
}

/* Every set has a hot page, which an LRU keeps and a FIFO does not. */
PATTERN(hot_pages)
{
	return below(state, i % 4 ? SETS : SMALL_PAGES);
}

/* One set has a third of the misses. */
PATTERN(hot_set)
{
	return i % 3 ? uniform(state, i, steps) : one_set(state, i / 3, steps);
}

/* The working set is only a little beyond the TLB's reach, so a warm-up takes long. */
PATTERN(nearly_fits)
{
	return below(state, 7 * SETS);
}

/* Most of the time, one L1 miss in 64 is a walk. In between, nearly all are, and elsewhere. */
PATTERN(quiet_spells)
{
	if (i % 400000 < 6000)
		return SMALL_PAGES / 2 + below(state, SMALL_PAGES / 2);
	return below(state, i % 64 ? 4 * SETS : SMALL_PAGES / 2);
}

PATTERN(fits_the_l2)
{
	return below(state, 2 * SETS);
}

PATTERN(fits_later)
{
	return i < steps / 2 ? uniform(state, i, steps) : fits_the_l2(state, i, steps);
}

/* The start is so long that exact counting ends in it, and has one walk in 500 accesses. */
PATTERN(quiet_start)
{
	return i < 340000 && i % 500 ? fits_the_l2(state, i, steps) : uniform(state, i, steps);
}

/* Likewise, but a unit has too few walks to be closed. */
PATTERN(quieter_start)
{
	return i < 340000 && i % 5000 ? fits_the_l2(state, i, steps) : uniform(state, i, steps);
}

/* One L1 miss in 64 is a walk, throughout. */
PATTERN(rare_walks)
{
	return below(state, i % 64 ? 2 * SETS : SMALL_PAGES);
}

/*
 * One step in 64 is a walk, to a page that does not soon return. Another goes to one of 512 pages
 * that return every 512 walks: an LRU keeps those, and a FIFO does not. The rest miss the L1 alone.
 */
PATTERN(slow_reuse)
{
	if (i % 64 == 0)
		return 4 * SETS + i / 64 % (SMALL_PAGES - 4 * SETS);
	return i % 64 == 1 ? SETS + i / 64 % (2 * SETS) : i % SETS;
}

static inline pattern_fn *pattern_named(const char *name)
{
#define NAMED(function) { #function, function }
	static const struct {
		const char *name;
		pattern_fn *function;
	} all[] = {
		NAMED(uniform), NAMED(sweep), NAMED(mostly_huge), NAMED(one_set),
		NAMED(few_sets_later), NAMED(few_sets_first), NAMED(in_step), NAMED(hot_pages),
		NAMED(hot_set), NAMED(nearly_fits), NAMED(quiet_spells), NAMED(fits_the_l2),
		NAMED(fits_later), NAMED(quiet_start), NAMED(quieter_start), NAMED(rare_walks),
		NAMED(slow_reuse),
	};

	for (size_t i = 0; i < sizeof(all) / sizeof(*all); i++)
		if (!strcmp(name, all[i].name))
			return all[i].function;
	return NULL;
}

#endif /* TESTS_PATTERNS_H */
