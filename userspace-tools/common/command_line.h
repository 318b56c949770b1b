/* SPDX-License-Identifier: GPL-2.0 */
/* How every tool uses argp: with -h, and with one line and status 2 for a bad option. */
#ifndef TLBTRAP_COMMAND_LINE_H
#define TLBTRAP_COMMAND_LINE_H

#include <argp.h>
#include <err.h>
#include <stdlib.h>

#include "status.h"

/* A tool's keys start here, because argp treats a key that is a character as a short option. */
#define FIRST_KEY	256

/* @value names the option's argument, or is NULL if there is none. */
#define OPTION(long_name, its_key, value, help) \
	{ .name = (long_name), .key = (its_key), .arg = (value), .doc = (help) }

static inline error_t take_common_option(int key, char *value, struct argp_state *state)
{
	(void)value;
	if (key == 'h')
		argp_state_help(state, stdout, ARGP_HELP_STD_HELP);
	if (key != ARGP_KEY_INIT)
		return ARGP_ERR_UNKNOWN;
	/* getopt names a bad option itself. This keeps argp from adding a second line. */
	state->err_stream = NULL;
	state->child_inputs[0] = state->input;
	return 0;
}

/*
 * Gives the options to @argp's parser, with @input as state->input, and returns the other
 * arguments. With ARGP_IN_ORDER in @flags the first such argument ends the options, so that
 * a command keeps its own options.
 */
static inline char **read_command_line(const struct argp *argp, int argc, char **argv,
				       unsigned int flags, void *input)
{
	static const struct argp_option help[] = {
		{ .name = "help", .key = 'h', .doc = "print this text", .group = -1 },
		{}
	};
	const struct argp_child children[] = { { .argp = argp }, {} };
	struct argp common = { .options = help, .parser = take_common_option, .children = children };
	int first_other;

	if (argp_parse(&common, argc, argv, flags | ARGP_NO_HELP, &first_other, input))
		exit(STATUS_USAGE);
	return argv + first_other;
}

#endif /* TLBTRAP_COMMAND_LINE_H */
