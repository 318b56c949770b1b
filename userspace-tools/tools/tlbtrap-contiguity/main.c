// SPDX-License-Identifier: GPL-2.0
/*
 * tlbtrap-contiguity: the part of `tlbtrap contiguity` that runs on the measured
 * machine. It is static C because Python takes seconds to start in the VM, and
 * would take frames from under the program. This is its command line; the files
 * beside it do the work, and docs/contiguity.md has the output's keys.
 */
#include "../../common/command_line.h"
#include "contiguity.h"

/* The options before KEY_SYSTEM are about samples. */
enum {
	KEY_INTERVAL = FIRST_KEY,
	KEY_DURATION,
	KEY_BLOAT_PAGES,
	KEY_DIMENSIONS,
	KEY_NO_PAGEMAP_SCAN,
	KEY_SYSTEM,
	KEY_PAGING,
	KEY_NO_STOPS,
	KEY_KPAGEFLAGS,
	KEY_OUTPUT,
	KEY_SUPERVISED,
};

static const char purpose[] =
	"Sample how contiguous a program's memory is, or with --system the free memory.\n"
	"The status is CMD's. Physical frames need CAP_SYS_ADMIN.";

static const struct argp_option known[] = {
	OPTION("interval", KEY_INTERVAL, "S", "between samples (default: 0.25)"),
	OPTION("duration", KEY_DURATION, "S", "stop then, and end CMD; 0 takes one sample of PID"),
	OPTION("bloat-pages", KEY_BLOAT_PAGES, "N",
	       "read up to N pages in a sample (default: 1024); 0: no bloat"),
	OPTION("dimensions", KEY_DIMENSIONS, "1|2",
	       "in a guest: its own mappings, or those contiguous in the host too"),
	OPTION("no-pagemap-scan", KEY_NO_PAGEMAP_SCAN, NULL,
	       "find pages as on a kernel before 6.7"),
	OPTION("system", KEY_SYSTEM, NULL, "look at the free memory"),
	OPTION("paging", KEY_PAGING, "POLICY", "give CMD this paging policy"),
	OPTION("no-stops", KEY_NO_STOPS, NULL,
	       "do not trace CMD, and so miss its children and maybe its peak"),
	OPTION("kpageflags", KEY_KPAGEFLAGS, NULL,
	       "take free runs from there even if /proc/contiguity_map exists"),
	OPTION("output", KEY_OUTPUT, "FILE", "(default: stdout, or with CMD stderr)"),
	OPTION("supervised", KEY_SUPERVISED, NULL, "report errors in FILE alone"),
	{}
};

struct arguments {
	struct request request;
	const char *output;
	bool system, supervised, about_samples;
};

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

static error_t take_option(int key, char *value, struct argp_state *state)
{
	struct arguments *given = state->input;
	struct request *request = &given->request;

	given->about_samples |= key >= FIRST_KEY && key < KEY_SYSTEM;
	switch (key) {
	case KEY_INTERVAL:
		request->interval_ns = parse_interval(value);
		break;
	case KEY_DURATION:
		request->duration_ns = parse_seconds("--duration", value, 0);
		break;
	case KEY_BLOAT_PAGES:
		request->bloat_pages = parse_number("--bloat-pages", value);
		break;
	case KEY_DIMENSIONS:
		if (strcmp(value, "1") && strcmp(value, "2"))
			misused("--dimensions takes 1 or 2");
		request->dimensions = *value - '0';
		break;
	case KEY_NO_PAGEMAP_SCAN:
		request->pagemap_scan = false;
		break;
	case KEY_SYSTEM:
		given->system = true;
		break;
	case KEY_PAGING:
		request->paging = value;
		break;
	case KEY_NO_STOPS:
		request->stops = false;
		break;
	case KEY_KPAGEFLAGS:
		request->kpageflags = true;
		break;
	case KEY_OUTPUT:
		given->output = value;
		break;
	case KEY_SUPERVISED:
		given->supervised = true;
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static struct request parse_arguments(int argc, char **argv)
{
	static const struct argp argp = {
		.options = known,
		.parser = take_option,
		.args_doc = "-- CMD...\nPID\n--system",
		.doc = purpose,
	};
	struct arguments given = {
		.request = {
			.stops = true,
			.interval_ns = NS_PER_S / 4,
			.duration_ns = NEVER,
			.bloat_pages = 1024,
			.pagemap_scan = true,
		},
	};
	struct request *request = &given.request;
	char **words;

	argc = take_command(request, argc, argv);
	words = read_command_line(&argp, argc, argv, 0, &given);
	take_target(request, words, argv + argc - words, given.system);
	if (given.system && given.about_samples)
		misused("--system takes one look, and no option about samples");
	output_open(given.output, request->command ? stderr : stdout, given.supervised);
	return *request;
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
