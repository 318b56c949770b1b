/* SPDX-License-Identifier: GPL-2.0 */
/* Decides what to run over a recorded trace, and refuses what the trace cannot answer. */
#ifndef REPLAY_SETUP_H
#define REPLAY_SETUP_H

#include "reading.h"

struct setup {
	struct emu_config config;	/* for each process's emulator */
	struct emu *example;		/* an emulator made from @config */
	struct emu_keys keys;
	char *recorded_tlb;
	char *recorded_models;
	char *recorded_sample;		/* empty if the run was exact */
};

/* @view is the trace's config view. @setup starts zeroed, and always needs setup_free(). */
int setup_init(struct setup *setup, const char *view, const struct request *request,
	       struct tlbtrap_error *error);
void setup_free(struct setup *setup);

/* Room for the names of the most models that an emulator takes. */
#define NAMES_SIZE	1024

/* Joins the names of the models that have any of @needs if @needy, or else none of @needs. */
void list_models(const struct emu *emu, u32 needs, bool needy, const char *separator,
		 char names[NAMES_SIZE]);

/* Refuses the models that need what a trace of this format version lacks. */
int setup_check_version(const struct setup *setup, u32 version, struct tlbtrap_error *error);

/* Prints @view with the TLB and the models that are in use. */
void setup_print(const struct setup *setup, const char *view, FILE *output);

#endif /* REPLAY_SETUP_H */
