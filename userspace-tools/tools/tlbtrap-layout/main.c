// SPDX-License-Identifier: GPL-2.0
/*
 * Runs a command untrapped, at the addresses that it would have if trapped, and saves its VMAs as
 * it exits. The command is stopped only then, so as to add no context switch to its run.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/personality.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../../common/status.h"
#include "internal.h"
#include "launch.h"

#define PERSONALITY_QUERY	0xffffffff

static void become(const char *paging, char **command)
{
	struct tlbtrap_error error;
	int status;

	if (tlbtrap_set_paging(paging, &error))
		errx(EXIT_FAILURE, "%s", error.message);
	if (personality(personality(PERSONALITY_QUERY) | ADDR_NO_RANDOMIZE) < 0 ||
	    ptrace(PTRACE_TRACEME, 0, NULL, NULL) || raise(SIGSTOP))
		err(EXIT_FAILURE, "cannot prepare the command");
	status = tlbtrap_exec(command, &error);
	errx(status, "%s", error.message);
}

static void save_maps(pid_t pid, const char *path)
{
	FILE *maps, *output = fopen(path, "we");
	char name[32];

	snprintf(name, sizeof(name), "/proc/%d/maps", pid);
	maps = fopen(name, "re");
	if (!maps || !output)
		err(EXIT_FAILURE, "cannot copy %s to %s", name, path);
	for (int byte; (byte = getc(maps)) != EOF;)
		putc(byte, output);
	if (ferror(maps) | fclose(maps) | fclose(output))
		err(EXIT_FAILURE, "cannot copy %s to %s", name, path);
}

int main(int argc, char **argv)
{
	long options = PTRACE_O_TRACEEXIT | PTRACE_O_TRACEEXEC | PTRACE_O_EXITKILL;
	int status, signal = 0;
	pid_t pid;

	if (argc < 4)
		errx(STATUS_USAGE, "usage: tlbtrap-layout FILE POLICY CMD...");
	pid = fork();
	if (!pid)
		become(argv[2], argv + 3);
	if (pid < 0 || waitpid(pid, &status, 0) < 0)
		err(EXIT_FAILURE, "cannot start the command");
	tlbtrap_escape_oom_killer();
	ptrace(PTRACE_SETOPTIONS, pid, NULL, options);

	while (WIFSTOPPED(status)) {
		ptrace(PTRACE_CONT, pid, NULL, (long)signal);
		if (waitpid(pid, &status, 0) < 0)
			err(EXIT_FAILURE, "cannot wait for the command");
		if (status >> 16 == PTRACE_EVENT_EXIT)
			save_maps(pid, argv[1]);
		signal = status >> 16 ? 0 : WSTOPSIG(status);
	}
	return shell_status(status);
}
