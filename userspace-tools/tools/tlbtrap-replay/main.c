// SPDX-License-Identifier: GPL-2.0
/*
 * tlbtrap-replay: runs a TLB and models over a recorded trace or a lackey log.
 * It writes what tlbtrap-measure writes: "key value" lines about the run (error,
 * on failure), an empty line, and the counters.
 */
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../../common/command_line.h"
#include "record.h"
#include "replay.h"
#include "sample_spec.h"
#include "seconds.h"
#include "trace_file.h"

enum {
	KEY_TLB = FIRST_KEY,
	KEY_MODEL,
	KEY_PAGE_SIZE,
	KEY_INTERVAL,
	KEY_OUTPUT,
	KEY_DETAILS,
	KEY_WALKS,
	KEY_REGIONS,
	KEY_FLUSHES,
};

static const char purpose[] =
	"Run a TLB and models over TRACE, which is from --record or from valgrind\n"
	"--tool=lackey --trace-mem=yes. - is standard input.";

static const struct argp_option known[] = {
	OPTION("tlb", KEY_TLB, "PRESET[:key=value,...]",
	       "the TLB to model (default: the recorded one)"),
	OPTION("model", KEY_MODEL, "NAME[:key=value,...]",
	       "repeatable (default: the recorded ones)"),
	OPTION("page-size", KEY_PAGE_SIZE, "4K|2M|1G",
	       "of every page in a lackey trace (default: 4K)"),
	OPTION("interval", KEY_INTERVAL, "SECONDS",
	       "also give the totals this often, in the details"),
	OPTION("output", KEY_OUTPUT, "FILE", "for the counters (default: standard output)"),
	OPTION("details", KEY_DETAILS, "FILE", "for the intervals, processes and profile"),
	OPTION("walks", KEY_WALKS, "FILE", "for each walk"),
	OPTION("regions", KEY_REGIONS, "FILE", "for each change to a region"),
	OPTION("flushes", KEY_FLUSHES, "FILE", "for the number of walks before each flush"),
	{}
};

static struct {
	struct request request;
	char *models;
	struct sample_spec sample;
	const char *input;
	const char *output;
	const char *details;
	const char *walks;
	const char *regions;
	const char *flushes;
} options;

static struct outputs outputs;

void note(const char *format, ...)
{
	va_list args;

	fputs("tlbtrap-replay: ", stderr);
	va_start(args, format);
	vfprintf(stderr, format, args);
	va_end(args);
	fputc('\n', stderr);
}

static void add_model(const char *spec)
{
	char *earlier = options.models;

	if (!*spec || strchr(spec, ' '))
		errx(STATUS_USAGE, "--model takes one NAME[:key=value,...], not '%s'", spec);
	if (asprintf(&options.models, "%s%s%s", earlier ?: "", earlier ? " " : "", spec) < 0)
		errx(EXIT_FAILURE, "out of memory");
	free(earlier);
	options.request.models = options.models;
}

static unsigned int parse_page_shift(const char *text)
{
	if (!strcasecmp(text, "4K"))
		return EMU_SHIFT_4K;
	if (!strcasecmp(text, "2M"))
		return EMU_SHIFT_2M;
	if (!strcasecmp(text, "1G"))
		return EMU_SHIFT_1G;
	errx(STATUS_USAGE, "--page-size takes 4K, 2M or 1G");
}

