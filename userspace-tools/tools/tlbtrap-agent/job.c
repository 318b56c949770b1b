// SPDX-License-Identifier: GPL-2.0
/* Runs one command at a time, and relays its standard streams. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../../common/setting.h"
#include "../../common/status.h"
#include "agent.h"

/* More than a pty can hold; FIONREAD does not see all of its buffers. */
#define TERMINAL_BACKLOG_MAX	(128 * 1024)

/* On SIGPWR this program saves its counts. The host waits 30 s for the guest to stop. */
#define MEASURING_PROGRAM	"tlbtrap-measure"
/* This program may be the parent of MEASURING_PROGRAM, and passes signals on to it. */
#define HOG_PROGRAM		"tlbtrap-fragment"
#define SAVING_SECONDS		25
#define LOOKS_PER_SECOND	20

static struct {
	enum { JOB_IDLE, JOB_ALIVE, JOB_DRAINING } state;
	enum job_wiring wiring;
	pid_t pid;
	bool measuring;
	int status;
	struct stream {
		int fd;			/* the agent's end, or -1 */
		bool awaiting_ack;
		int backlog;		/* while draining: bytes still to relay, at most */
	} streams[JOB_STREAMS];
	size_t input_size;
	size_t input_written;
} job;

static char input[AGENT_DATA_MAX];
static char output[AGENT_DATA_MAX];

static void close_stream(struct stream *stream)
{
	if (stream->fd >= 0)
		close(stream->fd);
	stream->fd = -1;
}

static void open_pipes(int child_fds[JOB_STREAMS])
{
	for (int i = 0; i < JOB_STREAMS; i++) {
		int ends[2];

		if (i == STDERR_FILENO && job.wiring == JOB_MERGED_PIPES) {
			child_fds[i] = dup(child_fds[STDOUT_FILENO]);
			break;
		}
		if (pipe(ends))
			err(1, "cannot open a pipe");
		/* Without this mode, a user other than root could not open /dev/stdout. */
		fchmod(ends[0], 0666);
		job.streams[i].fd = ends[i == STDIN_FILENO];
		child_fds[i] = ends[i != STDIN_FILENO];
	}
}

static void open_terminal(const struct job_request *request, int child_fds[JOB_STREAMS])
{
	struct winsize size = { .ws_row = request->rows, .ws_col = request->columns };
	int master, slave;

	if (openpty(&master, &slave, NULL, NULL, &size))
		err(1, "cannot open a terminal");
	fchmod(slave, 0666);
	job.streams[STDIN_FILENO].fd = master;
	job.streams[STDOUT_FILENO].fd = dup(master);
	for (int i = 0; i < JOB_STREAMS; i++)
		child_fds[i] = dup(slave);
	close(slave);
}

static char **take_strings(struct frame *frame, size_t count)
{
	char **strings = calloc(count + 1, sizeof(*strings));

	if (!strings)
		err(1, "cannot hold a command line");
	for (size_t i = 0; i < count; i++)
		strings[i] = frame_take_string(frame);
	return strings;
}

static _Noreturn void refuse_command(int status, const char *subject, const char *reason)
{
	char line[PATH_MAX + 128];
	int size = snprintf(line, sizeof(line), "tlbtrap: %.*s: %s\n", PATH_MAX, subject, reason);

	_exit(write(STDERR_FILENO, line, size) < 0 ? EXIT_FAILURE : status);
}

/* Runs in the agent's own memory, so it must neither allocate nor use stdio's streams. */
static _Noreturn void exec_command(const char *cwd, char **argv, const int child_fds[JOB_STREAMS])
{
	sigset_t none;

	for (int i = 0; i < JOB_STREAMS; i++)
		dup2(child_fds[i], i);
	closefrom(JOB_STREAMS);
	setsid();
	if (job.wiring == JOB_TERMINAL)
		ioctl(STDIN_FILENO, TIOCSCTTY, 0);

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	set_oom_score(0);

	if (chdir(cwd))
		refuse_command(STATUS_CANNOT_EXECUTE, cwd, strerror(errno));
	execvp(argv[0], argv);
	if (errno == ENOENT)
		refuse_command(STATUS_NOT_FOUND, argv[0], "command not found");
	refuse_command(STATUS_CANNOT_EXECUTE, argv[0], strerror(errno));
}

/* Returns the child's PID, or a negative error number. */
static pid_t spawn(const struct job_request *request, struct frame *strings,
		   const int child_fds[JOB_STREAMS])
{
	const char *cwd = frame_take_string(strings);
	char **argv = take_strings(strings, request->argc);
	char **own_environment = environ;
	pid_t pid;

	environ = take_strings(strings, request->envc);	/* execvp() looks for PATH here */
	umask(request->umask);
	job.measuring = !strcmp(argv[0], MEASURING_PROGRAM) || !strcmp(argv[0], HOG_PROGRAM);

	/* fork() would write-protect the agent's pages, and so cause new page faults. */
	pid = vfork();
	if (pid == 0)
		exec_command(cwd, argv, child_fds);
	if (pid < 0)
		pid = -errno;

	free(environ);
	environ = own_environment;
	free(argv);
	return pid;
}

