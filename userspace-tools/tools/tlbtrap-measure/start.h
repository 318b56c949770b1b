/* SPDX-License-Identifier: GPL-2.0 */
/* Fast-forward: an attachment sleeps until a time, a line of output or a function. */
#ifndef TLBTRAP_START_H
#define TLBTRAP_START_H

#include <poll.h>
#include <regex.h>
#include <stdbool.h>

#include "tlbtrap.h"

/* At most one of the three is set. */
struct start_request {
	int64_t after_ns;
	const char *pattern;
	const char *symbol;
};

#define START_STREAMS	2
#define LONGEST_LINE	4096

/* The command's standard output or error, on its way to the tool's. */
struct start_stream {
	int from;	/* -1 once it has ended, or if there is no pattern */
	int commands_end;
	size_t length;
	char line[LONGEST_LINE + 1];
};

struct start {
	const struct start_request *request;
	int attachment;
	pid_t pid;
	bool has_ended;	/* if so, @pid may belong to another process */
	int64_t due_ns;
	bool has_come;	/* the tool itself has started the counting */
	regex_t pattern;
	struct start_stream streams[START_STREAMS];
	/* What became of the functions that have the symbol's name. */
	unsigned int probed;
	bool met_indirect;
	int probe_errno;
};

static inline bool start_is_asked(const struct start_request *request)
{
	return request->after_ns || request->pattern || request->symbol;
}

/* These two return an exit status, and fill @error unless that is 0. */
int start_open(struct start *start, const struct start_request *request,
	       struct tlbtrap_error *error);
/* Fails if the final @totals show that the start never came. */
int start_check(const struct start *start, const char *totals, struct tlbtrap_error *error);

/* For the child that is to become the command. */
void start_redirect(const struct start *start);
void start_attached(struct start *start, int attachment, pid_t pid, int64_t now_ns);

/*
 * The first fills in the streams to poll, beside the attachment's POLLPRI. After the poll,
 * start_serve() handles the results.
 */
void start_prepare_poll(const struct start *start, struct pollfd events[START_STREAMS]);
void start_serve(struct start *start, const struct pollfd events[START_STREAMS], bool has_offer,
		 int64_t now_ns);
/* Passes on what output is left. */
void start_drain(struct start *start);

#endif /* TLBTRAP_START_H */
