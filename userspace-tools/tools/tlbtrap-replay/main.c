// SPDX-License-Identifier: GPL-2.0
/*
 * tlbtrap-replay: runs a TLB and models over a recorded trace or a lackey log.
 * It writes what tlbtrap-measure writes: "key value" lines about the run (error,
 * on failure), an empty line, and the counters.
 */
#include <getopt.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../../common/status.h"
#include "record.h"
#include "replay.h"
#include "sample_spec.h"
#include "seconds.h"
#include "trace_file.h"

static const char usage[] =
	"usage: tlbtrap-replay [OPTIONS] TRACE\n"
	"\n"
	"Run a TLB and models over TRACE, which is from --record or from\n"
	"valgrind --tool=lackey --trace-mem=yes. - is standard input.\n"
	"\n"
	"  --tlb PRESET[:key=value,...]   the TLB to model (default: the recorded one)\n"
	"  --model NAME[:key=value,...]   repeatable (default: the recorded ones)\n"
	SAMPLE_USAGE
	"  --page-size 4K|2M|1G           of every page in a lackey trace (default: 4K)\n"
	"  --interval SECONDS             also give the totals this often, in the details\n"
	"  --output FILE                  for the counters (default: standard output)\n"
	"  --details FILE                 for the intervals, processes and profile\n"
	"  --walks FILE, --regions FILE   for each walk, and each change to a region\n"
	"  --flushes FILE                 for the number of walks before each flush\n";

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

static int add_model(const char *spec, struct tlbtrap_error *error)
{
	char *earlier = options.models;

	if (!*spec || strchr(spec, ' '))
		return tlbtrap_fail(error, EINVAL, "--model takes one NAME[:key=value,...], not '%s'",
				    spec);
	if (asprintf(&options.models, "%s%s%s", earlier ?: "", earlier ? " " : "", spec) < 0)
		return out_of_memory(error);
	free(earlier);
	options.request.models = options.models;
	return 0;
}

static int set_interval(const char *text, struct tlbtrap_error *error)
{
	int64_t ns = parse_interval(text, error);

	if (ns < 0)
		return ns;
	options.request.interval_ns = ns;
	return 0;
}

static int parse_page_size(const char *text, struct tlbtrap_error *error)
{
	if (!strcasecmp(text, "4K"))
		options.request.page_shift = EMU_SHIFT_4K;
	else if (!strcasecmp(text, "2M"))
		options.request.page_shift = EMU_SHIFT_2M;
	else if (!strcasecmp(text, "1G"))
		options.request.page_shift = EMU_SHIFT_1G;
	else
		return tlbtrap_fail(error, EINVAL, "--page-size takes 4K, 2M or 1G");
	return 0;
}

static int parse_option(int option, struct tlbtrap_error *error)
{
	switch (option) {
	case 't':
		options.request.tlb = optarg;
		return 0;
	case 'm':
		return add_model(optarg, error);
	case OPTION_SAMPLE ... OPTION_SAMPLE_END - 1:
		options.request.sample = options.sample.text;
		return tlbtrap_take_sample_option(&options.sample, option, optarg, error);
	case 'p':
		return parse_page_size(optarg, error);
	case 'i':
		return set_interval(optarg, error);
	case 'o':
		options.output = optarg;
		return 0;
	case 'd':
		options.details = optarg;
		return 0;
	case 'w':
		options.walks = optarg;
		return 0;
	case 'r':
		options.regions = optarg;
		return 0;
	case 'f':
		options.flushes = optarg;
		return 0;
	case 'h':
		fputs(usage, stdout);
		exit(0);
	default:
		exit(STATUS_USAGE);
	}
}

static int parse_arguments(int argc, char **argv, struct tlbtrap_error *error)
{
	static const struct option known[] = {
		{ "tlb", required_argument, NULL, 't' },
		{ "model", required_argument, NULL, 'm' },
		{ "sample", no_argument, NULL, OPTION_SAMPLE },
		{ "sample-error", required_argument, NULL, OPTION_SAMPLE_ERROR },
		{ "sample-seed", required_argument, NULL, OPTION_SAMPLE_SEED },
		{ "sample-warm-up", required_argument, NULL, OPTION_SAMPLE_WARM_UP },
		{ "page-size", required_argument, NULL, 'p' },
		{ "interval", required_argument, NULL, 'i' },
		{ "output", required_argument, NULL, 'o' },
		{ "details", required_argument, NULL, 'd' },
		{ "walks", required_argument, NULL, 'w' },
		{ "regions", required_argument, NULL, 'r' },
		{ "flushes", required_argument, NULL, 'f' },
		{ "help", no_argument, NULL, 'h' },
		{}
	};
	int option, ret = 0;

	while (!ret && (option = getopt_long(argc, argv, "h", known, NULL)) != -1)
		ret = parse_option(option, error);
	if (ret)
		return ret;
	if (optind != argc - 1)
		return tlbtrap_fail(error, EINVAL, "give one trace, or - for standard input");
	if (options.request.interval_ns && !options.details)
		return tlbtrap_fail(error, EINVAL, "--interval needs --details, where they go");
	options.input = argv[optind];
	return 0;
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
	int ret = parse_arguments(argc, argv, &error) ?: open_and_replay(&error);

	if (ret && options.output && outputs.report)
		fprintf(outputs.report, "error %s\n", error.message);
	ret = ret ?: close_output(outputs.report, options.output, &error);
	if (ret)
		note("%s", error.message);
	return ret == -EINVAL ? STATUS_USAGE : !!ret;
}
