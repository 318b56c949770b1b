// SPDX-License-Identifier: GPL-2.0
/*
 * phase PAGING TLB SNAPSHOT CMD...
 *
 * Runs CMD until it stops itself. Then copies its pagemap to SNAPSHOT, attaches,
 * lets it finish, and prints the counters of that last phase after CMD's output.
 * SNAPSHOT has, for each VMA, its first page number, its length and its entries.
 * Either TLB or SNAPSHOT may be "-", to leave that step out.
 */
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tlbtrap.h"

static FILE *open_proc(pid_t pid, const char *name)
{
	char path[64];
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	file = fopen(path, "r");
	if (!file)
		err(1, "%s", path);
	return file;
}

static void snapshot(pid_t pid, const char *path)
{
	FILE *maps = open_proc(pid, "maps"), *pagemap = open_proc(pid, "pagemap");
	FILE *out = fopen(path, "w");
	unsigned long start, end;

	if (!out)
		err(1, "%s", path);
	while (fscanf(maps, "%lx-%lx%*[^\n]", &start, &end) == 2 && (long)start > 0) {
		uint64_t header[] = { start >> 12, (end - start) >> 12 };
		ssize_t bytes = header[1] * sizeof(uint64_t);
		uint64_t *entries = malloc(bytes);

		if (pread(fileno(pagemap), entries, bytes, header[0] * sizeof(uint64_t)) != bytes)
			err(1, "pagemap");
		fwrite(header, sizeof(header), 1, out);
		fwrite(entries, bytes, 1, out);
		free(entries);
	}
	if (fclose(out))
		err(1, "%s", path);
}

int main(int argc, char **argv)
{
	struct tlbtrap_options options = {};
	struct tlbtrap_error error;
	int status, fd = -1;
	char *stats;
	pid_t pid;

	if (argc < 5)
		errx(1, "too few arguments");

	/* The kernel writes rseq's area at each preemption, which would fill the TLB. */
	setenv("GLIBC_TUNABLES", "glibc.pthread.rseq=0", 1);
	pid = fork();
	if (!pid) {
		if (tlbtrap_set_paging(argv[1], &error))
			errx(1, "%s", error.message);
		execvp(argv[4], argv + 4);
		err(1, "%s", argv[4]);
	}
	if (waitpid(pid, &status, WUNTRACED) != pid || !WIFSTOPPED(status))
		errx(1, "%s did not stop", argv[4]);

	if (strcmp(argv[3], "-"))
		snapshot(pid, argv[3]);
	if (strcmp(argv[2], "-")) {
		options.tlb = argv[2];
		fd = tlbtrap_attach(pid, &options, &error);
		if (fd < 0)
			errx(1, "%s", error.message);
	}

	kill(pid, SIGCONT);
	if (waitpid(pid, &status, 0) != pid || status)
		errx(1, "%s ended with wait status %#x", argv[4], status);
	if (fd < 0)
		return 0;
	if (tlbtrap_read_stats(fd, &stats, &error))
		errx(1, "%s", error.message);
	fputs(stats, stdout);
	return 0;
}
