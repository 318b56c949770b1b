// SPDX-License-Identifier: GPL-2.0
/* cycle CMD...: attaches to CMD and detaches, over and over until it exits. */
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tlbtrap.h"

int main(int argc, char **argv)
{
	struct tlbtrap_error error;
	int status, cycles = 0;
	pid_t pid;

	if (argc < 2)
		errx(1, "no command");
	pid = fork();
	if (!pid) {
		execvp(argv[1], argv + 1);
		err(1, "%s", argv[1]);
	}

	while (!waitpid(pid, &status, WNOHANG)) {
		int fd = tlbtrap_attach(pid, NULL, &error);

		if (fd == -ESRCH)
			continue;
		if (fd < 0)
			errx(1, "%s", error.message);
		usleep(cycles++ % 8 * 5000);
		close(fd);
	}
	fprintf(stderr, "cycles %d\n", cycles);
	return !!status;
}
