/* SPDX-License-Identifier: GPL-2.0 */
/* Seeded random numbers: the high half of a linear congruential generator's state. */
#ifndef TLBTRAP_RANDOM_H
#define TLBTRAP_RANDOM_H

#include "platform.h"

static inline u32 emu_random(u64 *state)
{
	*state = *state * 6364136223846793005ULL + 1;
	return *state >> 32;
}

static inline u64 emu_random_below(u64 *state, u64 limit)
{
	return (emu_u128)emu_random(state) * limit >> 32;
}

/* Scatters the bits of @number, so that close seeds give unrelated states. */
static inline u64 emu_mix(u64 number)
{
	for (u32 round = 0; round < 2; round++)
		number = (number ^ number >> 31) * 0x9e3779b97f4a7c15ULL + 1;
	return number ^ number >> 31;
}

#endif /* TLBTRAP_RANDOM_H */
