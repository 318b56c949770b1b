// SPDX-License-Identifier: GPL-2.0
/* Runs single instructions that each need four data pages at once. */
#include <stdio.h>
#include <string.h>

#define PAGE	4096
#define PAGES	64

static char area[PAGES * PAGE] __attribute__((aligned(PAGE)));

int main(void)
{
	memcpy(area + PAGE - 4, "straddle", 8);
	for (int page = 1; page + 2 < PAGES; page += 2) {
		char *from = area + page * PAGE - 4, *to = from + 2 * PAGE;

		__asm__ volatile("movsq" : "+S"(from), "+D"(to) : : "memory");
	}
	printf("%.8s\n", area + (PAGES - 1) * PAGE - 4);
	return 0;
}
