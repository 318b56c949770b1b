// SPDX-License-Identifier: GPL-2.0
/* Measuring a command until it ends, or a running process for a while. */
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "measure.h"

int measure_command(const struct request *request, struct tlbtrap_error *error)
{
	struct child command;
	struct watch watch;
	char ending[32];
	int wait_status, status;

	status = watch_open(&watch, request, error) ?: child_start_trapped(&command, &watch, error);
	if (status)
		return status;
	intervals_start(&watch.intervals, now_ns());

	/* SIGINT and SIGQUIT are not passed on: the terminal sends them to the command too. */
	do {
		int signo = watch_wait(&watch, NEVER);

		/* The machine is about to stop, and cannot wait for the command. */
		if (signo == SIGPWR)
			return watch_finish_interrupted(&watch, signo, error);
		if (signo == SIGTERM || signo == SIGHUP)
			kill(command.launch.pid, signo);
	} while (waitpid(command.launch.pid, &wait_status, WNOHANG) != command.launch.pid);

	if (WIFSIGNALED(wait_status))
		snprintf(ending, sizeof(ending), "signal %d\n", WTERMSIG(wait_status));
	else
		snprintf(ending, sizeof(ending), "exit_code %d\n", WEXITSTATUS(wait_status));
	return tlbtrap_launch_check(&command.launch, error) ?: watch_finish(&watch, ending, error);
}

int measure_process(const struct request *request, struct tlbtrap_error *error)
{
	struct watch watch;
	int64_t deadline_ns;

	if (watch_open(&watch, request, error))
		return EXIT_FAILURE;
	if (request->supervised && prctl(PR_SET_PDEATHSIG, SIGTERM))
		return failed(error, "watch for signals");
	if (watch_attach(&watch, request->pid, error))
		return EXIT_FAILURE;
	/* Start from the attach, because the process was counted while the tool set itself up. */
	intervals_start(&watch.intervals, watch.attached_ns);
	fprintf(stderr, "Trapping process %d; Ctrl-C ends it early and keeps the counts\n",
		request->pid);

	deadline_ns = request->duration_ns ? watch.attached_ns + request->duration_ns : NEVER;
	while (watch_wait(&watch, deadline_ns) == SIGCHLD && !watch.final)
		;
	return watch_finish(&watch, "", error);
}
