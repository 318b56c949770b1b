// SPDX-License-Identifier: GPL-2.0
/* Measuring a command until it ends, or a running process for a while. */
#include <err.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../../common/signals.h"
#include "../../common/status.h"
#include "faults.h"
#include "internal.h"
#include "launch.h"
#include "seconds.h"

struct command {
	const struct probes *probes;
	char **argv;
	const char *paging;
	sighandler_t inherited_sigchld;
	sigset_t inherited_mask;
};

/* Blocks the signals that would end the tool before its report, and returns them. */
static sigset_t block_endings(sigset_t *inherited)
{
	sigset_t endings = ending_signals();

	sigprocmask(SIG_BLOCK, &endings, inherited);
	return endings;
}

/* Sleeps until the process ends or @limit, unless NULL, passes. Returns 0, or a signal that came. */
static int wait_for_end(int pidfd, const sigset_t *endings, const struct timespec *limit)
{
	struct pollfd events[] = {
		{ .fd = signalfd(-1, endings, SFD_CLOEXEC), .events = POLLIN },
		{ .fd = pidfd, .events = POLLIN },
	};
	struct signalfd_siginfo signal = {};

	if (events[0].fd < 0 || ppoll(events, 2, limit, NULL) < 0 ||
	    (events[0].revents && read(events[0].fd, &signal, sizeof(signal)) < 0))
		err(EXIT_FAILURE, "cannot wait for the process");
	close(events[0].fd);
	return signal.ssi_signo;
}

int open_process(pid_t pid)
{
	int pidfd = syscall(SYS_pidfd_open, pid, 0);

	if (pidfd < 0)
		err(EXIT_FAILURE, "cannot watch process %d", pid);
	return pidfd;
}

static int become_command(const void *context, struct tlbtrap_error *error)
{
	const struct command *command = context;

	signal(SIGCHLD, command->inherited_sigchld);
	sigprocmask(SIG_SETMASK, &command->inherited_mask, NULL);
	if (command->paging && tlbtrap_set_paging(command->paging, error))
		return EXIT_FAILURE;
	/* Follow before the exec, because a policy may populate the new image during the exec. */
	probes_follow(command->probes, getpid());
	return tlbtrap_exec(command->argv, error);
}

int run_command(const struct probes *probes, char **argv, const char *paging)
{
	struct command command = { .probes = probes, .argv = argv, .paging = paging };
	sigset_t endings = block_endings(&command.inherited_mask);
	int pidfd, signo, status, wait_status;
	struct tlbtrap_launch child;
	struct tlbtrap_error error;

	/* If SIGCHLD were ignored, the kernel would discard the command's status. */
	command.inherited_sigchld = signal(SIGCHLD, SIG_DFL);
	if (tlbtrap_launch_prepare(&child, become_command, &command, 0, &error))
		errx(EXIT_FAILURE, "%s", error.message);
	pidfd = open_process(child.pid);
	tlbtrap_launch_go(&child);

	/* SIGINT and SIGQUIT are not passed on: the terminal sends them to the command too. */
	while ((signo = wait_for_end(pidfd, &endings, NULL))) {
		if (signo == SIGTERM || signo == SIGHUP)
			kill(child.pid, signo);
	}
	if (waitpid(child.pid, &wait_status, 0) < 0)
		err(EXIT_FAILURE, "cannot wait for the command");
	/* A command that never ran gets no report. */
	status = tlbtrap_launch_check(&child, &error);
	if (status)
		errx(status, "%s", error.message);
	return shell_status(wait_status);
}

void watch_process(const struct probes *probes, pid_t pid, int pidfd, int64_t duration_ns)
{
	struct timespec limit = { duration_ns / NS_PER_S, duration_ns % NS_PER_S };
	sigset_t endings = block_endings(NULL);

	probes_follow(probes, pid);
	fprintf(stderr, "Measuring process %d; Ctrl-C ends it early and keeps the counts\n", pid);
	wait_for_end(pidfd, &endings, duration_ns ? &limit : NULL);
}
