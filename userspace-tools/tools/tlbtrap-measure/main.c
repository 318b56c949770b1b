// SPDX-License-Identifier: GPL-2.0
/*
 * tlbtrap-measure: the part of `tlbtrap run` and `tlbtrap attach` that runs on
 * the measured machine. It is static C because Python takes seconds to start in
 * the VM, and would take frames from under the program. This is its command
 * line; the files beside it do the work.
 *
 * The output file has "key value" lines about the run (exit_code, signal or
 * interrupted for a command, error on failure), an empty line, and the final
 * counters. So the exit status here is this tool's own: 0 whenever there are counts.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "../../common/command_line.h"
#include "measure.h"
#include "options.h"

enum {
	KEY_OUTPUT = FIRST_KEY,
	KEY_DETAILS,
	KEY_RECORD,
	KEY_COPY_TO,
	KEY_INTERVAL,
	KEY_SUPERVISED,
	KEY_PAGING,
	KEY_ORDERED_TABLES,
	KEY_NO_ASLR,
	KEY_WARMUP,
	KEY_DRIVER,
	KEY_START_AT,
	KEY_START_ON_OUTPUT,
	KEY_START_AFTER,
	KEY_PROGRESS,
	KEY_PID,
	KEY_DURATION,
};

static const struct argp_option known[] = {
	OPTION("output", KEY_OUTPUT, "FILE", "write the final counters there"),
	OPTION("details", KEY_DETAILS, "FILE", "write each process's counts and the profile there"),
	OPTION("record", KEY_RECORD, "TRACE", "write a trace, for tlbtrap-replay"),
	OPTION("copy-to", KEY_COPY_TO, "FOLDER", "also leave the counts and the details there"),
	OPTION("interval", KEY_INTERVAL, "SECONDS",
	       "add the totals so far to the details, this often"),
	OPTION("supervised", KEY_SUPERVISED, NULL,
	       "report errors in FILE alone, and detach from PID or stop the server if the parent dies"),
	OPTION("paging", KEY_PAGING, "POLICY", "give CMD this paging policy"),
	OPTION("ordered-tables", KEY_ORDERED_TABLES, NULL,
	       "keep CMD's page tables in order; ASAP implies it"),
	OPTION("no-aslr", KEY_NO_ASLR, NULL, "do not randomize CMD's addresses"),
	OPTION("driver", KEY_DRIVER, "LINE",
	       "CMD is a server: count only while this shell command line runs beside it, and then stop the server"),
	OPTION("warmup", KEY_WARMUP, "LINE", "run this line before the driver, uncounted"),
	OPTION("start-at", KEY_START_AT, "SYMBOL", "trap nothing until this function is reached"),
	OPTION("start-on-output", KEY_START_ON_OUTPUT, "REGEX",
	       "trap nothing until a line of CMD's output matches"),
	OPTION("start-after", KEY_START_AFTER, "SECONDS", "trap nothing until this time has passed"),
	OPTION("progress", KEY_PROGRESS, NULL,
	       "after 10 s, keep a line on stderr that shows the walks"),
	OPTION("pid", KEY_PID, "PID", "trap this running process"),
	OPTION("duration", KEY_DURATION, "SECONDS", "detach from PID after this time"),
	{}
};

struct paths {
	const char *output;
	const char *details;
	const char *trace;
	const char *copies;
};

struct arguments {
	struct request request;
	struct paths paths;
	struct trap_arguments trap;
};

static void misused(const char *problem)
{
	errx(STATUS_USAGE, "%s", problem);
}

static void check_request(const struct request *request, const struct paths *paths)
{
	const struct start_request *start = &request->start;

	if (!paths->output)
		misused("--output is required");
	if (!request->pid == !request->command[0])
		misused("give either a command or --pid");
	if (request->pid && (request->paging || request->no_aslr))
		misused("--paging and --no-aslr apply to a command, not to --pid");
	if (request->pid && request->ordered_tables)
		misused("--ordered-tables applies to a command, not to --pid");
	if (request->pid && (request->warmup || request->driver))
		misused("--warmup and --driver apply to a command, not to --pid");
	if (!request->pid && request->duration_ns)
		misused("--duration applies to --pid, not to a command");
	if (request->warmup && !request->driver)
		misused("--warmup needs --driver, which says when to count");
	if (!!start->after_ns + !!start->pattern + !!start->symbol + !!request->driver > 1)
		misused("give at most one of --start-at, --start-on-output, --start-after and --driver");
	if (request->pid && start->pattern)
		misused("--start-on-output applies to a command, not to --pid");
	if (start->symbol && (!*start->symbol || strlen(start->symbol) > LONGEST_LINE))
		misused("--start-at takes a function's name, of up to 4096 characters");
	if (request->trap.stop_after && request->driver)
		misused("--stop-after does not go with --driver, which says when to count");
	if (request->interval_ns && !paths->details)
		misused("--interval needs --details, where the intervals go");
	if (paths->copies && !paths->details)
		misused("--copy-to needs --details");
}

static error_t take_option(int key, char *value, struct argp_state *state)
{
	struct arguments *arguments = state->input;
	struct request *request = &arguments->request;
	struct paths *paths = &arguments->paths;
	struct tlbtrap_error error;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &arguments->trap;
		break;
	case KEY_OUTPUT:
		paths->output = value;
		break;
	case KEY_DETAILS:
		paths->details = value;
		break;
	case KEY_RECORD:
		paths->trace = value;
		request->trap.flags |= TLBTRAP_RECORD;
		break;
	case KEY_COPY_TO:
		paths->copies = value;
		break;
	case KEY_INTERVAL:
		request->interval_ns = parse_interval(value);
		break;
	case KEY_SUPERVISED:
		request->supervised = true;
		break;
	case KEY_PAGING:
		request->paging = value;
		break;
	case KEY_ORDERED_TABLES:
		request->ordered_tables = true;
		break;
	case KEY_NO_ASLR:
		request->no_aslr = true;
		break;
	case KEY_WARMUP:
		request->warmup = value;
		break;
	case KEY_DRIVER:
		request->driver = value;
		break;
	case KEY_START_AT:
		request->start.symbol = value;
		request->trap.flags |= TLBTRAP_OFFER_CODE;
		break;
	case KEY_START_ON_OUTPUT:
		request->start.pattern = value;
		break;
	case KEY_START_AFTER:
		request->start.after_ns = parse_seconds("--start-after", value, MIN_INTERVAL_S);
		break;
	case KEY_PROGRESS:
		request->shows_progress = true;
		break;
	case KEY_PID:
		if (tlbtrap_parse_pid(value, &request->pid, &error))
			misused(error.message);
		break;
	case KEY_DURATION:
		request->duration_ns = parse_duration(value);
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static void parse_arguments(int argc, char **argv, struct arguments *arguments)
{
	static const struct argp_child children[] = { { .argp = &tlbtrap_trap_argp }, {} };
	static const struct argp argp = {
		.options = known,
		.parser = take_option,
		.args_doc = "--output FILE -- CMD...\n--output FILE --pid PID",
		.doc = "Trap a process's TLB misses, and write the final counters to FILE.",
		.children = children,
	};
	struct request *request = &arguments->request;

	request->command = read_command_line(&argp, argc, argv, ARGP_IN_ORDER, arguments);
	if (request->driver || start_is_asked(&request->start))
		request->trap.flags |= TLBTRAP_ASLEEP;
	if (request->command[0]) {
		request->trap.flags |= TLBTRAP_ON_EXEC;
		request->ordered_tables |= tlbtrap_needs_ordered_tables(&request->trap);
	}
	check_request(request, &arguments->paths);
}

static int cannot_write(const char *path, struct tlbtrap_error *error)
{
	tlbtrap_fail(error, errno, "cannot write %s: %m", path);
	return EXIT_FAILURE;
}

/* @path may be NULL, for a file that is not wanted. */
static int create(const char *path, FILE **file, struct tlbtrap_error *error)
{
	*file = path ? fopen(path, "we") : NULL;
	return path && !*file ? cannot_write(path, error) : 0;
}

