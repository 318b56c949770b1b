// SPDX-License-Identifier: GPL-2.0
/*
 * hard_to_sample PATTERN STEPS [threads N | children N | remap EVERY | late STEPS | blind WALKS |
 *			      regions N]
 *
 * Reads memory in one of the sampling tests' patterns, and prints a checksum. With "late", it
 * then prints a line, and takes so many steps in main_phase(). With "blind", it then strides
 * through one set until so many more walks have been counted, and prints the steps that this took.
 * With "regions", it N times takes the steps with counting stopped, and a few more with it on.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <tlbtrap.h>
#include <tlbtrap_control.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../../emulator/sampling/patterns.h"

#define PAGE		4096UL
#define BASE		((char *)(1UL << 40))
#define REMAPPED_PAGES	64
#define REGION_STEPS	5000
#define BLIND_STEPS	100000
#define MOST_BLIND	(4000UL * BLIND_STEPS)

static pattern_fn *pattern;
static uint64_t steps, remap_every;

static void map(uint64_t first, uint64_t pages, int advice)
{
	char *start = BASE + first * PAGE;

	if (mmap(start, pages * PAGE, PROT_READ | PROT_WRITE,
		 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != start ||
	    madvise(start, pages * PAGE, advice))
		exit(1);
	for (uint64_t page = 0; page < pages; page += advice == MADV_HUGEPAGE ? 512 : 1)
		start[page * PAGE] = page;
}

static void *run(void *seed)
{
	uint64_t state = (uintptr_t)seed, sum = 0;

	for (uint64_t i = 0; i < steps; i++) {
		if (remap_every && i % remap_every == 0)
			map(SMALL_PAGES - REMAPPED_PAGES, REMAPPED_PAGES, MADV_NOHUGEPAGE);
		sum += BASE[pattern(&state, i, steps) * PAGE];
	}
	return (void *)sum;
}

static uint64_t own_counter(const char *key)
{
	static char stats[16384];
	uint64_t value = 0;
	FILE *file;

	snprintf(stats, sizeof(stats), "/proc/tlbtrap/%d/stats", getpid());
	file = fopen(stats, "r");
	if (!file)
		exit(1);
	stats[fread(stats, 1, sizeof(stats) - 1, file)] = '\0';
	fclose(file);
	tlbtrap_get_counter(stats, key, &value, NULL);
	return value;
}

static uint64_t stride_until(uint64_t walks)
{
	uint64_t done = 0;

	pattern = one_set;
	steps = BLIND_STEPS;
	for (; own_counter("tlb.walks") < walks; done += steps)
		if (!run(NULL) || done > MOST_BLIND)
			exit(1);
	return done;
}

__attribute__((__noipa__)) void *main_phase(void)
{
	return run(NULL);
}

int main(int argc, char **argv)
{
	const char *mode = argc == 5 ? argv[3] : "";
	uintptr_t count = argc == 5 ? atoll(argv[4]) : 0;
	pthread_t threads[8];
	void *sum = NULL;

	pattern = argc >= 3 ? pattern_named(argv[1]) : NULL;
	if (!pattern)
		return 2;
	steps = atoll(argv[2]);
	map(0, SMALL_PAGES, MADV_NOHUGEPAGE);
	if (pattern == mostly_huge)
		map(SMALL_PAGES, ALL_PAGES - SMALL_PAGES, MADV_HUGEPAGE);

	if (!strcmp(mode, "threads")) {
		for (uintptr_t i = 0; i < count; i++)
			pthread_create(&threads[i], NULL, run, (void *)i);
		for (uintptr_t i = 0; i < count; i++)
			pthread_join(threads[i], &sum);
	} else if (!strcmp(mode, "children")) {
		for (uintptr_t i = 0; i < count; i++) {
			if (!fork())
				_exit(!run((void *)i));
			wait(NULL);
		}
	} else if (!strcmp(mode, "regions")) {
		for (uintptr_t i = 0; i < 2 * count; i++) {
			steps = i % 2 ? REGION_STEPS : atoll(argv[2]);
			(i % 2 ? tlbtrap_start : tlbtrap_stop)();
			sum = run((void *)i);
		}
	} else {
		remap_every = strcmp(mode, "remap") ? 0 : count;
		sum = run((void *)1);
	}
	if (!strcmp(mode, "late")) {
		printf("loaded %lu steps\n", steps);
		/* A line reaches the tool a moment after it is printed. */
		while (isatty(STDOUT_FILENO) && !own_counter("engine.counting"))
			usleep(1000);
		steps = count;
		sum = main_phase();
	}
	if (!strcmp(mode, "blind"))
		printf("%lu\n", stride_until(own_counter("tlb.walks") + count));
	printf("%p\n", sum);
	return 0;
}
