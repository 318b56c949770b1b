// SPDX-License-Identifier: GPL-2.0
/*
 * The command is forked before the tool sets itself up, so it shares none of
 * the tool's memory and inherits none of its settings.
 */
#include "../signals.h"
#include "memory.h"

struct program {
	char **argv;
	const char *paging;
};

sigset_t block_signals(void)
{
	sigset_t signals = ending_signals();

	/* If SIGCHLD were ignored, the kernel would discard a child's status. */
	signal(SIGCHLD, SIG_DFL);
	sigaddset(&signals, SIGCHLD);
	sigaddset(&signals, SIGPWR);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	return signals;
}

sigset_t block_ending_signals(void)
{
	sigset_t signals = block_signals();

	sigdelset(&signals, SIGCHLD);
	return signals;
}

static int become(const void *context, struct tlbtrap_error *error)
{
	const struct program *program = context;

	if (program->paging && tlbtrap_set_paging(program->paging, error))
		return EXIT_FAILURE;
	return tlbtrap_exec(program->argv, error);
}

struct tlbtrap_launch command_prepare(char **argv, const char *paging)
{
	struct tlbtrap_launch command;
	struct tlbtrap_error error;
	int status = tlbtrap_check_program(*argv, &error);

	if (status)
		die_with(status, "%s", error.message);
	/* If the tool dies, end the command, which would run on in conditions nobody asked for. */
	if (tlbtrap_launch_prepare(&command, become, &(struct program){ argv, paging }, SIGTERM, &error))
		die("%s", error.message);
	return command;
}

int command_status(const struct tlbtrap_launch *command, int wait_status)
{
	struct tlbtrap_error error;
	int status = tlbtrap_launch_check(command, &error);

	if (status)
		die_with(status, "%s", error.message);
	return shell_status(wait_status);
}
