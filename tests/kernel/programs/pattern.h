/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Writes to a seeded sequence of pages at BASE. A program that uses only these after it
 * has stopped touches no other data, not even its stack, so a reference model can
 * predict its misses exactly.
 */
#ifndef PATTERN_H
#define PATTERN_H

#include <err.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define BASE 0x100000000000UL

#define raw_syscall(number, a, b, c) ({						\
	long result = (number);							\
	__asm__ volatile("syscall" : "+a"(result) : "D"(a), "S"(b), "d"(c)	\
			 : "rcx", "r11", "memory");				\
	result;									\
})

static inline void stop_self(void)
{
	raw_syscall(SYS_kill, raw_syscall(SYS_getpid, 0, 0, 0), SIGSTOP, 0);
}

static inline uint64_t write_next_page(uint64_t *state, uint64_t pages, uint64_t page_size)
{
	uint64_t page;

	/* Small constants need no registers, and a spill would touch the stack. */
	*state = *state * 0x5851f42d + 1;
	page = BASE + ((*state >> 32) * pages >> 32) * page_size;
	__asm__ volatile("movb $1, (%0)" : : "r"(page) : "memory");
	return page;
}

static inline void map_pages(uint64_t pages, uint64_t page_size)
{
	if (mmap((void *)BASE, pages * page_size, PROT_READ | PROT_WRITE,
		 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) == MAP_FAILED)
		err(1, "mmap");
	if (madvise((void *)BASE, pages * page_size,
		    page_size > 4096 ? MADV_HUGEPAGE : MADV_NOHUGEPAGE))
		err(1, "madvise");
}

static inline void populate_pages(uint64_t pages, uint64_t page_size)
{
	if (madvise((void *)BASE, pages * page_size, MADV_POPULATE_WRITE))
		err(1, "populate");
}

#endif /* PATTERN_H */