static error_t take_option(int key, char *value, struct argp_state *state)
{
	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options.sample;
		break;
	case KEY_TLB:
		options.request.tlb = value;
		break;
	case KEY_MODEL:
		add_model(value);
		break;
	case KEY_PAGE_SIZE:
		options.request.page_shift = parse_page_shift(value);
		break;
	case KEY_INTERVAL:
		options.request.interval_ns = parse_interval(value);
		break;
	case KEY_OUTPUT:
		options.output = value;
		break;
	case KEY_DETAILS:
		options.details = value;
		break;
	case KEY_WALKS:
		options.walks = value;
		break;
	case KEY_REGIONS:
		options.regions = value;
		break;
	case KEY_FLUSHES:
		options.flushes = value;
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static void parse_arguments(int argc, char **argv)
{
	static const struct argp_child children[] = { { .argp = &tlbtrap_sample_argp }, {} };
	static const struct argp argp = {
		.options = known,
		.parser = take_option,
		.args_doc = "TRACE",
		.doc = purpose,
		.children = children,
	};
	char **traces = read_command_line(&argp, argc, argv, 0, NULL);

	if (!traces[0] || traces[1])
		errx(STATUS_USAGE, "give one trace, or - for standard input");
	if (options.request.interval_ns && !options.details)
		errx(STATUS_USAGE, "--interval needs --details, where they go");
	options.request.sample = *options.sample.text ? options.sample.text : NULL;
	options.input = *traces;
}

static bool is_same_file(const char *path, FILE *stream)
{
	struct stat named, open;

	return stream && !stat(path, &named) && !fstat(fileno(stream), &open) &&
	       S_ISREG(named.st_mode) && named.st_dev == open.st_dev && named.st_ino == open.st_ino;
}

static int cannot_write(const char *path, struct tlbtrap_error *error)
{
	return tlbtrap_fail(error, EIO, "cannot write %s: %m", path ?: "the output");
}

static int open_output(FILE **output, const char *path, FILE *input, struct tlbtrap_error *error)
{
	if (is_same_file(path, input) || is_same_file(path, outputs.report) ||
	    is_same_file(path, outputs.details) || is_same_file(path, outputs.walks) ||
	    is_same_file(path, outputs.regions))
		return tlbtrap_fail(error, EINVAL, "%s is named twice, and would be overwritten",
				    path);
	*output = fopen(path, "we");
	return *output ? 0 : cannot_write(path, error);
}

static int close_output(FILE *output, const char *path, struct tlbtrap_error *error)
{
	return output && (ferror(output) | fclose(output)) ? cannot_write(path, error) : 0;
}

static int replay(FILE *input, const char *name, struct tlbtrap_error *error)
{
	bool is_recorded = ungetc(getc(input), input) == (u8)TRACE_MAGIC[0];
	struct tlbtrap_error cause;
	int ret;

	if (ferror(input))
		return tlbtrap_fail(error, EIO, "cannot read %s: %m", name);
	if (feof(input))
		return tlbtrap_fail(error, EBADMSG, "%s is empty", name);
	if (!is_recorded && (outputs.walks || outputs.regions || outputs.flushes))
		return tlbtrap_fail(error, EINVAL,
				    "--flushes, --walks and --regions are for recorded traces");
	if (!is_recorded && options.request.sample)
		return tlbtrap_fail(error, EINVAL, "sampling is for recorded traces");
	ret = (is_recorded ? replay_recorded : replay_lackey)(input, &options.request, &outputs,
							      &cause);
	if (ret == -EINVAL)
		*error = cause;
	else if (ret)
		tlbtrap_fail(error, -ret, "%s: %s", name, cause.message);
	return ret;
}

static int open_and_replay(struct tlbtrap_error *error)
{
	bool is_stdin = !strcmp(options.input, "-");
	FILE *input = is_stdin ? stdin : fopen(options.input, "re");
	int open_errno = errno;
	int ret = 0;

	if (options.output)
		ret = open_output(&outputs.report, options.output, input, error);
	else
		outputs.report = stdout;
	if (!ret && !input)
		ret = tlbtrap_fail(error, EIO, "cannot read %s: %s", options.input,
				   strerror(open_errno));
	if (!ret && options.details)
		ret = open_output(&outputs.details, options.details, input, error);
	if (!ret && options.walks)
		ret = open_output(&outputs.walks, options.walks, input, error);
	if (!ret && options.regions)
		ret = open_output(&outputs.regions, options.regions, input, error);
	if (!ret && options.flushes)
		ret = open_output(&outputs.flushes, options.flushes, input, error);
	if (!ret)
		ret = replay(input, is_stdin ? "standard input" : options.input, error);
	if (input)
		fclose(input);
	return ret ?: close_output(outputs.details, options.details, error) ?:
	       close_output(outputs.walks, options.walks, error) ?:
	       close_output(outputs.regions, options.regions, error) ?:
	       close_output(outputs.flushes, options.flushes, error);
}

int main(int argc, char **argv)
{
	struct tlbtrap_error error;
	int ret;

	parse_arguments(argc, argv);
	ret = open_and_replay(&error);
	if (ret && options.output && outputs.report)
		fprintf(outputs.report, "error %s\n", error.message);
	ret = ret ?: close_output(outputs.report, options.output, &error);
	if (ret)
		note("%s", error.message);
	return ret == -EINVAL ? STATUS_USAGE : !!ret;
}
