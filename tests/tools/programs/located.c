// SPDX-License-Identifier: GPL-2.0
/* Prints the address of the second byte of each of two functions, and its memory map. */
#include <stdio.h>

int exported(int n)
{
	return 3 * n + 1;
}

static int private_one(int n)
{
	return 5 * n + 2;
}

int main(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	int c;

	printf("%p %p\n", (char *)exported + 1, (char *)private_one + 1);
	while ((c = getc(maps)) != EOF)
		putchar(c);
	return 0;
}
