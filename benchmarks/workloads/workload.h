/* SPDX-License-Identifier: GPL-2.0 */
/* What the workloads share: seeded numbers, tables of pages, the clock and options. */
#ifndef TLBTRAP_WORKLOAD_H
#define TLBTRAP_WORKLOAD_H

#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#define PAGE_BYTES	4096UL
#define WORDS_PER_PAGE	(PAGE_BYTES / sizeof(uint64_t))
#define MAX_TABLE_BYTES	(1UL << 46)
#define STATUS_USAGE	2

/* SplitMix64: its whole state fits in a register. */
static inline uint64_t next_random(uint64_t *state)
{
	uint64_t x = *state += 0x9e3779b97f4a7c15;

	x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
	x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
	return x ^ (x >> 31);
}

/* Maps a random number to one below @limit, without a division. */
static inline uint64_t scale_down(uint64_t random, uint64_t limit)
{
	return ((__uint128_t)random * limit) >> 64;
}

/* A seeded bijection on numbers of @bits bits: each step can be undone. */
static inline uint64_t permute(uint64_t x, unsigned int bits, uint64_t seed)
{
	uint64_t mask = (1UL << bits) - 1;

	for (int round = 0; round < 4; round++) {
		x = (x * (next_random(&seed) | 1)) & mask;
		x = (x + next_random(&seed)) & mask;
		x ^= x >> (bits / 2 + 1);
	}
	return x;
}

static inline uint64_t *map_pages(uint64_t pages)
{
	void *area = mmap(NULL, pages * PAGE_BYTES, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (area == MAP_FAILED)
		err(EXIT_FAILURE, "cannot map %" PRIu64 " pages", pages);
	return area;
}

/* Writes each page's number to its first word. */
static inline void touch_pages(uint64_t *table, uint64_t pages, bool scattered, uint64_t seed)
{
	unsigned int bits = 0;

	while (1UL << bits < pages)
		bits++;

	/* Permute up to the next power of two, and skip what lies past the table. */
	for (uint64_t i = 0; i < 1UL << bits; i++) {
		uint64_t page = scattered ? permute(i, bits, seed) : i;

		if (page < pages)
			table[page * WORDS_PER_PAGE] = page;
	}
}

/* In a VM that counts instructions, each takes one nanosecond of this clock. */
static inline uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_RAW, &now);
	return now.tv_sec * 1000000000UL + now.tv_nsec;
}

static inline uint64_t parse_number(const char *option, const char *text)
{
	static const char suffixes[] = "KMG";
	unsigned int shift = 0;
	const char *suffix;
	uint64_t value;
	char *end;

	errno = 0;
	value = strtoull(text, &end, 10);
	suffix = *end ? strchr(suffixes, toupper((unsigned char)*end)) : NULL;
	if (suffix) {
		shift = 10 * (suffix - suffixes + 1);
		end++;
	}
	if (!isdigit((unsigned char)*text) || *end || errno || value > UINT64_MAX >> shift)
		errx(STATUS_USAGE, "%s takes a number such as 4096 or 64M, not '%s'", option, text);
	return value << shift;
}

static inline uint64_t parse_size(const char *option, const char *text)
{
	uint64_t size = parse_number(option, text);

	if (!size || size % PAGE_BYTES || size > MAX_TABLE_BYTES)
		errx(STATUS_USAGE, "%s must be a multiple of 4K, from 4K to 65536G", option);
	return size;
}

#endif /* TLBTRAP_WORKLOAD_H */
