// SPDX-License-Identifier: GPL-2.0
/*
 * lifetimes fixed|short|grown|moved
 *
 * Stops itself, pauses, and then sweeps a region SWEEPS times. Just before the
 * sweeps the region is left alone, replaced, resized or moved.
 */
#include <err.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define BASE	((char *)0x100000000000UL)
#define SIZE	(16UL << 20)
#define SWEEPS	4

static char *map(void)
{
	return mmap(BASE, SIZE, PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
}

int main(int argc, char **argv)
{
	char *area = map();

	if (argc != 2)
		errx(1, "one argument is needed");
	raise(SIGSTOP);
	sleep(1);

	if (!strcmp(argv[1], "short"))
		area = map();
	else if (!strcmp(argv[1], "grown"))
		area = mremap(area, SIZE, 2 * SIZE, 0);
	else if (!strcmp(argv[1], "moved"))
		area = mremap(area, SIZE, SIZE, MREMAP_MAYMOVE | MREMAP_FIXED, BASE + 4 * SIZE);
	if (area == MAP_FAILED)
		err(1, "%s", argv[1]);

	for (size_t at = 0; at < SWEEPS * SIZE; at += 4096)
		__atomic_store_n(area + at % SIZE, 1, __ATOMIC_RELAXED);
	return 0;
}
