// SPDX-License-Identifier: GPL-2.0
/*
 * miss-rate: a loop in which a chosen share of the reads miss the L1 TLB.
 *
 * A simulator pays for each instruction, so padding would flatter trapping. The
 * loop has three or four instructions to a read, about as real programs do, and
 * its hits stay on one page, which is a simulator's quickest case.
 */
#include <stdio.h>
#include <sys/prctl.h>

#include <linux/tlbtrap.h>

#include "workload.h"

/* Far beyond any TLB's reach, so that nearly every miss is a walk too. */
#define COLD_PAGES	16384
#define COLD_WORDS	(COLD_PAGES * WORDS_PER_PAGE)

static const char usage[] =
	"usage: miss-rate PERIOD MISSES\n"
	"\n"
	"Make PERIOD x MISSES reads, of which one in PERIOD (10, 100 or 1000) goes to a random\n"
	"page of 64 MiB and the rest to one other page. Print the nanoseconds that they took.\n"
	"If trapped, start counting just before the reads.\n";

static uint64_t read_pages(const volatile uint32_t *hot, const volatile uint64_t *cold,
			   uint64_t hits, uint64_t misses)
{
	uint64_t random = 1, sum = 0;

	while (misses--) {
		/* Knuth's generator, as next_random() would double the instructions. */
		random = random * 6364136223846793005 + 1442695040888963407;
		sum += cold[random / (UINT64_MAX / COLD_WORDS + 1)];
		for (const volatile uint32_t *word = hot; word != hot + hits; word += 3)
			sum += word[0] + word[1] + word[2];
	}
	return sum;
}

int main(int argc, char **argv)
{
	uint64_t period, misses, start, sum, *table;

	if (argc != 3) {
		fputs(usage, stderr);
		return STATUS_USAGE;
	}
	period = parse_number("PERIOD", argv[1]);
	misses = parse_number("MISSES", argv[2]);
	if (period != 10 && period != 100 && period != 1000)
		errx(STATUS_USAGE, "PERIOD must be 10, 100 or 1000");

	table = map_pages(1 + COLD_PAGES);
	touch_pages(table, 1 + COLD_PAGES, false, 0);

	/* Fails, harmlessly, if nothing is attached. */
	prctl(PR_TLBTRAP_CONTROL, TLBTRAP_START, 0, 0, 0);
	start = now_ns();
	sum = read_pages((uint32_t *)table, table + WORDS_PER_PAGE, period - 1, misses);
	printf("ns %" PRIu64 "\n", now_ns() - start);
	printf("checksum %" PRIu64 "\n", sum);
	if (fflush(stdout))
		err(EXIT_FAILURE, "cannot write the time");
	return 0;
}
