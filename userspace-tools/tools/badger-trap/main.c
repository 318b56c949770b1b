// SPDX-License-Identifier: GPL-2.0
/*
 * badger-trap: mark processes for trapping and get out of the way, with the
 * command line of BadgerTrap's tool of that name. The kernel keeps the counts.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../../common/command_line.h"
#include "internal.h"
#include "options.h"

static const char purpose[] =
	"Trap the TLB misses of a new command, of running processes, or of the named\n"
	"programs whenever they start, until they exit. Each list of names replaces the\n"
	"last one. The counts are in /proc/tlbtrap/PID/stats, and a summary goes to the\n"
	"kernel log.";

static char **parse_arguments(int argc, char **argv, struct trap_arguments *arguments)
{
	struct argp argp = tlbtrap_trap_argp;

	argp.args_doc = "command CMD [ARG...]\npid PID...\nname [NAME...]";
	argp.doc = purpose;
	return read_command_line(&argp, argc, argv, ARGP_IN_ORDER, arguments);
}

static int complain(const struct tlbtrap_error *error, int status)
{
	fprintf(stderr, "badger-trap: %s\n", error->message);
	return status;
}

static int misused(const char *problem)
{
	fprintf(stderr, "badger-trap: %s (see badger-trap --help)\n", problem);
	return STATUS_USAGE;
}

static int attach_for_life(pid_t pid, const struct tlbtrap_options *options)
{
	struct tlbtrap_error error;
	int fd = tlbtrap_attach(pid, options, &error);

	if (fd < 0)
		return complain(&error, EXIT_FAILURE);
	close(fd);
	fprintf(stderr, "badger-trap: counts will be in /proc/tlbtrap/%d/stats\n", pid);
	return 0;
}

static int trap_command(char **argv, struct tlbtrap_options *options)
{
	struct tlbtrap_error error;
	int status;

	if (!*argv)
		return misused("'command' needs a program to run");

	/* A mistyped name should not leave an empty record in the kernel. */
	status = tlbtrap_check_program(*argv, &error);
	if (status)
		return complain(&error, status);

	if (tlbtrap_needs_ordered_tables(options)) {
		if (tlbtrap_set_ordered_tables(true, &error))
			return complain(&error, EXIT_FAILURE);
		fputs("badger-trap: the page tables will be kept in order, for ASAP\n", stderr);
	}

	options->flags |= TLBTRAP_ON_EXEC;
	if (attach_for_life(getpid(), options))
		return EXIT_FAILURE;
	return complain(&error, tlbtrap_exec(argv, &error));
}

/* Like kill(1), goes on to the other processes when one fails. */
static int trap_pids(char **pids, const struct tlbtrap_options *options)
{
	struct tlbtrap_error error;
	int status = 0;
	pid_t pid;

	if (!*pids)
		return misused("'pid' needs a process ID");

	for (; *pids; pids++) {
		if (tlbtrap_parse_pid(*pids, &pid, &error))
			status = complain(&error, EXIT_FAILURE);
		else if (attach_for_life(pid, options))
			status = EXIT_FAILURE;
	}
	return status;
}

static int trap_names(char **names, const struct tlbtrap_options *options)
{
	struct tlbtrap_error error;

	/* This word is a misplaced option, and must not replace the list as if it were a name. */
	for (char **name = names; *name; name++) {
		if (!strncmp(*name, "--", 2))
			return misused("options go before 'name'");
	}
	if (tlbtrap_attach_by_name((const char *const *)names, options, &error))
		return complain(&error, EXIT_FAILURE);
	fprintf(stderr, "badger-trap: %s\n",
		*names ? "each run's counts will be in /proc/tlbtrap/PID/stats" :
			 "no program is trapped by name now");
	return 0;
}

int main(int argc, char **argv)
{
	const char *models[argc + 1];
	struct tlbtrap_options options;
	struct trap_arguments arguments = { .options = &options, .models = models };
	char **words = parse_arguments(argc, argv, &arguments);
	const char *mode = *words ?: "";

	options.flags |= TLBTRAP_PERSIST;
	if (!strcmp(mode, "command"))
		return trap_command(words + 1, &options);
	if (tlbtrap_needs_ordered_tables(&options))
		fputs("badger-trap: ASAP needs ordered page tables, which only 'command' turns on\n",
		      stderr);
	if (!strcmp(mode, "pid"))
		return trap_pids(words + 1, &options);
	if (!strcmp(mode, "name"))
		return trap_names(words + 1, &options);
	return misused("expected 'command', 'pid' or 'name'");
}
