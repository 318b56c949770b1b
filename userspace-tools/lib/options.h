/* SPDX-License-Identifier: GPL-2.0 */
/* The options that badger-trap and tlbtrap-measure share. Not part of the API. */
#ifndef LIBTLBTRAP_OPTIONS_H
#define LIBTLBTRAP_OPTIONS_H

#include <stdbool.h>

#include "sample_spec.h"
#include "tlbtrap.h"

/**
 * struct trap_arguments - what the shared options are read into.
 * @options: receives the options, and the commands' defaults for those not given
 * @models: has room for an entry for each argument, and one more
 * @sample: holds the text of options->sample; starts zeroed
 */
struct trap_arguments {
	struct tlbtrap_options *options;
	const char **models;
	struct sample_spec sample;
};

/* A child of a command's argp. Its input is a struct trap_arguments. */
extern const struct argp tlbtrap_trap_argp;

/* Whether ASAP is among the models, so that a command is to get ordered page tables. */
bool tlbtrap_needs_ordered_tables(const struct tlbtrap_options *options);

#endif /* LIBTLBTRAP_OPTIONS_H */
