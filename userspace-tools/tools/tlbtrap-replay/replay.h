/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the parts of tlbtrap-replay share. Errors are as in tlbtrap.h, and
 * -EINVAL means that the request is at fault rather than the input.
 */
#ifndef REPLAY_REPLAY_H
#define REPLAY_REPLAY_H

#include "emulator.h"
#include "internal.h"

#define FOREIGN_FILE \
	"not a tlbtrap trace, nor the output of valgrind --tool=lackey --trace-mem=yes"

/* Zero stands for an option that was not given. */
struct request {
	const char *tlb;
	const char *models;	/* joined by spaces */
	const char *sample;
	u64 interval_ns;
	u8 page_shift;
};

/* In tlbtrap-measure's formats. Nothing is written before the whole input has been read. */
struct outputs {
	FILE *report;
	FILE *details;		/* may be NULL, as may the rest, which are written on the way */
	FILE *walks;
	FILE *regions;
	FILE *flushes;
};

int replay_recorded(FILE *input, const struct request *request, const struct outputs *outputs,
		    struct tlbtrap_error *error);
int replay_lackey(FILE *input, const struct request *request, const struct outputs *outputs,
		  struct tlbtrap_error *error);

/* Tells the user of something that does not stop the replay. */
__attribute__((__format__(__printf__, 1, 2)))
void note(const char *format, ...);

static inline int create_emulator(struct emu **emu, const struct emu_config *config,
				  struct tlbtrap_error *error)
{
	return emu_create(emu, config, error->message, sizeof(error->message));
}

static inline bool starts_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

static inline int line_length(const char *line)
{
	return strchrnul(line, '\n') - line;
}

static inline const char *next_line(const char *line)
{
	line += line_length(line);
	return *line ? line + 1 : line;
}

#define out_of_memory(error)	tlbtrap_fail(error, ENOMEM, "not enough memory")
#define trace_damaged(error, format, ...) \
	tlbtrap_fail(error, EBADMSG, "the trace is damaged: " format, ##__VA_ARGS__)

#endif /* REPLAY_REPLAY_H */
