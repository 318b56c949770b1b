// SPDX-License-Identifier: GPL-2.0
/*
 * gups: seeded random read-modify-write updates over one large table, after
 * HPC Challenge's RandomAccess. Nearly every update misses the TLB.
 */
#include <err.h>
#include <getopt.h>
#include <inttypes.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "workload.h"

#define HUGE_PAGE_BYTES	(2UL << 20)

static const char usage[] =
	"usage: gups [OPTIONS]\n"
	"\n"
	"Update random words of a table, and print a checksum of the values read.\n"
	"\n"
	"  --size BYTES      the table's size, a multiple of 4K (default: 64M)\n"
	"  --updates N       (default: 1M); numbers may end in K, M or G, powers of 1024\n"
	"  --seed N          (default: 1)\n"
	"  --huge            ask for transparent huge pages with madvise()\n"
	"  --touch ORDER     first touch the pages 'ordered' (default) or 'scattered'\n"
	"  --pause           after the first touches, print \"ready PID\" and stop until SIGCONT\n";

struct settings {
	uint64_t size;
	uint64_t updates;
	uint64_t seed;
	bool huge;
	bool scattered;
	bool pause;
};

static uint64_t *map_table(const struct settings *settings)
{
	char *area = mmap(NULL, settings->size + HUGE_PAGE_BYTES, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	size_t head = -(uintptr_t)area % HUGE_PAGE_BYTES;

	if (area == MAP_FAILED)
		err(EXIT_FAILURE, "cannot map a table of %" PRIu64 " bytes", settings->size);

	/* Trimmed, so that the VMA which a paging policy places is just the table. */
	if (head)
		munmap(area, head);
	munmap(area + head + settings->size, HUGE_PAGE_BYTES - head);

	if (settings->huge && madvise(area + head, settings->size, MADV_HUGEPAGE))
		err(EXIT_FAILURE, "cannot ask for huge pages");
	return (uint64_t *)(area + head);
}

/*
 * One instruction reads and writes the table, so all of its misses have one PC.
 * It also yields the old value, so the checksum needs no pass of its own.
 */
static uint64_t update(uint64_t *table, uint64_t words, uint64_t updates, uint64_t seed)
{
	uint64_t checksum = seed;

	while (updates--) {
		uint64_t value = next_random(&seed);
		uint64_t index = scale_down(value, words);

		__asm__ volatile("xaddq %0, %1" : "+r"(value), "+m"(table[index]) : : "cc");
		checksum = (checksum ^ value) * 0x100000001b3 + index;
	}
	return checksum;
}

static void parse_arguments(int argc, char **argv, struct settings *settings)
{
	static const struct option known[] = {
		{ "size", required_argument, NULL, 's' },
		{ "updates", required_argument, NULL, 'u' },
		{ "seed", required_argument, NULL, 'r' },
		{ "huge", no_argument, NULL, 'H' },
		{ "touch", required_argument, NULL, 't' },
		{ "pause", no_argument, NULL, 'p' },
		{ "help", no_argument, NULL, 'h' },
		{}
	};
	int option;

	while ((option = getopt_long(argc, argv, "h", known, NULL)) != -1) {
		switch (option) {
		case 's':
			settings->size = parse_size("--size", optarg);
			break;
		case 'u':
			settings->updates = parse_number("--updates", optarg);
			break;
		case 'r':
			settings->seed = parse_number("--seed", optarg);
			break;
		case 'H':
			settings->huge = true;
			break;
		case 't':
			settings->scattered = !strcmp(optarg, "scattered");
			if (!settings->scattered && strcmp(optarg, "ordered"))
				errx(STATUS_USAGE, "--touch takes 'ordered' or 'scattered'");
			break;
		case 'p':
			settings->pause = true;
			break;
		case 'h':
			fputs(usage, stdout);
			exit(0);
		default:
			exit(STATUS_USAGE);
		}
	}
	if (optind < argc)
		errx(STATUS_USAGE, "unexpected argument '%s'", argv[optind]);
}

int main(int argc, char **argv)
{
	struct settings settings = { .size = 64 << 20, .updates = 1 << 20, .seed = 1 };
	uint64_t *table, checksum;

	parse_arguments(argc, argv, &settings);
	table = map_table(&settings);
	touch_pages(table, settings.size / PAGE_BYTES, settings.scattered, settings.seed);

	if (settings.pause) {
		printf("ready %d\n", getpid());
		fflush(stdout);
		raise(SIGSTOP);
	}

	checksum = update(table, settings.size / sizeof(*table), settings.updates, settings.seed);
	printf("checksum %016" PRIx64 "\n", checksum);
	if (fflush(stdout))
		err(EXIT_FAILURE, "cannot write the checksum");
	return 0;
}
