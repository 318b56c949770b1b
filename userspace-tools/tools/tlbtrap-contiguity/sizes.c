// SPDX-License-Identifier: GPL-2.0
/* A multiset of sizes. Small sizes are only counted, so millions of them take no memory. */
#include "contiguity.h"
#include "mappings_99.h"

void sizes_clear(struct sizes *sizes)
{
	memset(sizes->small, 0, sizeof(sizes->small));
	sizes->nr_large = 0;
}

static void make_room(struct sizes *sizes, size_t count)
{
	if (count <= sizes->room)
		return;
	sizes->room = 2 * count;
	sizes->large = resize(sizes->large, sizes->room, sizeof(*sizes->large));
}

void sizes_copy(struct sizes *to, const struct sizes *from)
{
	memcpy(to->small, from->small, sizeof(to->small));
	make_room(to, from->nr_large);
	for (to->nr_large = 0; to->nr_large < from->nr_large; to->nr_large++)
		to->large[to->nr_large] = from->large[to->nr_large];
}

static size_t first_at_least(const struct sizes *sizes, uint64_t size)
{
	size_t low = 0, high = sizes->nr_large;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (sizes->large[middle] < size)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

void sizes_add(struct sizes *sizes, uint64_t size, uint64_t count)
{
	uint64_t *place;
	size_t index;

	if (size < SMALL_SIZES) {
		sizes->small[size] += size ? count : 0;
		return;
	}
	make_room(sizes, sizes->nr_large + count);
	index = first_at_least(sizes, size + 1);
	place = sizes->large + index;
	memmove(place + count, place, (sizes->nr_large - index) * sizeof(*place));
	sizes->nr_large += count;
	while (count--)
		place[count] = size;
}

static uint64_t take_large(struct sizes *sizes, size_t index)
{
	uint64_t *place = sizes->large + index, size = *place;

	memmove(place, place + 1, (--sizes->nr_large - index) * sizeof(*place));
	return size;
}

uint64_t sizes_take_best_fit(struct sizes *sizes, uint64_t wanted)
{
	uint64_t size = wanted;

	while (size < SMALL_SIZES && !sizes->small[size])
		size++;
	if (size >= SMALL_SIZES) {
		if (sizes->nr_large)
			return take_large(sizes, smaller(first_at_least(sizes, wanted),
							 sizes->nr_large - 1));
		for (size = smaller(wanted, SMALL_SIZES - 1); size && !sizes->small[size]; size--)
			;
	}
	if (size)
		sizes->small[size]--;
	return size;
}

bool sizes_next(const struct sizes *sizes, size_t *cursor, uint64_t *size, uint64_t *count)
{
	if (*cursor < sizes->nr_large) {
		*size = sizes->large[sizes->nr_large - ++*cursor];
		*count = 1;
		return true;
	}
	while (*cursor < sizes->nr_large + SMALL_SIZES) {
		*size = sizes->nr_large + SMALL_SIZES - ++*cursor;
		*count = sizes->small[*size];
		if (*count)
			return true;
	}
	return false;
}

static uint64_t sum_of_largest(const struct sizes *sizes, uint64_t how_many)
{
	uint64_t size, count, sum = 0;

	for (size_t cursor = 0; how_many && sizes_next(sizes, &cursor, &size, &count);) {
		count = smaller(count, how_many);
		sum += size * count;
		how_many -= count;
	}
	return sum;
}

static uint64_t mappings_for_99(const struct sizes *sizes, const struct coverage *coverage)
{
	struct mappings_99 sum = mappings_99_start(coverage->mappings, coverage->pages);

	for (uint64_t size = 1; size < SMALL_SIZES; size++)
		mappings_99_add(&sum, size, sizes->small[size]);
	for (size_t i = 0; i < sizes->nr_large; i++)
		mappings_99_add(&sum, sizes->large[i], 1);
	return sum.needed;
}

struct coverage sizes_coverage(const struct sizes *sizes)
{
	uint64_t pages = sum_of_largest(sizes, UINT64_MAX), size, count;
	struct coverage coverage = { .pages = pages };

	for (size_t cursor = 0; sizes_next(sizes, &cursor, &size, &count);)
		coverage.mappings += count;
	coverage.mappings_99 = mappings_for_99(sizes, &coverage);
	if (pages) {
		coverage.percent_32 = 100.0 * sum_of_largest(sizes, 32) / pages;
		coverage.percent_128 = 100.0 * sum_of_largest(sizes, 128) / pages;
	}
	return coverage;
}

struct distribution sizes_distribution(const struct sizes *sizes)
{
	struct distribution distribution = {};
	uint64_t size, count;

	for (size_t cursor = 0; sizes_next(sizes, &cursor, &size, &count);) {
		size_t class = smaller(63 - __builtin_clzll(size), SIZE_CLASSES - 1);

		distribution.count[class] += count;
		distribution.pages[class] += size * count;
	}
	return distribution;
}
