// SPDX-License-Identifier: GPL-2.0
/* tlbtrap-faults: counts and times a program's page faults. This is its command line. */
#include <err.h>
#include <getopt.h>
#include <stdlib.h>

#include "../../common/status.h"
#include "faults.h"
#include "internal.h"
#include "seconds.h"

static const char usage[] =
	"usage: tlbtrap-faults [OPTIONS] [--paging POLICY] -- CMD...\n"
	"       tlbtrap-faults [OPTIONS] --pid PID [--duration SECONDS]\n"
	"\n"
	"Count and time the page faults of a process, its threads and its children.\n"
	"\n"
	"  --output FILE                 write the report there (default: stderr)\n"
	"  --population-function NAME    time each call of this kernel function as one\n"
	"                                population (default: eager paging's, if there is one)\n";

struct request {
	const char *output;
	const char *population_function;

	char **command;
	const char *paging;

	pid_t pid;
	int64_t duration_ns;
};

static void parse_arguments(int argc, char **argv, struct request *request)
{
	static const struct option known[] = {
		{ "output", required_argument, NULL, 'o' },
		{ "population-function", required_argument, NULL, 'f' },
		{ "paging", required_argument, NULL, 'g' },
		{ "pid", required_argument, NULL, 'p' },
		{ "duration", required_argument, NULL, 'd' },
		{ "help", no_argument, NULL, 'h' },
		{}
	};
	struct tlbtrap_error error;
	int option;

	while ((option = getopt_long(argc, argv, "+h", known, NULL)) != -1) {
		switch (option) {
		case 'o':
			request->output = optarg;
			break;
		case 'f':
			request->population_function = optarg;
			break;
		case 'g':
			request->paging = optarg;
			break;
		case 'p':
			if (tlbtrap_parse_pid(optarg, &request->pid, &error))
				errx(STATUS_USAGE, "%s", error.message);
			break;
		case 'd':
			request->duration_ns = parse_duration(optarg, &error);
			if (request->duration_ns < 0)
				errx(STATUS_USAGE, "%s", error.message);
			break;
		case 'h':
			fputs(usage, stdout);
			exit(0);
		default:
			exit(STATUS_USAGE);
		}
	}
	request->command = argv + optind;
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
