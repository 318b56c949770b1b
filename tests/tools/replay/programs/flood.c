// SPDX-License-Identifier: GPL-2.0
/*
 * flood FILE: maps FILE many times, and forks over and over. Each child's trace
 * names every mapping, so a long path soon makes more bytes than the ring holds.
 */
#include <err.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAPPINGS	400
#define CHILDREN	100

int main(int argc, char **argv)
{
	int file = argc == 2 ? open(argv[1], O_RDONLY) : -1;
	volatile char *pages[MAPPINGS];

	for (int i = 0; i < MAPPINGS; i++) {
		pages[i] = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, file, 0);
		if (pages[i] == MAP_FAILED)
			err(1, "cannot map the file");
	}
	for (int i = 0; i < CHILDREN; i++) {
		pid_t child = fork();
		int status;

		if (!child)
			_exit(*pages[i] != *pages[0]);
		if (child < 0 || waitpid(child, &status, 0) != child || status)
			errx(1, "a child failed");
	}
	return 0;
}
