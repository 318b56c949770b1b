// SPDX-License-Identifier: GPL-2.0
/* Watches for the start of the counting. The module itself sees a function being reached. */
#include <errno.h>
#include <fcntl.h>
#include <pty.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "elf_symbols.h"
#include "measure.h"

/* Gives the command a terminal, because the C library buffers output to a pipe beyond a line. */
static int open_terminal(struct start_stream *stream)
{
	struct winsize size;
	struct termios raw;

	if (openpty(&stream->from, &stream->commands_end, NULL, NULL,
		    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) ? NULL : &size) ||
	    tcgetattr(stream->commands_end, &raw))
		return -1;
	cfmakeraw(&raw);
	return tcsetattr(stream->commands_end, TCSANOW, &raw) ||
	       fcntl(stream->from, F_SETFD, FD_CLOEXEC) ||
	       fcntl(stream->commands_end, F_SETFD, FD_CLOEXEC);
}

static int open_pipe(struct start_stream *stream)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC))
		return -1;
	stream->from = ends[0];
	stream->commands_end = ends[1];
	return 0;
}

int start_open(struct start *start, const struct start_request *request, struct tlbtrap_error *error)
{
	char reason[128];
	int ret;

	start->request = request;
	start->due_ns = NEVER;
	for (int i = 0; i < START_STREAMS; i++)
		start->streams[i].from = start->streams[i].commands_end = -1;
	if (!request->pattern)
		return 0;

	ret = regcomp(&start->pattern, request->pattern, REG_EXTENDED | REG_NOSUB);
	if (ret) {
		regerror(ret, &start->pattern, reason, sizeof(reason));
		tlbtrap_fail(error, EINVAL, "--start-on-output takes an extended regular expression: %s",
			     reason);
		return STATUS_USAGE;
	}
	if (open_terminal(&start->streams[0]) || open_pipe(&start->streams[1]))
		return failed(error, "watch the command's output");
	return 0;
}

void start_redirect(const struct start *start)
{
	for (int i = 0; start->request->pattern && i < START_STREAMS; i++)
		dup2(start->streams[i].commands_end, STDOUT_FILENO + i);
}

void start_attached(struct start *start, int attachment, pid_t pid, int64_t now_ns)
{
	start->pid = pid;
	start->attachment = attachment;
	if (start->request->after_ns)
		start->due_ns = now_ns + start->request->after_ns;
	for (int i = 0; start->request->pattern && i < START_STREAMS; i++)
		close(start->streams[i].commands_end);
}

/* tlbtrap_control() fails only if the program has ended, and start_check() then says so. */
static void start_now(struct start *start)
{
	tlbtrap_control(start->attachment, TLBTRAP_START, NULL);
	start->has_come = true;
	start->due_ns = NEVER;
}

static void match(struct start *start, struct start_stream *stream, bool is_whole)
{
	stream->line[stream->length] = '\0';
	if (!start->has_come && (stream->length || is_whole) &&
	    !regexec(&start->pattern, stream->line, 0, NULL, is_whole ? 0 : REG_NOTEOL))
		start_now(start);
}

/* An unfinished line is matched too, as it may be a prompt. A line that is too long is split. */
static void scan(struct start *start, struct start_stream *stream, const char *bytes, size_t count)
{
	for (size_t i = 0; i < count && !start->has_come; i++) {
		bool ends = bytes[i] == '\n' || bytes[i] == '\r';

		if (ends || stream->length == LONGEST_LINE) {
			match(start, stream, ends);
			stream->length = 0;
		}
		if (!ends)
			stream->line[stream->length++] = bytes[i] ?: ' ';
	}
	match(start, stream, false);
}

static bool write_all(int fd, const char *bytes, size_t count)
{
	while (count) {
		struct pollfd room = { .fd = fd, .events = POLLOUT };
		ssize_t written = write(fd, bytes, count);

		if (written < 0 && (errno != EAGAIN || poll(&room, 1, -1) < 0))
			return false;
		bytes += written > 0 ? written : 0;
		count -= written > 0 ? written : 0;
	}
	return true;
}

