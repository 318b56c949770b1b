/* SPDX-License-Identifier: GPL-2.0 */
/* The --sample options of every command, and the spec that they make. Not part of the API. */
#ifndef LIBTLBTRAP_SAMPLE_SPEC_H
#define LIBTLBTRAP_SAMPLE_SPEC_H

#include <getopt.h>

#include "tlbtrap.h"

#define SAMPLE_USAGE										\
	"  --sample                       estimate the counts from bursts, with few traps\n"	\
	"  --sample-error PERCENT         the 95% interval to aim at (default: 4)\n"		\
	"  --sample-seed N                seeds the bursts (default: 1)\n"			\
	"  --sample-warm-up WALKS         at least so many before each burst\n"

/* Clear of characters, and of options.c's values. */
enum {
	OPTION_SAMPLE = 512,
	OPTION_SAMPLE_ERROR,
	OPTION_SAMPLE_SEED,
	OPTION_SAMPLE_WARM_UP,
	OPTION_SAMPLE_END
};

/* All zeros at first. */
struct sample_spec {
	const char *values[OPTION_SAMPLE_END - OPTION_SAMPLE];
	char text[256];
};

/* Each of the options turns sampling on, and leaves the whole spec in spec->text. */
int tlbtrap_take_sample_option(struct sample_spec *spec, int option, const char *value,
			       struct tlbtrap_error *error);

#endif /* LIBTLBTRAP_SAMPLE_SPEC_H */
