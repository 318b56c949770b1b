// SPDX-License-Identifier: GPL-2.0
/* tlbtrap-faults: counts and times a program's page faults. This is its command line. */
#include <stdlib.h>

#include "../../common/command_line.h"
#include "faults.h"
#include "internal.h"
#include "seconds.h"

enum { KEY_OUTPUT = FIRST_KEY, KEY_POPULATION_FUNCTION, KEY_PAGING, KEY_PID, KEY_DURATION };

static const struct argp_option known[] = {
	OPTION("output", KEY_OUTPUT, "FILE", "write the report there (default: stderr)"),
	OPTION("population-function", KEY_POPULATION_FUNCTION, "NAME",
	       "time each call of this kernel function as one population (default: eager paging's, if there is one)"),
	OPTION("paging", KEY_PAGING, "POLICY", "give CMD this paging policy"),
	OPTION("pid", KEY_PID, "PID", "watch this running process"),
	OPTION("duration", KEY_DURATION, "SECONDS", "stop watching PID after this time"),
	{}
};

struct request {
	const char *output;
	const char *population_function;

	char **command;
	const char *paging;

	pid_t pid;
	int64_t duration_ns;
};

static error_t take_option(int key, char *value, struct argp_state *state)
{
	struct request *request = state->input;
	struct tlbtrap_error error;

	switch (key) {
	case KEY_OUTPUT:
		request->output = value;
		break;
	case KEY_POPULATION_FUNCTION:
		request->population_function = value;
		break;
	case KEY_PAGING:
		request->paging = value;
		break;
	case KEY_PID:
		if (tlbtrap_parse_pid(value, &request->pid, &error))
			errx(STATUS_USAGE, "%s", error.message);
		break;
	case KEY_DURATION:
		request->duration_ns = parse_duration(value);
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static void parse_arguments(int argc, char **argv, struct request *request)
{
	static const struct argp argp = {
		.options = known,
		.parser = take_option,
		.args_doc = "-- CMD...\n--pid PID",
		.doc = "Count and time the page faults of a process, its threads and its children.",
	};

	request->command = read_command_line(&argp, argc, argv, ARGP_IN_ORDER, request);
	if (!request->pid == !request->command[0])
		errx(STATUS_USAGE, "give either a command or --pid");
	if (request->pid && request->paging)
		errx(STATUS_USAGE, "--paging applies to a command, not to --pid");
	if (!request->pid && request->duration_ns)
		errx(STATUS_USAGE, "--duration applies to --pid, not to a command");
}

int main(int argc, char **argv)
{
	struct request request = {};
	struct tlbtrap_error error;
	int status = 0, pidfd = -1;
	struct probes probes;
	struct totals totals;
	FILE *output;

	parse_arguments(argc, argv, &request);
	if (request.pid)
		pidfd = open_process(request.pid);
	else
		status = tlbtrap_check_program(request.command[0], &error);
	if (status)
		errx(status, "%s", error.message);
	output = request.output ? fopen(request.output, "we") : stderr;
	if (!output)
		err(EXIT_FAILURE, "cannot write %s", request.output);

	probes = probes_attach(request.population_function);
	if (request.pid)
		watch_process(&probes, request.pid, pidfd, request.duration_ns);
	else
		status = run_command(&probes, request.command, request.paging);
	probes_finish(&probes, &totals);

	print_report(&totals, output);
	if (ferror(output) || fflush(output))
		err(EXIT_FAILURE, "cannot write %s", request.output ?: "the report");
	return status;
}
