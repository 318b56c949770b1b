// SPDX-License-Identifier: GPL-2.0
/*
 * tlbtrap-contiguity: the part of `tlbtrap contiguity` that runs on the measured
 * machine. It is static C because Python takes seconds to start in the VM, and
 * would take frames from under the program. This is its command line; the files
 * beside it do the work, and docs/contiguity.md has the output's keys.
 */
#include <getopt.h>

#include "contiguity.h"

static const char usage[] =
	"usage: tlbtrap-contiguity [OPTIONS] [--paging POLICY] [--no-stops] -- CMD...\n"
	"       tlbtrap-contiguity [OPTIONS] PID\n"
	"       tlbtrap-contiguity [--kpageflags] [--output FILE] --system\n"
	"\n"
	"Sample how contiguous a program's memory is, or with --system the free memory.\n"
	"The status is CMD's. Physical frames need CAP_SYS_ADMIN.\n"
	"\n"
	"  --interval S        between samples (default: 0.25)\n"
	"  --duration S        stop then, and end CMD; 0 takes one sample of PID\n"
	"  --bloat-pages N     read up to N pages in a sample (default: 1024); 0: no bloat\n"
	"  --dimensions 1|2    in a guest: its own mappings, or those contiguous in the host too\n"
	"  --no-stops          do not trace CMD, and so miss its children and maybe its peak\n"
	"  --kpageflags        take free runs from there even if /proc/contiguity_map exists\n"
	"  --no-pagemap-scan   find pages as on a kernel before 6.7\n"
	"  --output FILE       (default: stdout, or with CMD stderr)\n"
	"  --supervised        report errors in FILE alone\n";

static uint64_t take_seconds(const char *option, const char *text, double least)
{
	struct tlbtrap_error error;
	int64_t ns = parse_seconds(option, text, least, &error);

	if (ns < 0)
		misused("%s", error.message);
	return ns;
}

/* Takes what follows "--", and returns the number of arguments before it. */
static int take_command(struct request *request, int argc, char **argv)
{
	int own = 1;

	while (own < argc && strcmp(argv[own], "--"))
		own++;
	if (own + 1 < argc)
		request->command = argv + own + 1;
	return own;
}

static void take_target(struct request *request, char **words, int nr_words, bool system)
{
	struct tlbtrap_error error;

	if (nr_words + system + !!request->command != 1)
		misused("give one of PID, --system and -- CMD; see --help");
	if (nr_words && tlbtrap_parse_pid(*words, &request->pid, &error))
		misused("%s; a command comes after --", error.message);

	if (!request->command && (request->paging || !request->stops))
		misused("--paging and --no-stops apply to a command");
	if (request->command && !request->duration_ns)
		misused("a command needs a --duration above 0");
	if (request->pid && request->kpageflags)
		misused("--kpageflags applies to a command or --system");
}

static struct request parse_arguments(int argc, char **argv)
{
	static const struct option known[] = {
		{ "system", no_argument, NULL, 'y' },
		{ "paging", required_argument, NULL, 'g' },
		{ "interval", required_argument, NULL, 'i' },
		{ "duration", required_argument, NULL, 'd' },
		{ "bloat-pages", required_argument, NULL, 'b' },
		{ "dimensions", required_argument, NULL, 'm' },
		{ "no-stops", no_argument, NULL, 'n' },
		{ "kpageflags", no_argument, NULL, 'k' },
		{ "no-pagemap-scan", no_argument, NULL, 'c' },
		{ "output", required_argument, NULL, 'o' },
		{ "supervised", no_argument, NULL, 's' },
		{ "help", no_argument, NULL, 'h' },
		{}
	};
	struct request request = {
		.stops = true,
		.interval_ns = NS_PER_S / 4,
		.duration_ns = NEVER,
		.bloat_pages = 1024,
		.pagemap_scan = true,
	};
	bool system = false, supervised = false, sampling = false;
	const char *path = NULL;
	int option;

	argc = take_command(&request, argc, argv);
	while ((option = getopt_long(argc, argv, "h", known, NULL)) != -1) {
		sampling |= !!strchr("idbcm", option);
		switch (option) {
		case 'y':
			system = true;
			break;
		case 'g':
			request.paging = optarg;
			break;
		case 'i':
			request.interval_ns = take_seconds("--interval", optarg, MIN_INTERVAL_S);
			break;
		case 'd':
			request.duration_ns = take_seconds("--duration", optarg, 0);
			break;
		case 'b':
			request.bloat_pages = parse_number("--bloat-pages", optarg);
			break;
		case 'm':
			if (strcmp(optarg, "1") && strcmp(optarg, "2"))
				misused("--dimensions takes 1 or 2");
			request.dimensions = *optarg - '0';
			break;
		case 'n':
			request.stops = false;
			break;
		case 'k':
			request.kpageflags = true;
			break;
		case 'c':
			request.pagemap_scan = false;
			break;
		case 'o':
			path = optarg;
			break;
		case 's':
			supervised = true;
			break;
		case 'h':
			fputs(usage, stdout);
			exit(0);
		default:
			exit(STATUS_USAGE);
		}
	}
	take_target(&request, argv + optind, argc - optind, system);
	if (system && sampling)
		misused("--system takes one look, and no option about samples");
	output_open(path, request.command ? stderr : stdout, supervised);
	return request;
}

static int print_free_runs(bool kpageflags)
{
	static struct free_runs runs;

	free_runs_read(&runs, kpageflags);
	output_count("format_version", FORMAT_VERSION);
	free_runs_print(&runs);
	return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
	struct request request = parse_arguments(argc, argv);
	int status;

	if (request.command || request.pid) {
		require_frames();
		status = request.pid ? sample_process(&request) : sample_command(&request);
	} else {
		status = print_free_runs(request.kpageflags);
	}
	output_flush();
	return status;
}
