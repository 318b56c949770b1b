/* SPDX-License-Identifier: GPL-2.0 */
/* Decides what to run over a recorded trace, and refuses what the trace cannot answer. */
#ifndef REPLAY_SETUP_H
#define REPLAY_SETUP_H

#include "counters.h"

struct setup {
	struct emu_config config;	/* for each process's emulator */
	struct emu *sample;		/* one made from that */
	struct keys keys;
	char *recorded_tlb;
	char *recorded_models;
};

/* @view is the trace's config view. @setup starts zeroed, and always needs setup_free(). */
int setup_init(struct setup *setup, const char *view, const struct request *request,
	       struct tlbtrap_error *error);
void setup_free(struct setup *setup);

/* Prints @view with the TLB and the models that are in use. */
void setup_print(const struct setup *setup, const char *view, FILE *output);

#endif /* REPLAY_SETUP_H */
