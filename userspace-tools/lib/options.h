/* SPDX-License-Identifier: GPL-2.0 */
/* The options that badger-trap and tlbtrap-measure share. Not part of the API. */
#ifndef LIBTLBTRAP_OPTIONS_H
#define LIBTLBTRAP_OPTIONS_H

#include <getopt.h>

#include "tlbtrap.h"

/* Clear of the characters that a command uses for its own options. */
enum {
	OPTION_TLB = 256,
	OPTION_MODEL,
	OPTION_ENGINE,
	OPTION_THREADS,
	OPTION_NO_CHILDREN,
	OPTION_STOPPED,
};

/* Entries for getopt_long()'s table. */
#define TRAP_OPTIONS							\
	{ "tlb", required_argument, NULL, OPTION_TLB },			\
	{ "model", required_argument, NULL, OPTION_MODEL },		\
	{ "engine", required_argument, NULL, OPTION_ENGINE },		\
	{ "threads", required_argument, NULL, OPTION_THREADS },		\
	{ "no-children", no_argument, NULL, OPTION_NO_CHILDREN },	\
	{ "stopped", no_argument, NULL, OPTION_STOPPED }

#define TRAP_OPTIONS_USAGE									\
	"  --tlb PRESET[:key=value,...]   the TLB to model (default: broadwell)\n"		\
	"  --model NAME[:key=value,...]   repeatable (default: range, spot, segment)\n"		\
	"  --engine precise|fast|hardware what traps: L1 misses (default), walks, real misses\n" \
	"  --threads shared|private       one TLB for a process (default), or for each thread\n" \
	"  --no-children                  do not follow child processes\n"			\
	"  --stopped                      count nothing until told to start\n"

/* @models has room for an entry for each of the command's arguments, and one more. */
void tlbtrap_default_options(struct tlbtrap_options *options, const char **models);

/* Applies one of TRAP_OPTIONS, as getopt_long() returned it. */
int tlbtrap_take_option(struct tlbtrap_options *options, const char **models, int option,
			const char *value, struct tlbtrap_error *error);

#endif /* LIBTLBTRAP_OPTIONS_H */
