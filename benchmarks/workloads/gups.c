// SPDX-License-Identifier: GPL-2.0
/*
 * gups: seeded random read-modify-write updates over one large table, after
 * HPC Challenge's RandomAccess. Nearly every update misses the TLB.
 */
#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define PAGE_BYTES	4096UL
#define HUGE_PAGE_BYTES	(2UL << 20)
#define WORDS_PER_PAGE	(PAGE_BYTES / sizeof(uint64_t))
#define MAX_TABLE_BYTES	(1UL << 46)
#define STATUS_USAGE	2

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

/* SplitMix64: its whole state fits in a register. */
static inline uint64_t next_random(uint64_t *state)
{
	uint64_t x = *state += 0x9e3779b97f4a7c15;

	x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
	x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
	return x ^ (x >> 31);
}

/* A seeded bijection on numbers of @bits bits: each step can be undone. */
static uint64_t permute(uint64_t x, unsigned int bits, uint64_t seed)
{
	uint64_t mask = (1UL << bits) - 1;

	for (int round = 0; round < 4; round++) {
		x = (x * (next_random(&seed) | 1)) & mask;
		x = (x + next_random(&seed)) & mask;
		x ^= x >> (bits / 2 + 1);
	}
	return x;
}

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

static void touch_pages(uint64_t *table, const struct settings *settings)
{
	uint64_t pages = settings->size / PAGE_BYTES;
	unsigned int bits = 0;

	while (1UL << bits < pages)
		bits++;

	/* Permute up to the next power of two, and skip what lies past the table. */
	for (uint64_t i = 0; i < 1UL << bits; i++) {
		uint64_t page = settings->scattered ? permute(i, bits, settings->seed) : i;

		if (page < pages)
			table[page * WORDS_PER_PAGE] = page;
	}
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
		uint64_t index = ((__uint128_t)value * words) >> 64;

		__asm__ volatile("xaddq %0, %1" : "+r"(value), "+m"(table[index]) : : "cc");
		checksum = (checksum ^ value) * 0x100000001b3 + index;
	}
	return checksum;
}

static uint64_t parse_number(const char *option, const char *text)
{
	static const char suffixes[] = "KMG";
	unsigned int shift = 0;
	const char *suffix;
	uint64_t value;
	char *end;

	errno = 0;
	value = strtoull(text, &end, 10);
	suffix = *end ? strchr(suffixes, toupper((unsigned char)*end)) : NULL;
	if (suffix) {
		shift = 10 * (suffix - suffixes + 1);
		end++;
	}
	if (!isdigit((unsigned char)*text) || *end || errno || value > UINT64_MAX >> shift)
		errx(STATUS_USAGE, "%s takes a number such as 4096 or 64M, not '%s'", option, text);
	return value << shift;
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
			settings->size = parse_number("--size", optarg);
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
	if (!settings->size || settings->size % PAGE_BYTES || settings->size > MAX_TABLE_BYTES)
		errx(STATUS_USAGE, "--size must be a multiple of 4K, from 4K to 65536G");
}

int main(int argc, char **argv)
{
	struct settings settings = { .size = 64 << 20, .updates = 1 << 20, .seed = 1 };
	uint64_t *table, checksum;

	parse_arguments(argc, argv, &settings);
	table = map_table(&settings);
	touch_pages(table, &settings);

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
