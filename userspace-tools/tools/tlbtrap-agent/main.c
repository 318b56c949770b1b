// SPDX-License-Identifier: GPL-2.0
/*
 * tlbtrap-agent: the host's agent in the test VM. It prepares the guest, runs commands, and
 * stops the VM when the host closes the port.
 *
 * While a command runs the agent uses only memory that it locked at its start,
 * because every frame that it took would change where the command's pages land.
 */
#include <err.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "agent.h"

enum { POLL_PORT, POLL_CHILDREN, POLL_STREAMS, POLL_COUNT = POLL_STREAMS + JOB_STREAMS };

static int watch_children(void)
{
	sigset_t signals;
	int fd;

	/*
	 * Block every signal: an orphan that signals its parent expects init, which ignores
	 * signals.
	 */
	sigfillset(&signals);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	fd = signalfd(-1, &signals, SFD_CLOEXEC);
	if (fd < 0)
		err(1, "cannot watch for children");
	return fd;
}

static void reap_children(int signals)
{
	struct signalfd_siginfo info;
	int status;
	pid_t pid;

	if (read(signals, &info, sizeof(info)) < 0)
		err(1, "cannot read a signal");
	while ((pid = waitpid(-1, &status, WNOHANG)) > 0)
		job_child_exited(pid, status);
}

static void serve_frame(void)
{
	struct frame frame;

	channel_receive(&frame);
	switch (frame.header.type) {
	case FRAME_MOUNT:
		setup_mount(&frame);
		break;
	case FRAME_INSTALL:
		setup_install(&frame);
		break;
	case FRAME_LOAD_MODULE:
		setup_load_module(&frame);
		break;
	case FRAME_READ:
		files_read(&frame);
		break;
	case FRAME_WRITE:
		files_write(&frame);
		break;
	case FRAME_JOB:
		job_start(&frame);
		break;
	default:
		job_handle_frame(&frame);
	}
	frame_release(&frame);
}

static void send_heartbeat_if_due(void)
{
	static time_t last;
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	if (now.tv_sec - last < AGENT_HEARTBEAT_SECONDS)
		return;
	last = now.tv_sec;
	channel_send(FRAME_HEARTBEAT, 0, NULL, 0);
	shortage_check();
}

int main(void)
{
	struct pollfd fds[POLL_COUNT] = {
		[POLL_PORT] = { .fd = channel_open(), .events = POLLIN },
		[POLL_CHILDREN] = { .fd = watch_children(), .events = POLLIN },
	};

	/* Outside the test VM, taking over would kill every process of a real machine. */
	if (fds[POLL_PORT].fd < 0)
		errx(1, "runs only inside the VM that `tlbtrap vm` starts, and only once");
	setup_folders();
	shortage_prepare();
	guest_take_over();
	channel_send(FRAME_DONE, 0, NULL, 0);

	for (;;) {
		int timeout_ms = job_is_running() ? AGENT_HEARTBEAT_SECONDS * 1000 : -1;

		job_fill_pollfds(&fds[POLL_STREAMS]);
		if (poll(fds, POLL_COUNT, timeout_ms) < 0) {
			if (errno != EINTR)
				err(1, "cannot wait for events");
			continue;
		}
		if (fds[POLL_PORT].revents)
			serve_frame();
		if (fds[POLL_CHILDREN].revents)
			reap_children(fds[POLL_CHILDREN].fd);
		job_relay();
		if (job_is_running())
			send_heartbeat_if_due();
	}
}
