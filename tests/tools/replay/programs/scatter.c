// SPDX-License-Identifier: GPL-2.0
/* Seeded accesses to a hot and a cold set of pages, the same on every run. */
#include <stdint.h>
#include <stdio.h>

#define PAGE 4096
#define HOT_PAGES 80
#define ALL_PAGES 3000

static volatile unsigned char table[ALL_PAGES][PAGE];

int main(void)
{
	uint64_t state = 1;

	for (int i = 0; i < 40000; i++) {
		state = state * 6364136223846793005ULL + 1;
		table[(state >> 33) % (i % 2 ? HOT_PAGES : ALL_PAGES)][i % PAGE]++;
		if (i % 10000 == 0)
			fprintf(stderr, i ? "Still going\n" : "I am starting...");
	}
	return 0;
}
