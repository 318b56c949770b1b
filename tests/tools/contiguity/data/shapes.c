// SPDX-License-Identifier: GPL-2.0
/* shapes NAME: address spaces whose figures are known. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PAGE		4096UL
#define MIB		(1UL << 20)
#define TIB		(1UL << 40)
#define ZERO_AREA	((char *)(2 * TIB))
#define AREA		((char *)(4 * TIB))

static void map(char *address, size_t bytes, int advice)
{
	if (mmap(address, bytes, PROT_READ | PROT_WRITE,
		 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0) != address ||
	    madvise(address, bytes, advice))
		exit(1);
}

/* Away from the page's start, where a hasty reader would stop. */
static void touch(char *address, size_t bytes, size_t step)
{
	for (size_t offset = 0; offset < bytes; offset += step)
		address[offset + PAGE - 1] = 1;
}

static void mixed(void)
{
	pid_t self = getpid();

	map(AREA, 16 * MIB, MADV_HUGEPAGE);
	touch(AREA, 16 * MIB, 2 * MIB);
	map(AREA + 16 * MIB, 12 * MIB, MADV_NOHUGEPAGE);
	touch(AREA + 16 * MIB, 4 * MIB, PAGE);
	touch(AREA + 20 * MIB, 8 * MIB, 3 * PAGE);

	map(ZERO_AREA, 4 * MIB, MADV_HUGEPAGE);
	map(ZERO_AREA + 4 * MIB, MIB, MADV_NOHUGEPAGE);
	for (size_t offset = 0; offset < 5 * MIB; offset += PAGE)
		*(volatile char *)(ZERO_AREA + offset);

	/* Both by one function, so that no page of code is faulted in between them. */
	syscall(SYS_kill, self, SIGSTOP);
	syscall(SYS_munmap, AREA, 28 * MIB);
}

/* One range that starts off every boundary, with huge pages between its 4 KiB ones. */
static void unaligned(void)
{
	pid_t self = getpid();

	map(AREA + 37 * PAGE, 19 * MIB, MADV_HUGEPAGE);
	touch(AREA + 37 * PAGE, 19 * MIB, PAGE);
	map(ZERO_AREA, PAGE, MADV_NOHUGEPAGE);
	*(volatile char *)ZERO_AREA;
	syscall(SYS_kill, self, SIGSTOP);
	syscall(SYS_munmap, AREA, 20 * MIB);
}

static void sparse(void)
{
	map(AREA, TIB, MADV_NOHUGEPAGE);
	touch(AREA, TIB, TIB / 256);
}

/* 8 MiB of huge pages of which a quarter is written, and 1 MiB that is lazily free. */
static void bloated(void)
{
	map(AREA, 8 * MIB, MADV_HUGEPAGE);
	touch(AREA, 8 * MIB, 4 * PAGE);
	map(ZERO_AREA, MIB, MADV_NOHUGEPAGE);
	touch(ZERO_AREA, MIB, PAGE);
	madvise(ZERO_AREA, MIB, MADV_FREE);
}

static void heap(void)
{
	touch(sbrk(4 * MIB), 4 * MIB, PAGE);
	sbrk(-4 * MIB);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*make)(void);
	} shapes[] = {
		{ "mixed", mixed }, { "sparse", sparse }, { "bloated", bloated }, { "heap", heap },
		{ "unaligned", unaligned },
	};

	for (size_t i = 0; argc == 2 && i < sizeof(shapes) / sizeof(*shapes); i++) {
		if (!strcmp(argv[1], shapes[i].name)) {
			shapes[i].make();
			return 0;
		}
	}
	return 2;
}
