/* SPDX-License-Identifier: GPL-2.0 */
/* Reads a trace file from front to back, so a pipe will do. */
#ifndef REPLAY_READER_H
#define REPLAY_READER_H

#include "replay.h"
#include "trace/decode.h"
#include "trace_file.h"

/* Starts zeroed. */
struct reader {
	FILE *file;
	u64 position;		/* in the file */
	u64 checksum;		/* of the last chunk */
	enum trace_part part;	/* the part that the next chunk must belong to */
	struct emu_decoder decoder;
	/* Verified content that is yet to be used. */
	u8 *next;
	u8 *end;
	/* What is left of one chunk, the next chunk, and the decoder's padding. */
	u8 buffer[EMU_EVENT_MAX + TRACE_CHUNK_MAX + EMU_EVENT_MAX];
};

int reader_open(struct reader *reader, FILE *file, struct tlbtrap_error *error);

/* Points @text at the whole of the next part, for the caller to free(). */
int reader_text(struct reader *reader, char **text, struct tlbtrap_error *error);

/* Returns 1 with the next event in reader->decoder.event, or 0 after the last. */
int reader_event(struct reader *reader, struct tlbtrap_error *error);

/* Checks that the file ends here, as it should. */
int reader_finish(struct reader *reader, struct tlbtrap_error *error);

#endif /* REPLAY_READER_H */
