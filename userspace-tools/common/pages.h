/* SPDX-License-Identifier: GPL-2.0 */
/* Mapping anonymous pages, and touching them in a chosen order. */
#ifndef TLBTRAP_PAGES_H
#define TLBTRAP_PAGES_H

#include <err.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "random.h"

#define PAGE_BYTES	4096UL
#define WORDS_PER_PAGE	(PAGE_BYTES / sizeof(uint64_t))

static inline uint64_t divide_up(uint64_t total, uint64_t each)
{
	return (total + each - 1) / each;
}

/* Where part @part starts, when @total things are divided evenly into @parts. */
static inline uint64_t part_start(uint64_t total, uint64_t part, uint64_t parts)
{
	return (__uint128_t)total * part / parts;
}

static inline uint64_t *map_pages(uint64_t pages)
{
	void *area = mmap(NULL, pages * PAGE_BYTES, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (area == MAP_FAILED)
		err(EXIT_FAILURE, "cannot map %" PRIu64 " pages", pages);
	return area;
}

/* Does part number @part, out of @parts, of touch_pages()'s work. */
static inline void touch_part(uint64_t *table, uint64_t pages, bool scattered, uint64_t seed,
			      uint64_t part, uint64_t parts)
{
	unsigned int bits = 0;
	uint64_t steps, end;

	while (1UL << bits < pages)
		bits++;

	/* Permute up to the next power of two, and skip what lies past the table. */
	steps = scattered ? 1UL << bits : pages;
	end = part_start(steps, part + 1, parts);
	for (uint64_t i = part_start(steps, part, parts); i < end; i++) {
		uint64_t page = scattered ? permute(i, bits, seed) : i;

		if (page < pages)
			table[page * WORDS_PER_PAGE] = page;
	}
}

/* Writes each page's number to its first word. */
static inline void touch_pages(uint64_t *table, uint64_t pages, bool scattered, uint64_t seed)
{
	touch_part(table, pages, scattered, seed, 0, 1);
}

#endif /* TLBTRAP_PAGES_H */
