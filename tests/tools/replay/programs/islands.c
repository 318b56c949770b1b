// SPDX-License-Identifier: GPL-2.0
/*
 * Seeded reads whose counts are the same on every run, wherever the frames lie.
 * Each island is one huge page that is then mapped by small ones, so it is one
 * range; islands are further apart than memory is large, so no two share an
 * offset. Counting covers just the reads, and starts with empty TLBs.
 */
#include <err.h>
#include <stdint.h>
#include <sys/mman.h>

#include <tlbtrap_control.h>

#define PAGE		4096UL
#define HUGE_PAGE	(512 * PAGE)
#define SPACING		(1UL << 36)
#define ISLANDS		8
#define PAGES		500
#define HOT_PAGES	48
#define READS		30000

static char *island(uint64_t number)
{
	return (char *)((number + 1) * SPACING);
}

static void make_island(char *start)
{
	if (mmap(start, HUGE_PAGE, PROT_READ | PROT_WRITE,
		 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) != start ||
	    madvise(start, HUGE_PAGE, MADV_HUGEPAGE))
		err(1, "mmap");
	/* Or the kernel might split a page that is nearly all zeros, to reclaim them. */
	for (unsigned long offset = 0; offset < HUGE_PAGE; offset += PAGE)
		start[offset] = 1;
	if (mprotect(start + PAGES * PAGE, HUGE_PAGE - PAGES * PAGE, PROT_READ))
		err(1, "mprotect");
}

int main(void)
{
	uint64_t state = 1;

	for (int i = 0; i <= ISLANDS; i++)
		make_island(island(i));
	/* Unmapping this many small pages flushes everything. */
	if (munmap(island(ISLANDS), HUGE_PAGE) || tlbtrap_start())
		errx(1, "cannot start");

	for (int i = 0; i < READS; i++) {
		uint64_t page;

		state = state * 6364136223846793005ULL + 1;
		page = (state >> 33) % (i % 2 ? HOT_PAGES : ISLANDS * PAGES);
		(void)*(volatile char *)(island(page / PAGES) + page % PAGES * PAGE);
	}
	return tlbtrap_stop();
}
