/* SPDX-License-Identifier: GPL-2.0 */
/* Seeded random numbers. The workloads' answers depend on every bit of them. */
#ifndef TLBTRAP_RANDOM_H
#define TLBTRAP_RANDOM_H

#include <stdint.h>

/* 2^64 over the golden ratio: its multiples spread evenly. */
#define GOLDEN_STEP	0x9e3779b97f4a7c15UL

/* A bijection in which each bit of the result depends on every bit of @x. */
static inline uint64_t mix(uint64_t x)
{
	x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
	x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
	return x ^ (x >> 31);
}

/* SplitMix64: its whole state fits in a register. */
static inline uint64_t next_random(uint64_t *state)
{
	return mix(*state += GOLDEN_STEP);
}

/* Returns a number from 0 up to, but not including, 1. */
static inline double next_fraction(uint64_t *state)
{
	return (int64_t)(next_random(state) >> 11) * 0x1p-53;
}

/* Maps a random number to a number below @limit, without a division. */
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

#endif /* TLBTRAP_RANDOM_H */
