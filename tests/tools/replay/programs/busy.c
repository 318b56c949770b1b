// SPDX-License-Identifier: GPL-2.0
/* Makes every kind of event: threads, children, an exec, mm changes, and control requests. */
#include <err.h>
#include <linux/mman.h>
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <tlbtrap_control.h>

#define PAGE	4096UL
#define PAGES	2048
#define SIZE	(PAGES * PAGE)

#ifndef TOUCHES
#define TOUCHES	4000
#endif

static volatile char *table;

static void *touch(void *seed)
{
	uint64_t state = (uintptr_t)seed;

	for (int i = 1; i <= TOUCHES; i++) {
		state = state * 6364136223846793005ULL + 1;
		table[(state >> 33) % SIZE]++;
		if (i % (TOUCHES / 8) == 0)
			sched_yield();
	}
	return NULL;
}

static void change_mappings(void)
{
	char *start = (char *)table;

	if (mprotect(start + 600 * PAGE, 10 * PAGE, PROT_READ | PROT_WRITE | PROT_EXEC) ||
	    madvise(start + 100 * PAGE, 50 * PAGE, MADV_DONTNEED) ||
	    mremap(start + 1100 * PAGE, 20 * PAGE, 20 * PAGE,
		   MREMAP_MAYMOVE | MREMAP_DONTUNMAP, NULL) == MAP_FAILED)
		err(1, "change");
}

static void run_child(const char *program)
{
	pid_t child = fork();
	int status;

	if (!child) {
		touch((void *)7);
		if (program)
			execlp(program, program, NULL);
		_exit(!!program);
	}
	touch((void *)8);
	if (waitpid(child, &status, 0) != child || status)
		errx(1, "the child failed");
}

static void map_table(void)
{
	table = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (table == MAP_FAILED || madvise((void *)table, SIZE / 2, MADV_HUGEPAGE))
		err(1, "mmap");
}

int main(void)
{
	pthread_t threads[3];

	map_table();
	if (tlbtrap_start())
		errx(1, "not trapped");
	run_child(NULL);
	tlbtrap_reset();
	/* No fault gets a huge page under --paging reserve. The tests check that there is one. */
	madvise((void *)table, SIZE / 2, MADV_COLLAPSE);
	touch((void *)1);
	tlbtrap_stop();
	run_child(NULL);
	tlbtrap_start();

	/* Copying on write has split the huge pages of the first. */
	map_table();
	for (uintptr_t i = 0; i < 3; i++)
		pthread_create(&threads[i], NULL, touch, (void *)(i + 2));
	change_mappings();
	for (int i = 0; i < 3; i++)
		pthread_join(threads[i], NULL);
	run_child("true");
	return munmap((void *)table, SIZE);
}
