// SPDX-License-Identifier: GPL-2.0
/* The options that badger-trap and tlbtrap-measure share. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "internal.h"
#include "options.h"

/* Clear of the characters that a command uses for its own options. */
enum {
	OPTION_TLB = 256,
	OPTION_MODEL,
	OPTION_ENGINE,
	OPTION_THREADS,
	OPTION_NO_CHILDREN,
	OPTION_STOPPED,
	OPTION_STOP_AFTER,
};

static const struct option shared[] = {
	{ "tlb", required_argument, NULL, OPTION_TLB },
	{ "model", required_argument, NULL, OPTION_MODEL },
	{ "engine", required_argument, NULL, OPTION_ENGINE },
	{ "threads", required_argument, NULL, OPTION_THREADS },
	{ "no-children", no_argument, NULL, OPTION_NO_CHILDREN },
	{ "stopped", no_argument, NULL, OPTION_STOPPED },
	{ "stop-after", required_argument, NULL, OPTION_STOP_AFTER },
	{ "sample", no_argument, NULL, OPTION_SAMPLE },
	{ "sample-error", required_argument, NULL, OPTION_SAMPLE_ERROR },
	{ "sample-seed", required_argument, NULL, OPTION_SAMPLE_SEED },
	{ "sample-warm-up", required_argument, NULL, OPTION_SAMPLE_WARM_UP },
};

#define MAX_WALK_DIGITS 18
#define NR_SHARED (sizeof(shared) / sizeof(*shared))

void tlbtrap_default_options(const struct tlbtrap_parser *parser)
{
	*parser->models = NULL;
	*parser->options = (struct tlbtrap_options){
		.flags = TLBTRAP_CHILDREN,
		.models = parser->models,
	};
}

static int parse_walks(const char *text, uint64_t *walks, struct tlbtrap_error *error)
{
	size_t digits = strspn(text, "0123456789");

	*walks = text[digits] || digits > MAX_WALK_DIGITS ? 0 : strtoull(text, NULL, 10);
	if (*walks)
		return 0;
	return tlbtrap_fail(error, EINVAL, "--stop-after takes a whole number of walks above 0, not '%.40s'",
			    text);
}

static int take_option(const struct tlbtrap_parser *parser, int option, const char *value,
		       struct tlbtrap_error *error)
{
	struct tlbtrap_options *options = parser->options;
	const char **models = parser->models;
	int engine;

	switch (option) {
	case OPTION_TLB:
		options->tlb = value;
		break;
	case OPTION_MODEL:
		while (*models)
			models++;
		models[0] = value;
		models[1] = NULL;
		break;
	case OPTION_ENGINE:
		engine = tlbtrap_find_engine(value, error);
		if (engine < 0)
			return engine;
		options->engine = engine;
		break;
	case OPTION_THREADS:
		if (!strcmp(value, "private"))
			options->flags |= TLBTRAP_PRIVATE_TLBS;
		else if (!strcmp(value, "shared"))
			options->flags &= ~TLBTRAP_PRIVATE_TLBS;
		else
			return tlbtrap_fail(error, EINVAL,
					    "--threads takes shared or private, not '%s'", value);
		break;
	case OPTION_NO_CHILDREN:
		options->flags &= ~TLBTRAP_CHILDREN;
		break;
	case OPTION_STOPPED:
		options->flags |= TLBTRAP_STOPPED;
		break;
	case OPTION_STOP_AFTER:
		return parse_walks(value, &options->stop_after, error);
	default:
		options->sample = parser->sample->text;
		return tlbtrap_take_sample_option(parser->sample, option, value, error);
	}
	return 0;
}

int tlbtrap_next_option(const struct tlbtrap_parser *parser, int argc, char **argv)
{
	size_t nr_own = 0;
	int option;

	while (parser->own[nr_own].name)
		nr_own++;

	struct option known[NR_SHARED + nr_own + 1];
	struct tlbtrap_error error;

	memcpy(known, shared, sizeof(shared));
	memcpy(known + NR_SHARED, parser->own, (nr_own + 1) * sizeof(*known));
	while ((option = getopt_long(argc, argv, "+h", known, NULL)) >= OPTION_TLB) {
		if (take_option(parser, option, optarg, &error)) {
			fprintf(stderr, "%s: %s\n", program_invocation_short_name, error.message);
			return '?';
		}
	}
	return option;
}

static bool is_of_kind(const char *spec, const char *kind)
{
	return strcspn(spec, ": ") == strlen(kind) && !strncasecmp(spec, kind, strlen(kind));
}

bool tlbtrap_needs_ordered_tables(const struct tlbtrap_options *options)
{
	/* The module also takes several specs in one, with spaces between them. */
	for (const char *const *models = options->models; *models; models++) {
		for (const char *spec = *models; spec; spec = strchr(spec, ' ')) {
			spec += strspn(spec, " ");
			if (is_of_kind(spec, "asap") || is_of_kind(spec, "all"))
				return true;
		}
	}
	return false;
}
