// SPDX-License-Identifier: GPL-2.0
/*
 * pattern SHIFT PAGES ACCESSES SEED POPULATE DISCARD_EVERY DISCARD_PAGES
 *
 * Prints the page that its loop is in, stops itself, and then writes to pages,
 * of which it discards some now and then.
 */
#include <stdio.h>

#include "pattern.h"

static void __attribute__((noinline, noreturn, aligned(4096)))
run(uint64_t page_size, uint64_t pages, uint64_t accesses, uint64_t state,
	uint64_t discard_every, uint64_t discard_bytes)
{
	uint64_t until_discard = discard_every;

	stop_self();
	while (accesses--) {
		uint64_t page = write_next_page(&state, pages, page_size);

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

	map_pages(pages, page_size);
	if (atol(argv[5]))
		populate_pages(pages, page_size);
	dprintf(STDOUT_FILENO, "code_page %lu\n", (uintptr_t)run / 4096);
	run(page_size, pages, atol(argv[3]), atol(argv[4]), atol(argv[6]),
	    atol(argv[7]) * page_size);
}
