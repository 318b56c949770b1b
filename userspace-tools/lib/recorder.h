/* SPDX-License-Identifier: GPL-2.0 */
/* Copies a TLBTRAP_RECORD attachment's ring to a trace file. Errors are as in tlbtrap.h. */
#ifndef LIBTLBTRAP_RECORDER_H
#define LIBTLBTRAP_RECORDER_H

#include "tlbtrap.h"

struct tlbtrap_recorder;

/*
 * Maps the ring of @attachment, and writes the trace's head to @output. The caller keeps
 * both fds.
 */
int tlbtrap_recorder_open(struct tlbtrap_recorder **recorder, int attachment, int output,
			  struct tlbtrap_error *error);

/* Empties the ring. Call it whenever the attachment polls POLLIN, and then poll again. */
int tlbtrap_recorder_drain(struct tlbtrap_recorder *recorder, struct tlbtrap_error *error);

/* Call this after the detach, to write the rest of the trace. Fails if any event was lost. */
int tlbtrap_recorder_finish(struct tlbtrap_recorder *recorder, struct tlbtrap_error *error);

void tlbtrap_recorder_free(struct tlbtrap_recorder *recorder);

#endif /* LIBTLBTRAP_RECORDER_H */
