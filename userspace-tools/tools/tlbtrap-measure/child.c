// SPDX-License-Identifier: GPL-2.0
/* Starting programs: the command to be trapped, and the shell lines beside a server. */
#include <stdlib.h>
#include <sys/personality.h>

#include "measure.h"

#define PERSONALITY_QUERY 0xffffffff

struct shell_line {
	const struct watch *watch;
	char *text;
};

static int prepare(struct child *child, const struct watch *watch, tlbtrap_become_fn *become,
		   const void *context, struct tlbtrap_error *error)
{
	/* A server never ends by itself, and if the tool is killed nobody else would stop it. */
	int death_signal = watch->request->driver ? SIGTERM : 0;

	*child = (struct child){};
	return tlbtrap_launch_prepare(&child->launch, become, context, death_signal, error);
}

static int become_command(const void *context, struct tlbtrap_error *error)
{
	const struct watch *watch = context;
	const struct request *request = watch->request;

	if (request->paging && tlbtrap_set_paging(request->paging, error))
		return EXIT_FAILURE;
	if (request->ordered_tables && tlbtrap_set_ordered_tables(true, error))
		return EXIT_FAILURE;
	if (request->no_aslr &&
	    personality(personality(PERSONALITY_QUERY) | ADDR_NO_RANDOMIZE) < 0)
		return failed(error, "turn address randomization off");

	start_redirect(&watch->start);
	watch_restore_signals(watch);
	return tlbtrap_exec(request->command, error);
}

int child_start_trapped(struct child *child, struct watch *watch, struct tlbtrap_error *error)
{
	if (prepare(child, watch, become_command, watch, error))
		return EXIT_FAILURE;
	if (watch_attach(watch, child->launch.pid, error)) {
		tlbtrap_launch_cancel(&child->launch);
		return EXIT_FAILURE;
	}
	tlbtrap_launch_go(&child->launch);
	return 0;
}

static int become_shell(const void *context, struct tlbtrap_error *error)
{
	const struct shell_line *line = context;
	char *const command[] = { "/bin/sh", "-c", "--", line->text, NULL };

	/* This fails only on a kernel that has no other policy. */
	tlbtrap_set_paging("default", NULL);
	watch_restore_signals(line->watch);
	return tlbtrap_exec(command, error);
}

int child_start_beside(struct child *child, char *line, const struct watch *watch,
		       struct tlbtrap_error *error)
{
	if (prepare(child, watch, become_shell, &(struct shell_line){ watch, line }, error))
		return EXIT_FAILURE;
	tlbtrap_launch_go(&child->launch);
	return 0;
}
