/* SPDX-License-Identifier: GPL-2.0 */
/* The options that badger-trap and tlbtrap-measure share. Not part of the API. */
#ifndef LIBTLBTRAP_OPTIONS_H
#define LIBTLBTRAP_OPTIONS_H

#include <getopt.h>
#include <stdbool.h>

#include "sample_spec.h"

#define TRAP_OPTIONS_USAGE									\
	"  --tlb PRESET[:key=value,...]   the TLB to model (default: broadwell)\n"		\
	"  --model NAME[:key=value,...]   repeatable (default: range, spot, segment)\n"		\
	"  --engine precise|fast|hardware what traps: L1 misses (default), walks, real misses\n" \
	"  --threads shared|private       one TLB for a process (default), or for each thread\n" \
	"  --no-children                  do not follow child processes\n"			\
	"  --stopped                      count nothing until told to start\n"			\
	"  --stop-after WALKS             detach once so many walks have been counted\n"	\
	SAMPLE_USAGE

/**
 * struct tlbtrap_parser - a command line that is being read
 * @own: getopt_long()'s table of the command's own options, whose values are characters
 * @options: receives the shared options
 * @models: has room for an entry for each argument, and one more
 * @sample: holds the text of options->sample; zeros at first
 */
struct tlbtrap_parser {
	const struct option *own;
	struct tlbtrap_options *options;
	const char **models;
	struct sample_spec *sample;
};

/* Gives @parser's options the commands' defaults. */
void tlbtrap_default_options(const struct tlbtrap_parser *parser);

/*
 * As getopt_long(), but applies the shared options itself, and returns only the
 * command's own. After a bad option it has printed a line, and returns '?'.
 */
int tlbtrap_next_option(const struct tlbtrap_parser *parser, int argc, char **argv);

/* Whether ASAP is among the models, so that a command is to get ordered page tables. */
bool tlbtrap_needs_ordered_tables(const struct tlbtrap_options *options);

#endif /* LIBTLBTRAP_OPTIONS_H */
