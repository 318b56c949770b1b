// SPDX-License-Identifier: GPL-2.0
/* Joins the --sample options into a spec, whose values the emulator checks. */
#include <stdio.h>
#include <string.h>

#include "../common/command_line.h"
#include "sample_spec.h"

#define LONGEST_VALUE	32

enum { KEY_ERROR = FIRST_KEY, KEY_SEED, KEY_WARM_UP, KEY_SAMPLE };

static const char *const spec_keys[SAMPLE_KEYS] = { "error", "seed", "warm_up" };

static const struct argp_option known[] = {
	OPTION("sample", KEY_SAMPLE, NULL, "estimate the counts from bursts, with few traps"),
	OPTION("sample-error", KEY_ERROR, "PERCENT", "the 95% interval to aim at (default: 4)"),
	OPTION("sample-seed", KEY_SEED, "N", "seeds the bursts (default: 1)"),
	OPTION("sample-warm-up", KEY_WARM_UP, "WALKS", "at least so many before each burst"),
	{}
};

static void spell_out(struct sample_spec *spec)
{
	char *end = stpcpy(spec->text, "bursts");
	char separator = ':';

	for (size_t i = 0; i < SAMPLE_KEYS; i++) {
		if (!spec->values[i])
			continue;
		end += sprintf(end, "%c%s=%s", separator, spec_keys[i], spec->values[i]);
		separator = ',';
	}
}

/* Each of the options turns sampling on. */
static error_t take_option(int key, char *value, struct argp_state *state)
{
	struct sample_spec *spec = state->input;

	if (key < FIRST_KEY || key > KEY_SAMPLE)
		return ARGP_ERR_UNKNOWN;
	if (key != KEY_SAMPLE) {
		if (!*value || strlen(value) > LONGEST_VALUE || value[strspn(value, "0123456789.")])
			errx(STATUS_USAGE, "the sampling's %s is a number, not '%.40s'",
			     spec_keys[key - FIRST_KEY], value);
		spec->values[key - FIRST_KEY] = value;
	}
	spell_out(spec);
	return 0;
}

const struct argp tlbtrap_sample_argp = { .options = known, .parser = take_option };
