// SPDX-License-Identifier: GPL-2.0
/* change_node PID: moves each page whose address is on stdin to the other of two NUMA nodes. */
#include <err.h>
#include <linux/mempolicy.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MAX_PAGES	65536

int main(int argc, char **argv)
{
	static int nodes[MAX_PAGES], outcomes[MAX_PAGES];
	static void *pages[MAX_PAGES];
	size_t count = fread(pages, sizeof(*pages), MAX_PAGES, stdin);
	pid_t pid = argc == 2 ? atoi(argv[1]) : 0;

	if (syscall(SYS_move_pages, pid, count, pages, NULL, nodes, 0))
		err(1, "cannot find the pages");
	for (size_t i = 0; i < count; i++)
		nodes[i] = !nodes[i];
	if (syscall(SYS_move_pages, pid, count, pages, nodes, outcomes, MPOL_MF_MOVE))
		err(1, "cannot move the pages");
	return 0;
}