static int measure(struct request *request, const struct paths *paths, struct tlbtrap_error *error)
{
	if (create(paths->details, &request->details, error) ||
	    create(paths->trace, &request->trace, error))
		return EXIT_FAILURE;
	if (request->pid)
		return measure_process(request, error);
	return request->driver ? measure_server(request, error) : measure_command(request, error);
}

static int complain(const struct tlbtrap_error *error)
{
	fprintf(stderr, "tlbtrap-measure: %s\n", error->message);
	return EXIT_FAILURE;
}

int main(int argc, char **argv)
{
	const char *models[argc + 1];
	struct arguments arguments = { .trap = { &arguments.request.trap, models, {} } };
	struct request *request = &arguments.request;
	struct paths *paths = &arguments.paths;
	struct tlbtrap_error error;
	int status;

	parse_arguments(argc, argv, &arguments);
	if (create(paths->output, &request->output, &error))
		return complain(&error);

	status = measure(request, paths, &error);
	if (status) {
		fprintf(request->output, "error %s\n", error.message);
		if (!request->supervised)
			complain(&error);
	}
	if (ferror(request->output) || fclose(request->output)) {
		cannot_write(paths->output, &error);
		return complain(&error);
	}
	/*
	 * The copies are spares, so a failure is not fatal. "output" comes last, to mark a
	 * whole pair.
	 */
	if (!status && paths->copies && !(copy_whole(paths->details, paths->copies, "details") &&
					  copy_whole(paths->output, paths->copies, "output")))
		fprintf(stderr, "tlbtrap-measure: left no spare copies in %s\n", paths->copies);
	return status;
}
