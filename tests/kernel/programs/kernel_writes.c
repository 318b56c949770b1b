// SPDX-License-Identifier: GPL-2.0
/* kernel_writes PAGES ROUNDS: stops itself, and then has the kernel write to each page in turn. */
#include "pattern.h"

#define PAGE	4096

static void __attribute__((noinline, noreturn)) run(uint64_t pages, uint64_t rounds)
{
	stop_self();
	while (rounds--)
		for (uint64_t page = 0; page < pages; page++)
			raw_syscall(SYS_time, BASE + page * PAGE, 0, 0);
	raw_syscall(SYS_exit_group, 0, 0, 0);
	__builtin_unreachable();
}

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(1, "two numbers are needed");
	map_pages(atol(argv[1]), PAGE);
	populate_pages(atol(argv[1]), PAGE);
	run(atol(argv[1]), atol(argv[2]));
}
