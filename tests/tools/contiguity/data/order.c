// SPDX-License-Identifier: GPL-2.0
/* order COUNT: touches so many huge pages in turn, and prints their frames. */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define PAGE		4096UL
#define HUGE_PAGE	(512 * PAGE)
#define AREA		((char *)(1UL << 42))
#define FRAME_MASK	((1UL << 55) - 1)

int main(int argc, char **argv)
{
	int pagemap = open("/proc/self/pagemap", O_RDONLY);
	size_t bytes;
	uint64_t entry;

	if (argc != 2)
		return 2;
	bytes = HUGE_PAGE * atoi(argv[1]);
	if (mmap(AREA, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
		 -1, 0) != AREA ||
	    madvise(AREA, bytes, MADV_HUGEPAGE))
		return 1;
	for (char *at = AREA; at < AREA + bytes; at += HUGE_PAGE) {
		*at = 1;
		if (pread(pagemap, &entry, sizeof(entry), (uintptr_t)at / PAGE * sizeof(entry)) < 0)
			return 1;
		printf("%lu\n", entry & FRAME_MASK);
	}
	return 0;
}
