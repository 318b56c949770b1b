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

#include "measure.h"
#include "options.h"

static const char usage[] =
	"usage: tlbtrap-measure [OPTIONS] [--paging POLICY] [--no-aslr] --output FILE -- CMD...\n"
	"       tlbtrap-measure [OPTIONS] --pid PID [--duration SECONDS] --output FILE\n"
	"\n"
	"Trap a process's TLB misses, and write the final counters to FILE.\n"
	"\n"
	TRAP_OPTIONS_USAGE
	"  --start-at SYMBOL              trap nothing until this function is reached,\n"
	"  --start-on-output REGEX        or until a line of CMD's output matches,\n"
	"  --start-after SECONDS          or until this time has passed\n"
	"  --progress                     after 10 s, keep a line on stderr that shows the walks\n"
	"  --ordered-tables               keep CMD's page tables in order; ASAP implies it\n"
	"  --details FILE                 write each process's counts and the profile there\n"
	"  --interval SECONDS             add the totals so far to the details, this often\n"
	"  --record TRACE                 write a trace, for tlbtrap-replay\n"
	"  --copy-to FOLDER               also leave the counts and the details there\n"
	"  --driver LINE                  CMD is a server: count only while this shell command\n"
	"                                 line runs beside it, and then stop the server\n"
	"  --warmup LINE                  run this one before the driver, uncounted\n"
	"  --supervised                   report errors in FILE alone, and detach from PID or\n"
	"                                 stop the server if the parent dies\n";

struct paths {
	const char *output;
	const char *details;
	const char *trace;
	const char *copies;
};

static int misused(const char *problem)
{
	fprintf(stderr, "tlbtrap-measure: %s\n", problem);
	return STATUS_USAGE;
}

static int check_request(const struct request *request, const struct paths *paths)
{
	const struct start_request *start = &request->start;

	if (!paths->output)
		return misused("--output is required");
	if (!request->pid == !request->command[0])
		return misused("give either a command or --pid");
	if (request->pid && (request->paging || request->no_aslr))
		return misused("--paging and --no-aslr apply to a command, not to --pid");
	if (request->pid && request->ordered_tables)
		return misused("--ordered-tables applies to a command, not to --pid");
	if (request->pid && (request->warmup || request->driver))
		return misused("--warmup and --driver apply to a command, not to --pid");
	if (!request->pid && request->duration_ns)
		return misused("--duration applies to --pid, not to a command");
	if (request->warmup && !request->driver)
		return misused("--warmup needs --driver, which says when to count");
	if (!!start->after_ns + !!start->pattern + !!start->symbol + !!request->driver > 1)
		return misused("give at most one of --start-at, --start-on-output, --start-after and --driver");
	if (request->pid && start->pattern)
		return misused("--start-on-output applies to a command, not to --pid");
	if (start->symbol && (!*start->symbol || strlen(start->symbol) > LONGEST_LINE))
		return misused("--start-at takes a function's name, of up to 4096 characters");
	if (request->trap.stop_after && request->driver)
		return misused("--stop-after does not go with --driver, which says when to count");
	if (request->interval_ns && !paths->details)
		return misused("--interval needs --details, where the intervals go");
	if (paths->copies && !paths->details)
		return misused("--copy-to needs --details");
	return 0;
}

static int parse_arguments(int argc, char **argv, const char **models, struct request *request,
			   struct paths *paths)
{
	static const struct option own[] = {
		{ "output", required_argument, NULL, 'o' },
		{ "details", required_argument, NULL, 'e' },
		{ "record", required_argument, NULL, 'r' },
		{ "copy-to", required_argument, NULL, 'c' },
		{ "interval", required_argument, NULL, 'i' },
		{ "supervised", no_argument, NULL, 's' },
		{ "paging", required_argument, NULL, 'g' },
		{ "ordered-tables", no_argument, NULL, 't' },
		{ "no-aslr", no_argument, NULL, 'a' },
		{ "warmup", required_argument, NULL, 'w' },
		{ "driver", required_argument, NULL, 'v' },
		{ "start-at", required_argument, NULL, 'S' },
		{ "start-on-output", required_argument, NULL, 'O' },
		{ "start-after", required_argument, NULL, 'A' },
		{ "progress", no_argument, NULL, 'P' },
		{ "pid", required_argument, NULL, 'p' },
		{ "duration", required_argument, NULL, 'd' },
		{ "help", no_argument, NULL, 'h' },
		{}
	};
	struct tlbtrap_parser parser = { own, &request->trap, models, &request->sample };
	struct tlbtrap_error error;
	int option;

	tlbtrap_default_options(&parser);
	while ((option = tlbtrap_next_option(&parser, argc, argv)) != -1) {
		switch (option) {
		case 'o':
			paths->output = optarg;
			break;
		case 'e':
			paths->details = optarg;
			break;
		case 'r':
			paths->trace = optarg;
			request->trap.flags |= TLBTRAP_RECORD;
			break;
		case 'c':
			paths->copies = optarg;
			break;
		case 'i':
			request->interval_ns = parse_interval(optarg, &error);
			if (request->interval_ns < 0)
				return misused(error.message);
			break;
		case 's':
			request->supervised = true;
			break;
		case 'g':
			request->paging = optarg;
			break;
		case 't':
			request->ordered_tables = true;
			break;
		case 'a':
			request->no_aslr = true;
			break;
		case 'w':
			request->warmup = optarg;
			break;
		case 'v':
			request->driver = optarg;
			break;
		case 'S':
			request->start.symbol = optarg;
			request->trap.flags |= TLBTRAP_OFFER_CODE;
			break;
		case 'O':
			request->start.pattern = optarg;
			break;
		case 'A':
			request->start.after_ns = parse_seconds("--start-after", optarg,
								MIN_INTERVAL_S, &error);
			if (request->start.after_ns < 0)
				return misused(error.message);
			break;
		case 'P':
			request->shows_progress = true;
			break;
		case 'p':
			if (tlbtrap_parse_pid(optarg, &request->pid, &error))
				return misused(error.message);
			break;
		case 'd':
			request->duration_ns = parse_duration(optarg, &error);
			if (request->duration_ns < 0)
				return misused(error.message);
			break;
		case 'h':
			fputs(usage, stdout);
			exit(0);
		default:
			return STATUS_USAGE;
		}
	}
	request->command = argv + optind;
	if (request->driver || start_is_asked(&request->start))
		request->trap.flags |= TLBTRAP_ASLEEP;
	if (request->command[0]) {
		request->trap.flags |= TLBTRAP_ON_EXEC;
		request->ordered_tables |= tlbtrap_needs_ordered_tables(&request->trap);
	}
	return check_request(request, paths);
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
	struct request request = {};
	struct tlbtrap_error error;
	struct paths paths = {};
	int status;

	status = parse_arguments(argc, argv, models, &request, &paths);
	if (status)
		return status;
	if (create(paths.output, &request.output, &error))
		return complain(&error);

	status = measure(&request, &paths, &error);
	if (status) {
		fprintf(request.output, "error %s\n", error.message);
		if (!request.supervised)
			complain(&error);
	}
	if (ferror(request.output) || fclose(request.output)) {
		cannot_write(paths.output, &error);
		return complain(&error);
	}
	/* These are spares, so the run does not fail with them. "output" marks a whole pair. */
	if (!status && paths.copies && !(copy_whole(paths.details, paths.copies, "details") &&
					 copy_whole(paths.output, paths.copies, "output")))
		fprintf(stderr, "tlbtrap-measure: left no spare copies in %s\n", paths.copies);
	return status;
}
