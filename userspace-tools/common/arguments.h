/* SPDX-License-Identifier: GPL-2.0 */
/* Reading a command line. Bad input ends the program, after one line on stderr. */
#ifndef TLBTRAP_ARGUMENTS_H
#define TLBTRAP_ARGUMENTS_H

#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "status.h"

static inline uint64_t parse_number(const char *option, const char *text)
{
	static const char suffixes[] = "KMG";
	unsigned int shift = 0;
	const char *suffix;
	uint64_t value;
	char *end;

	errno = 0;
	value = strtoull(text, &end, 10);
	suffix = *end ? strchr(suffixes, toupper((unsigned char)*end)) : NULL;
	if (suffix) {
		shift = 10 * (suffix - suffixes + 1);
		end++;
	}
	if (!isdigit((unsigned char)*text) || *end || errno || value > UINT64_MAX >> shift)
		errx(STATUS_USAGE, "%s takes a number such as 4096 or 64M, not '%s'", option, text);
	return value << shift;
}

static inline uint64_t parse_between(const char *option, const char *text, uint64_t least,
				     uint64_t most)
{
	uint64_t value = parse_number(option, text);

	if (value < least || value > most)
		errx(STATUS_USAGE, "%s takes a number from %" PRIu64 " to %" PRIu64,
		     option, least, most);
	return value;
}

/* Returns 0 for @first and 1 for @second. */
static inline int parse_either(const char *option, const char *text, const char *first,
			       const char *second)
{
	if (strcmp(text, first) && strcmp(text, second))
		errx(STATUS_USAGE, "%s takes '%s' or '%s'", option, first, second);
	return !strcmp(text, second);
}

/* Like getopt_long(), but handles --help, bad options and stray arguments itself. */
static inline int next_option(int argc, char **argv, const struct option *known, const char *usage)
{
	int option = getopt_long(argc, argv, "h", known, NULL);

	if (option == 'h') {
		fputs(usage, stdout);
		exit(0);
	}
	if (option == '?')
		exit(STATUS_USAGE);
	if (option == -1 && optind < argc)
		errx(STATUS_USAGE, "unexpected argument '%s'", argv[optind]);
	return option;
}

#endif /* TLBTRAP_ARGUMENTS_H */
