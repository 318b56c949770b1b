// SPDX-License-Identifier: GPL-2.0
/* The options that badger-trap and tlbtrap-measure share. */
#include <string.h>
#include <strings.h>

#include "../common/command_line.h"
#include "internal.h"
#include "options.h"

#define MAX_WALK_DIGITS 18

enum {
	KEY_TLB = FIRST_KEY,
	KEY_MODEL,
	KEY_ENGINE,
	KEY_THREADS,
	KEY_NO_CHILDREN,
	KEY_STOPPED,
	KEY_STOP_AFTER,
};

static const struct argp_option known[] = {
	OPTION("tlb", KEY_TLB, "PRESET[:key=value,...]", "the TLB to model (default: broadwell)"),
	OPTION("model", KEY_MODEL, "NAME[:key=value,...]",
	       "repeatable (default: range, spot, segment)"),
	OPTION("engine", KEY_ENGINE, "precise|fast|hardware",
	       "what traps: L1 misses (default), walks, real misses"),
	OPTION("threads", KEY_THREADS, "shared|private",
	       "one TLB for a process (default), or for each thread"),
	OPTION("no-children", KEY_NO_CHILDREN, NULL, "do not follow child processes"),
	OPTION("stopped", KEY_STOPPED, NULL, "count nothing until told to start"),
	OPTION("stop-after", KEY_STOP_AFTER, "WALKS", "detach once so many walks have been counted"),
	{}
};

static uint64_t parse_walks(const char *text)
{
	size_t digits = strspn(text, "0123456789");
	uint64_t walks = text[digits] || digits > MAX_WALK_DIGITS ? 0 : strtoull(text, NULL, 10);

	if (!walks)
		errx(STATUS_USAGE, "--stop-after takes a whole number of walks above 0, not '%.40s'",
		     text);
	return walks;
}

static unsigned int parse_engine(const char *name)
{
	struct tlbtrap_error error;
	int engine = tlbtrap_find_engine(name, &error);

	if (engine < 0)
		errx(STATUS_USAGE, "%s", error.message);
	return engine;
}

static error_t take_option(int key, char *value, struct argp_state *state)
{
	struct trap_arguments *arguments = state->input;
	struct tlbtrap_options *options = arguments->options;
	const char **models = arguments->models;

	switch (key) {
	case ARGP_KEY_INIT:
		*models = NULL;
		*options = (struct tlbtrap_options){ .flags = TLBTRAP_CHILDREN, .models = models };
		state->child_inputs[0] = &arguments->sample;
		break;
	case KEY_TLB:
		options->tlb = value;
		break;
	case KEY_MODEL:
		while (*models)
			models++;
		models[0] = value;
		models[1] = NULL;
		break;
	case KEY_ENGINE:
		options->engine = parse_engine(value);
		break;
	case KEY_THREADS:
		if (!strcmp(value, "private"))
			options->flags |= TLBTRAP_PRIVATE_TLBS;
		else if (!strcmp(value, "shared"))
			options->flags &= ~TLBTRAP_PRIVATE_TLBS;
		else
			errx(STATUS_USAGE, "--threads takes shared or private, not '%s'", value);
		break;
	case KEY_NO_CHILDREN:
		options->flags &= ~TLBTRAP_CHILDREN;
		break;
	case KEY_STOPPED:
		options->flags |= TLBTRAP_STOPPED;
		break;
	case KEY_STOP_AFTER:
		options->stop_after = parse_walks(value);
		break;
	case ARGP_KEY_SUCCESS:
		options->sample = *arguments->sample.text ? arguments->sample.text : NULL;
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static const struct argp_child children[] = { { .argp = &tlbtrap_sample_argp }, {} };

const struct argp tlbtrap_trap_argp = {
	.options = known,
	.parser = take_option,
	.children = children,
};

static bool is_of_kind(const char *spec, const char *kind)
{
	return strcspn(spec, ": ") == strlen(kind) && !strncasecmp(spec, kind, strlen(kind));
}

bool tlbtrap_needs_ordered_tables(const struct tlbtrap_options *options)
{
	/* One string may hold several specs, separated by spaces, and the module accepts that. */
	for (const char *const *models = options->models; *models; models++) {
		for (const char *spec = *models; spec; spec = strchr(spec, ' ')) {
			spec += strspn(spec, " ");
			if (is_of_kind(spec, "asap") || is_of_kind(spec, "all"))
				return true;
		}
	}
	return false;
}
