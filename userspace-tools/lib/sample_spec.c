// SPDX-License-Identifier: GPL-2.0
/* Joins the --sample options into a spec, whose values the emulator checks. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "internal.h"
#include "sample_spec.h"

#define LONGEST_VALUE	32

int tlbtrap_take_sample_option(struct sample_spec *spec, int option, const char *value,
			       struct tlbtrap_error *error)
{
	static const char *const keys[] = { NULL, "error", "seed", "warm_up" };
	char *end = stpcpy(spec->text, "bursts");
	char separator = ':';

	if (option != OPTION_SAMPLE) {
		if (!*value || strlen(value) > LONGEST_VALUE || value[strspn(value, "0123456789.")])
			return tlbtrap_fail(error, EINVAL, "the sampling's %s is a number, not '%.40s'",
					    keys[option - OPTION_SAMPLE], value);
		spec->values[option - OPTION_SAMPLE] = value;
	}
	for (size_t i = 1; i < sizeof(keys) / sizeof(*keys); i++) {
		if (!spec->values[i])
			continue;
		end += sprintf(end, "%c%s=%s", separator, keys[i], spec->values[i]);
		separator = ',';
	}
	return 0;
}
