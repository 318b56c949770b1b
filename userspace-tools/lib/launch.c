// SPDX-License-Identifier: GPL-2.0
/* Starting a program in two steps, and learning why it did not start. */
#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../common/setting.h"
#include "internal.h"
#include "launch.h"

/* Kept in memory shared with the child, because an exit status alone could be the program's own. */
struct launch_failure {
	int status;
	struct tlbtrap_error error;
};

/* The OOM score that this process had before it escaped the OOM killer. */
static bool has_escaped;
static int inherited_oom_score;

void tlbtrap_escape_oom_killer(void)
{
	if (!has_escaped)
		has_escaped = read_setting(OOM_SCORE, &inherited_oom_score) &&
			      set_oom_score(OOM_SCORE_EXEMPT);
}

static int restore_oom_score(struct tlbtrap_error *error)
{
	if (!has_escaped || set_oom_score(inherited_oom_score))
		return 0;
	tlbtrap_fail(error, errno, "cannot give the command its OOM score: %m");
	return EXIT_FAILURE;
}

static int wait_at_gate(int gate, int death_signal, struct tlbtrap_error *error)
{
	char go;

	/* If the parent has died already, no signal comes, but the read sees the gate closed. */
	if (death_signal)
		prctl(PR_SET_PDEATHSIG, death_signal);
	if (read(gate, &go, 1) == 1)
		return 0;
	tlbtrap_fail(error, ECANCELED, "the program was never told to start");
	return EXIT_FAILURE;
}

int tlbtrap_launch_prepare(struct tlbtrap_launch *launch, tlbtrap_become_fn *become,
			   const void *context, int death_signal, struct tlbtrap_error *error)
{
	struct launch_failure *failure = mmap(NULL, sizeof(*failure), PROT_READ | PROT_WRITE,
					      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int gate[2];
	pid_t pid;

	if (failure == MAP_FAILED || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate))
		return tlbtrap_fail(error, errno, "cannot prepare to start the command: %m");
	pid = fork();
	if (pid < 0)
		return tlbtrap_fail(error, errno, "cannot start the command: %m");
	if (!pid) {
		close(gate[1]);
		failure->status = restore_oom_score(&failure->error) ?:
				  wait_at_gate(gate[0], death_signal, &failure->error) ?:
				  become(context, &failure->error);
		_exit(failure->status);
	}
	close(gate[0]);
	tlbtrap_escape_oom_killer();
	*launch = (struct tlbtrap_launch){ pid, gate[1], failure };
	return 0;
}

void tlbtrap_launch_go(const struct tlbtrap_launch *launch)
{
	/* This fails only if a signal has killed the child, which its status will say. */
	send(launch->gate, "", 1, MSG_NOSIGNAL);
	close(launch->gate);
}

void tlbtrap_launch_cancel(const struct tlbtrap_launch *launch)
{
	close(launch->gate);
	waitpid(launch->pid, NULL, 0);
}

int tlbtrap_launch_check(const struct tlbtrap_launch *launch, struct tlbtrap_error *error)
{
	if (launch->failure->status)
		*error = launch->failure->error;
	return launch->failure->status;
}
