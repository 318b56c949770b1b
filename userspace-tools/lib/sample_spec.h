/* SPDX-License-Identifier: GPL-2.0 */
/* The --sample options of every command, and the spec that they make. Not part of the API. */
#ifndef LIBTLBTRAP_SAMPLE_SPEC_H
#define LIBTLBTRAP_SAMPLE_SPEC_H

#include <argp.h>

#define SAMPLE_KEYS	3

/* Starts zeroed. @text stays empty unless one of the options is given. */
struct sample_spec {
	const char *values[SAMPLE_KEYS];
	char text[256];
};

/* A child of a command's argp. Its input is a struct sample_spec. */
extern const struct argp tlbtrap_sample_argp;

#endif /* LIBTLBTRAP_SAMPLE_SPEC_H */
