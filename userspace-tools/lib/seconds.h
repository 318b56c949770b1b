/* SPDX-License-Identifier: GPL-2.0 */
/* Parses the options that take a time. A bad value ends the program. Not part of the API. */
#ifndef LIBTLBTRAP_SECONDS_H
#define LIBTLBTRAP_SECONDS_H

#include <err.h>
#include <stdint.h>
#include <stdlib.h>

#include "../common/status.h"

#define NS_PER_S	1000000000L
#define MIN_INTERVAL_S	0.001
#define MAX_SECONDS	2000000

/* Returns nanoseconds, or -1 if @text is out of range. A time above 0 never rounds down to 0. */
static inline int64_t nanoseconds_in(const char *text, double least)
{
	char *end;
	double seconds = strtod(text, &end);

	if (!*text || *end || !(seconds >= least && seconds <= MAX_SECONDS))
		return -1;
	return (int64_t)(seconds * NS_PER_S + 0.5) ?: seconds > 0;
}

static inline int64_t parse_seconds(const char *option, const char *text, double least)
{
	int64_t ns = nanoseconds_in(text, least);

	if (ns < 0)
		errx(STATUS_USAGE, "%s takes seconds, from %g to %d", option, least, MAX_SECONDS);
	return ns;
}

static inline int64_t parse_interval(const char *text)
{
	return parse_seconds("--interval", text, MIN_INTERVAL_S);
}

/* Refuses 0, because callers use 0 to mean no limit. */
static inline int64_t parse_duration(const char *text)
{
	int64_t ns = nanoseconds_in(text, 0);

	if (ns <= 0)
		errx(STATUS_USAGE, "--duration takes seconds, above 0 and up to %d", MAX_SECONDS);
	return ns;
}

#endif /* LIBTLBTRAP_SECONDS_H */
