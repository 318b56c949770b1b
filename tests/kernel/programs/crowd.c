// SPDX-License-Identifier: GPL-2.0
/*
 * crowd threads|early-threads|processes COUNT PAGES ACCESSES
 *
 * Stops itself, and then COUNT tasks write to the same pages, with the seeds 1 to COUNT.
 * Early threads are made before the stop. Each task yields its CPU now and then.
 */
#include <sched.h>
#include <stdbool.h>
#include <string.h>

#include "pattern.h"

#define PAGE		4096
#define YIELD_EVERY	256
#define THREAD		(CLONE_VM | CLONE_SIGHAND | CLONE_THREAD | CLONE_FILES)

/* A pipe, whose end lets the early threads go. */
#define GATE_READ	100
#define GATE_WRITE	101

/* The tasks need no stack of their own, as they use none. */
static void __attribute__((noinline, noreturn))
run(uint64_t flags, bool early, uint64_t seed, uint64_t pages, uint64_t accesses)
{
	if (!early)
		stop_self();
	while (seed > 1 && raw_syscall(SYS_clone, flags, 0, 0))
		seed--;
	if (early && seed == 1) {
		stop_self();
		raw_syscall(SYS_close, GATE_WRITE, 0, 0);
	} else if (early) {
		raw_syscall(SYS_read, GATE_READ, 0, 1);
	}

	while (accesses--) {
		write_next_page(&seed, pages, PAGE);
		if (!(accesses % YIELD_EVERY))
			raw_syscall(SYS_sched_yield, 0, 0, 0);
	}
	raw_syscall(SYS_exit, 0, 0, 0);
	__builtin_unreachable();
}

int main(int argc, char **argv)
{
	bool threads;
	int gate[2];

	if (argc != 5)
		errx(1, "a kind and three numbers are needed");
	threads = strstr(argv[1], "threads");
	if (pipe(gate) || dup2(gate[0], GATE_READ) < 0 || dup2(gate[1], GATE_WRITE) < 0 ||
	    close(gate[1]))
		err(1, "pipe");

	map_pages(atol(argv[3]), PAGE);
	/* Processes fault their own pages in, or they would copy them. */
	if (threads)
		populate_pages(atol(argv[3]), PAGE);
	run(threads ? THREAD : SIGCHLD, strstr(argv[1], "early"), atol(argv[2]), atol(argv[3]),
	    atol(argv[4]));
}
