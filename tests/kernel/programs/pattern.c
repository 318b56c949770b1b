// SPDX-License-Identifier: GPL-2.0
/*
 * pattern SHIFT PAGES ACCESSES SEED POPULATE DISCARD_EVERY DISCARD_PAGES
 *
 * Stops itself, and then writes to a seeded sequence of pages at BASE. From then
 * on it touches no other data, not even its stack, so a reference model can
 * predict the whole process's misses exactly.
 */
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

static void __attribute__((noinline, noreturn))
run(uint64_t page_size, uint64_t pages, uint64_t accesses, uint64_t state,
	uint64_t discard_every, uint64_t discard_bytes)
{
	uint64_t until_discard = discard_every;

	raw_syscall(SYS_kill, raw_syscall(SYS_getpid, 0, 0, 0), SIGSTOP, 0);
	while (accesses--) {
		uint64_t page;

		/* Small constants need no registers, and a spill would touch the stack. */
		state = state * 0x5851f42d + 1;
		page = BASE + ((state >> 32) * pages >> 32) * page_size;
		__asm__ volatile("movb $1, (%0)" : : "r"(page) : "memory");
		if (!--until_discard) {
			raw_syscall(SYS_madvise, page, discard_bytes, MADV_DONTNEED);
			until_discard = discard_every;
		}
	}
	raw_syscall(SYS_exit_group, 0, 0, 0);
	__builtin_unreachable();
}

int main(int argc, char **argv)
{
	uint64_t page_size, pages;

	if (argc != 8)
		errx(1, "seven numbers are needed");
	page_size = 1UL << atol(argv[1]);
	pages = atol(argv[2]);

	if (mmap((void *)BASE, pages * page_size, PROT_READ | PROT_WRITE,
		 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) == MAP_FAILED)
		err(1, "mmap");
	if (madvise((void *)BASE, pages * page_size,
		    page_size > 4096 ? MADV_HUGEPAGE : MADV_NOHUGEPAGE))
		err(1, "madvise");
	if (atol(argv[5]) && madvise((void *)BASE, pages * page_size, MADV_POPULATE_WRITE))
		err(1, "populate");

	run(page_size, pages, atol(argv[3]), atol(argv[4]), atol(argv[6]),
	    atol(argv[7]) * page_size);
}
