/* SPDX-License-Identifier: GPL-2.0 */
/* The clock of the workloads and the sampler. */
#ifndef TLBTRAP_CLOCK_H
#define TLBTRAP_CLOCK_H

#include <stdint.h>
#include <time.h>

/* In a VM that counts instructions, each instruction takes one nanosecond of this clock. */
static inline uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_RAW, &now);
	return now.tv_sec * 1000000000UL + now.tv_nsec;
}

#endif /* TLBTRAP_CLOCK_H */
