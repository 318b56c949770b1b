// SPDX-License-Identifier: GPL-2.0
/*
 * layouts SCENARIO
 *
 * Builds up memory at BASE in one of the ways that placement must cope with,
 * checks that each new page reads as zero, and stops itself.
 */
#include <err.h>
#include <fcntl.h>
#include <linux/mempolicy.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define BASE	((char *)0x100000000000UL)
#define PAGE	4096UL
#define MIB	(1UL << 20)
#define SIZE	(256 * MIB)

static void map(char *at, size_t size, int advice)
{
	int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE;

	if (mmap(at, size, PROT_READ | PROT_WRITE, flags, -1, 0) == MAP_FAILED ||
	    madvise(at, size, advice))
		err(1, "mmap");
}

/* Part @part of @parts of a scattered order. 40503 must be coprime to the page count. */
static void touch(char *at, size_t size, size_t step, size_t part, size_t parts)
{
	size_t pages = size / step;

	for (size_t i = pages * part / parts; i < pages * (part + 1) / parts; i++) {
		uint64_t *word = (uint64_t *)(at + i * 40503 % pages * step);

		if (__atomic_exchange_n(word, ~0UL, __ATOMIC_RELAXED))
			errx(1, "a new page was not zero");
	}
}

/* As malloc() does with mmap(): each piece merges with the VMA above it. */
static void grow_down(void)
{
	for (char *at = BASE + SIZE - MIB; at >= BASE; at -= MIB) {
		map(at, MIB, MADV_NORMAL);
		touch(at, MIB, PAGE, 0, 1);
	}
}

/* As malloc() does with brk(). */
static void grow_up(void)
{
	for (char *at = BASE; at < BASE + SIZE; at += MIB) {
		map(at, MIB, MADV_NORMAL);
		touch(at, MIB, PAGE, 0, 1);
	}
}

/* Two VMAs fault in turns, so each sees the other's untouched frames as free. */
static void take_turns(void)
{
	map(BASE, SIZE, MADV_HUGEPAGE);
	map(BASE + 2 * SIZE, SIZE, MADV_HUGEPAGE);
	for (size_t part = 0; part < 128; part++) {
		touch(BASE, SIZE, 2 * MIB, part, 128);
		touch(BASE + 2 * SIZE, SIZE, 2 * MIB, part, 128);
	}
}

static void *touch_quarter(void *part)
{
	touch(BASE, SIZE, 2 * MIB, (size_t)part, 4);
	return NULL;
}

static void use_threads(void)
{
	pthread_t threads[4];

	map(BASE, SIZE, MADV_HUGEPAGE);
	for (size_t part = 0; part < 4; part++)
		if (pthread_create(&threads[part], NULL, touch_quarter, (void *)part))
			errx(1, "pthread_create");
	for (size_t part = 0; part < 4; part++)
		pthread_join(threads[part], NULL);
}

/* The VMA moves when half of it has been touched. */
static void move_half_way(void)
{
	map(BASE + 4 * SIZE, SIZE, MADV_HUGEPAGE);
	touch(BASE + 4 * SIZE, SIZE, 2 * MIB, 0, 2);
	if (mremap(BASE + 4 * SIZE, SIZE, SIZE, MREMAP_MAYMOVE | MREMAP_FIXED, BASE) != BASE)
		err(1, "mremap");
	touch(BASE, SIZE, 2 * MIB, 1, 2);
}

/*
 * Makes @size bytes in the middle of the VMA fail their targets: a pipe holds on to
 * their frames while the pages are thrown away.
 */
static void block_targets(size_t size)
{
	int ends[2];

	map(BASE, SIZE, MADV_HUGEPAGE);
	for (char *at = BASE + SIZE / 4; at < BASE + SIZE / 4 + size; at += 2 * MIB) {
		struct iovec page = { at, PAGE };

		*at = 1;
		if (pipe(ends) || vmsplice(ends[1], &page, 1, 0) != PAGE)
			err(1, "vmsplice");
	}
	if (madvise(BASE, SIZE, MADV_DONTNEED))
		err(1, "madvise");
}

static void meet_foreign_block(void)
{
	block_targets(4 * MIB);
	touch(BASE, SIZE, 2 * MIB, 0, 1);
}

static void run_into_wall(void)
{
	block_targets(SIZE / 2);
	for (char *at = BASE; at < BASE + SIZE; at += 2 * MIB)
		touch(at, 2 * MIB, 2 * MIB, 0, 1);
}

/* No run can hold the VMA or its remainder, which is placed while the first is all but free. */
static void outgrow_every_run(void)
{
	map(BASE, 4096 * MIB, MADV_HUGEPAGE);
	BASE[2 * MIB - 1] = 1;
	BASE[2200 * MIB - 1] = 1;
	touch(BASE, 2600 * MIB, 2 * MIB, 0, 1);
}

static void ask_for_node(int mode, int node)
{
	unsigned long mask = 1UL << node;

	if (syscall(SYS_mbind, BASE, SIZE, mode, &mask, 8 * sizeof(mask), 0))
		err(1, "mbind");
}

/* Each half is touched under a policy for another node, and must lie there. */
static void change_node(int mode)
{
	map(BASE, SIZE, MADV_HUGEPAGE);
	for (int half = 0; half < 2; half++) {
		char *start = BASE + half * SIZE / 2;
		int node;

		ask_for_node(mode, !half);
		touch(start, SIZE / 2, 2 * MIB, 0, 1);
		for (char *at = start; at < start + SIZE / 2; at += 2 * MIB)
			if (syscall(SYS_get_mempolicy, &node, NULL, 0, at,
				    MPOL_F_NODE | MPOL_F_ADDR) || node != !half)
				errx(1, "a page is on the wrong node");
	}
}

static void change_binding(void)
{
	change_node(MPOL_BIND);
}

static void change_preference(void)
{
	change_node(MPOL_PREFERRED);
}

static const struct {
	const char *name;
	void (*build)(void);
} scenarios[] = {
	{ "grow-down", grow_down },
	{ "grow-up", grow_up },
	{ "turns", take_turns },
	{ "threads", use_threads },
	{ "move", move_half_way },
	{ "foreign-block", meet_foreign_block },
	{ "wall", run_into_wall },
	{ "oversized", outgrow_every_run },
	{ "bind", change_binding },
	{ "prefer", change_preference },
	{}
};

int main(int argc, char **argv)
{
	for (int i = 0; argc == 2 && scenarios[i].name; i++) {
		if (!strcmp(argv[1], scenarios[i].name)) {
			scenarios[i].build();
			return raise(SIGSTOP);
		}
	}
	errx(1, "unknown scenario");
}