void job_start(struct frame *frame)
{
	const struct job_request *request = frame_take(frame, sizeof(*request));
	int child_fds[JOB_STREAMS];

	memset(&job, 0, sizeof(job));
	job.wiring = request->wiring;
	job.streams[STDERR_FILENO].fd = -1;
	if (job.wiring == JOB_TERMINAL)
		open_terminal(request, child_fds);
	else
		open_pipes(child_fds);

	job.pid = spawn(request, frame, child_fds);
	for (int i = 0; i < JOB_STREAMS; i++) {
		close(child_fds[i]);
		if (job.pid < 0)
			close_stream(&job.streams[i]);
		else if (job.streams[i].fd >= 0)
			fcntl(job.streams[i].fd, F_SETFL, O_NONBLOCK);
	}
	if (job.pid < 0)
		channel_send_failure("start", "a process", strerror(-job.pid));
	else
		job.state = JOB_ALIVE;
}

bool job_is_running(void)
{
	return job.state != JOB_IDLE;
}

void job_handle_frame(struct frame *frame)
{
	struct stream *stream;

	/* The host may have sent this frame before it learned of the job's end. */
	if (!job_is_running())
		return;
	if (frame->header.arg >= JOB_STREAMS || frame->header.size > sizeof(input))
		errx(1, "a frame of type %u is malformed", frame->header.type);
	stream = &job.streams[frame->header.arg];

	switch (frame->header.type) {
	case FRAME_DATA:
		memcpy(input, frame->payload, frame->header.size);
		job.input_size = frame->header.size;
		job.input_written = 0;
		break;
	case FRAME_ACK:
		stream->awaiting_ack = false;
		break;
	case FRAME_CLOSE:
		close_stream(stream);
		break;
	case FRAME_RESIZE:
		ioctl(stream->fd, TIOCSWINSZ, frame_take(frame, sizeof(struct winsize)));
		break;
	default:
		errx(1, "unknown frame type %u", frame->header.type);
	}
}

/*
 * Background children may hold the streams open, and even keep writing. So the
 * job ends with the output that is there now, not at the end of the file.
 */
void job_child_exited(int pid, int wait_status)
{
	if (job.state != JOB_ALIVE || pid != job.pid)
		return;
	job.state = JOB_DRAINING;
	job.status = shell_status(wait_status);
	close_stream(&job.streams[STDIN_FILENO]);
	for (int i = STDOUT_FILENO; i < JOB_STREAMS; i++) {
		struct stream *stream = &job.streams[i];

		if (job.wiring == JOB_TERMINAL)
			stream->backlog = TERMINAL_BACKLOG_MAX;
		else if (stream->fd >= 0)
			ioctl(stream->fd, FIONREAD, &stream->backlog);
	}
}

/* Lets a measurement, which may have run for hours, save its counts after the host has gone. */
void job_await_counts(void)
{
	if (job.state != JOB_ALIVE || !job.measuring)
		return;
	kill(job.pid, SIGPWR);
	for (int look = 0; look < SAVING_SECONDS * LOOKS_PER_SECOND; look++) {
		if (waitpid(job.pid, NULL, WNOHANG))
			return;
		usleep(1000 * 1000 / LOOKS_PER_SECOND);
	}
}

void job_fill_pollfds(struct pollfd *fds)
{
	for (int i = 0; i < JOB_STREAMS; i++) {
		bool wanted = i == STDIN_FILENO ? job.input_size : !job.streams[i].awaiting_ack;

		fds[i].fd = job_is_running() && wanted ? job.streams[i].fd : -1;
		fds[i].events = i == STDIN_FILENO ? POLLOUT : POLLIN;
	}
}

/* Once the command has closed its input no ACK follows, so the host reads no more. */
static void relay_input(void)
{
	struct stream *stream = &job.streams[STDIN_FILENO];
	ssize_t written;

	if (stream->fd < 0 || !job.input_size)
		return;
	written = write(stream->fd, input + job.input_written, job.input_size - job.input_written);
	if (written < 0) {
		if (errno != EAGAIN)
			close_stream(stream);
		return;
	}
	job.input_written += written;
	if (job.input_written == job.input_size) {
		job.input_size = 0;
		channel_send(FRAME_ACK, STDIN_FILENO, NULL, 0);
	}
}

static void relay_output(int index)
{
	struct stream *stream = &job.streams[index];
	bool draining = job.state == JOB_DRAINING;
	ssize_t size;

	if (draining && stream->backlog <= 0)
		close_stream(stream);
	if (stream->fd < 0 || stream->awaiting_ack)
		return;
	size = read(stream->fd, output, sizeof(output));
	if (size > 0) {
		channel_send(FRAME_DATA, index, output, size);
		stream->awaiting_ack = true;
		if (draining)
			stream->backlog -= size;
	} else if (size == 0 || errno != EAGAIN || draining) {
		close_stream(stream);
	}
}

/* Moves whatever can move without waiting, and reports the job's end. */
void job_relay(void)
{
	if (!job_is_running())
		return;
	relay_input();
	relay_output(STDOUT_FILENO);
	relay_output(STDERR_FILENO);
	if (job.state == JOB_DRAINING && job.streams[STDOUT_FILENO].fd < 0 &&
	    job.streams[STDERR_FILENO].fd < 0) {
		job.state = JOB_IDLE;
		shortage_check();
		channel_send(FRAME_DONE, job.status, NULL, 0);
	}
}
