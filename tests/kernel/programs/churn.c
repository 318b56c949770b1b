// SPDX-License-Identifier: GPL-2.0
/*
 * churn ROUNDS
 *
 * Two threads put memory through the operations that rewrite page tables, and
 * check every byte that should have survived. Prints a checksum.
 */
#include <err.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define PAGE		4096UL
#define HUGE_PAGE	(2UL << 20)
#define SIZE		(3 * HUGE_PAGE)
#define COLLAPSE	25	/* MADV_COLLAPSE, which older headers lack */

static long rounds;

static void must(int ok, const char *what)
{
	if (!ok)
		err(1, "%s", what);
}

/* Aligned, with unused addresses around it. */
static char *reserve(void)
{
	char *area = mmap(NULL, 2 * SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	must(area != MAP_FAILED, "mmap");
	return area + -(uintptr_t)area % HUGE_PAGE;
}

static char *map(int flags, int fd)
{
	char *area = mmap(reserve(), SIZE, PROT_READ | PROT_WRITE, flags | MAP_FIXED, fd, 0);

	must(area != MAP_FAILED, "mmap");
	return area;
}

static void fill(char *area, uint64_t tag)
{
	for (size_t at = 0; at < SIZE; at += PAGE)
		*(uint64_t *)(area + at) = tag + at;
}

static uint64_t check(const char *area, uint64_t tag, const char *after)
{
	uint64_t sum = 0;

	for (size_t at = 0; at < SIZE; at += PAGE) {
		if (*(uint64_t *)(area + at) != tag + at)
			errx(1, "wrong data after %s", after);
		sum += *(uint64_t *)(area + at);
	}
	return sum;
}

static void fork_and_write(char *area, uint64_t tag)
{
	pid_t child = fork();
	int status;

	if (!child) {
		check(area, tag, "fork");
		fill(area, ~tag);
		check(area, ~tag, "a child's write");
		_exit(0);
	}
	must(waitpid(child, &status, 0) == child && !status, "child");
	check(area, tag, "a child's exit");
	fill(area, tag);
}

/* The kernel reads and writes user memory, for futex with page faults off. */
static void pass_through_kernel(char *area)
{
	int ends[2];

	must(!pipe(ends), "pipe");
	for (size_t at = 0; at < SIZE; at += 50 * PAGE) {
		must(write(ends[1], area + at, 8) == 8, "write");
		must(read(ends[0], area + at, 8) == 8, "read");
		must(syscall(SYS_futex, area, FUTEX_WAKE_OP_PRIVATE, 1, 1, area + at + PAGE,
			     FUTEX_OP(FUTEX_OP_OR, 0, FUTEX_OP_CMP_EQ, 0)) >= 0, "futex");
	}
	close(ends[0]);
	close(ends[1]);
}

static uint64_t churn_private(uint64_t tag, int advice)
{
	char *area = map(MAP_PRIVATE | MAP_ANONYMOUS, -1);
	uint64_t sum;

	must(!madvise(area, SIZE, advice), "madvise");
	fill(area, tag);
	pass_through_kernel(area);
	fork_and_write(area, tag);

	must(!mprotect(area, SIZE, PROT_NONE), "mprotect");
	must(!mprotect(area, SIZE, PROT_READ | PROT_WRITE), "mprotect");
	check(area, tag, "mprotect");

	/* Splits a huge page. Collapsing it again may fail, which is no error. */
	must(!mprotect(area + PAGE, PAGE, PROT_READ), "mprotect");
	must(!mprotect(area + PAGE, PAGE, PROT_READ | PROT_WRITE), "mprotect");
	madvise(area, SIZE, COLLAPSE);
	check(area, tag, "split and collapse");

	area = mremap(area, SIZE, SIZE, MREMAP_MAYMOVE | MREMAP_FIXED, reserve() + tag % 2 * PAGE);
	must(area != MAP_FAILED, "mremap");
	check(area, tag, "mremap");

	must(!madvise(area, HUGE_PAGE, MADV_PAGEOUT), "pageout");
	check(area, tag, "swap");

	must(!madvise(area, SIZE, MADV_DONTNEED), "dontneed");
	fill(area, ~tag);
	sum = check(area, ~tag, "dontneed");
	munmap(area, SIZE);
	return sum;
}

static uint64_t churn_file(uint64_t tag, unsigned int flags)
{
	int fd = memfd_create("churn", flags);
	char *shared, *private;
	uint64_t sum;

	must(fd >= 0 && !ftruncate(fd, SIZE), "memfd");
	shared = map(MAP_SHARED, fd);
	private = map(MAP_PRIVATE, fd);
	fill(shared, tag);
	check(private, tag, "a shared write");
	fill(private, ~tag);
	sum = check(shared, tag, "a private write");
	munmap(shared, SIZE);
	munmap(private, SIZE);
	close(fd);
	return sum;
}

static void *work(void *seed)
{
	uint64_t sum = 0;

	for (long round = 0; round < rounds; round++) {
		uint64_t tag = (uintptr_t)seed + round;

		sum += churn_private(tag, MADV_NOHUGEPAGE) + churn_private(tag, MADV_HUGEPAGE);
		sum += churn_file(tag, 0);
		if (seed)
			sum += churn_file(tag, MFD_HUGETLB);
	}
	return (void *)sum;
}

int main(int argc, char **argv)
{
	void *mine, *theirs;
	pthread_t other;

	rounds = argc > 1 ? atol(argv[1]) : 1;
	must(!pthread_create(&other, NULL, work, NULL), "pthread_create");
	mine = work((void *)1001);
	pthread_join(other, &theirs);
	printf("%lx %lx\n", (uintptr_t)mine, (uintptr_t)theirs);
	return 0;
}