/*
 * If nobody reads the tool's stream any more, closes the command's stream to let the
 * command know.
 */
static void pass_on(struct start *start, int index)
{
	struct start_stream *stream = &start->streams[index];
	static char bytes[65536];
	ssize_t got = read(stream->from, bytes, sizeof(bytes));

	if (got > 0)
		scan(start, stream, bytes, got);
	if (got > 0 && write_all(STDOUT_FILENO + index, bytes, got))
		return;
	/*
	 * A closed terminal fails writes but raises no SIGPIPE, and many programs ignore
	 * the failure.
	 */
	if (got > 0 && errno == EPIPE && index == 0 && !start->has_ended)
		kill(start->pid, SIGPIPE);
	close(stream->from);
	stream->from = -1;
}

static void add_probe(void *context, uint64_t file_offset, bool is_indirect)
{
	struct start *start = context;

	if (is_indirect)
		start->met_indirect = true;
	else if (ioctl(start->attachment, TLBTRAP_IOC_START_AT, (unsigned long)file_offset))
		start->probe_errno = errno;
	else
		start->probed++;
}

/* Each ioctl releases the program from the previous file, even if that file could not be opened. */
static void take_offers(struct start *start)
{
	for (int tries = 0; tries < 64; tries++) {
		int file = ioctl(start->attachment, TLBTRAP_IOC_NEXT_CODE);

		if (file < 0 && errno == EAGAIN)
			return;
		if (file < 0)
			continue;
		elf_find_functions(file, start->request->symbol, add_probe, start);
		close(file);
	}
}

void start_prepare_poll(const struct start *start, struct pollfd events[START_STREAMS])
{
	for (int i = 0; i < START_STREAMS; i++)
		events[i] = (struct pollfd){ .fd = start->streams[i].from, .events = POLLIN };
}

void start_serve(struct start *start, const struct pollfd events[START_STREAMS], bool has_offer,
		 int64_t now_ns)
{
	if (now_ns >= start->due_ns)
		start_now(start);
	if (has_offer)
		take_offers(start);
	for (int i = 0; i < START_STREAMS; i++)
		if (events[i].revents)
			pass_on(start, i);
}

/* The rounds are limited, because a process that the command left behind may go on writing. */
void start_drain(struct start *start)
{
	struct pollfd events[START_STREAMS];

	start->has_ended = true;
	for (int round = 0; round < 256; round++) {
		start_prepare_poll(start, events);
		if (poll(events, START_STREAMS, 0) <= 0)
			return;
		start_serve(start, events, false, 0);
	}
}

static void explain_symbol(const struct start *start, struct tlbtrap_error *error)
{
	const char *symbol = start->request->symbol;

	if (start->probed)
		tlbtrap_fail(error, 0, "the start never came: the program did not reach %.200s", symbol);
	else if (start->probe_errno)
		tlbtrap_fail(error, 0, "the start never came: %.200s could not be probed: %s", symbol,
			     strerror(start->probe_errno));
	else if (start->met_indirect)
		tlbtrap_fail(error, 0,
			     "the start never came: %.200s is an indirect function, whose code the C library chooses; name another",
			     symbol);
	else
		tlbtrap_fail(error, 0,
			     "the start never came: neither the program nor a library that it loaded has a function %.200s; `nm` lists theirs",
			     symbol);
}

int start_check(const struct start *start, const char *totals, struct tlbtrap_error *error)
{
	const struct start_request *request = start->request;
	uint64_t asleep;

	if (!start_is_asked(request) || tlbtrap_get_counter(totals, "engine.asleep", &asleep, NULL))
		return 0;
	if (request->symbol)
		explain_symbol(start, error);
	else if (request->after_ns)
		tlbtrap_fail(error, 0, "the start never came: the run ended within its first %g s",
			     (double)request->after_ns / NS_PER_S);
	else if (start->has_come)
		tlbtrap_fail(error, 0,
			     "the start never came: the output matched only as the program ended; does it hold its output back?");
	else
		tlbtrap_fail(error, 0, "the start never came: no line of the output matched '%.200s'",
			     request->pattern);
	return EXIT_FAILURE;
}
