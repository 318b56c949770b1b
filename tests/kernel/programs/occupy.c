// SPDX-License-Identifier: GPL-2.0
/*
 * occupy NODE huge|base [FRAME...]
 *
 * Leaves a child that has just these frames of an empty node in use, as huge or base pages of its
 * own, and prints its PID. It takes pages from the low end up and then frees the others in that
 * order, so the highest of them are left at the head of the free lists.
 */
#include <linux/mempolicy.h>
#include <stdbool.h>
#include <string.h>
#include <sys/syscall.h>

#include "frames.h"

#define AREA		((char *)0x100000000000UL)
#define AREA_SIZE	(1UL << 30)
#define PAGE		4096UL

static bool is_wanted(unsigned long frame, char **frames)
{
	while (*frames && strtoul(*frames, NULL, 0) != frame)
		frames++;
	return *frames;
}

static void take(int node, size_t size, char **frames, int count)
{
	static bool kept[AREA_SIZE / PAGE];
	unsigned long mask = 1UL << node;
	size_t taken;

	if (mmap(AREA, AREA_SIZE, PROT_READ | PROT_WRITE,
		 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE, -1, 0) != AREA ||
	    madvise(AREA, AREA_SIZE, size > PAGE ? MADV_HUGEPAGE : MADV_NOHUGEPAGE) ||
	    syscall(SYS_mbind, AREA, AREA_SIZE, MPOL_BIND, &mask, 8 * sizeof(mask), 0))
		err(1, "cannot map");

	for (taken = 0; count; taken++) {
		*(volatile char *)(AREA + taken * size) = 1;
		kept[taken] = is_wanted(frame_of(AREA + taken * size), frames);
		count -= kept[taken];
	}
	for (size_t first = 0, end; first < taken; first = end + 1) {
		for (end = first; end < taken && !kept[end]; end++)
			;
		madvise(AREA + first * size, (end - first) * size, MADV_DONTNEED);
	}
}

int main(int argc, char **argv)
{
	int ready[2];
	pid_t child;
	char done;

	if (argc < 3 || pipe(ready))
		errx(1, "cannot start");

	child = fork();
	if (child) {
		close(ready[1]);
		return read(ready[0], &done, 1) != 1 || printf("%d\n", child) < 0;
	}
	take(atoi(argv[1]), strcmp(argv[2], "huge") ? PAGE : 512 * PAGE, argv + 3, argc - 3);
	close(STDOUT_FILENO);
	close(STDERR_FILENO);
	return write(ready[1], "", 1) != 1 || pause();
}
