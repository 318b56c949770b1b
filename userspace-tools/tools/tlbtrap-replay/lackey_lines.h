/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the accesses in the log of valgrind --tool=lackey --trace-mem=yes. */
#ifndef REPLAY_LACKEY_LINES_H
#define REPLAY_LACKEY_LINES_H

#include "record.h"
#include "replay.h"

#define LACKEY_BUFFER	(1U << 20)

struct lackey_access {
	u64 address;
	u32 size;	/* above 0, and the last byte's address does not wrap */
	enum emu_access kind;
};

/* Starts zeroed, except for @file. */
struct lackey_log {
	FILE *file;
	u64 lines;
	u64 accesses;
	u64 instructions;	/* the accesses that are fetches */
	u64 foreign_lines;	/* neither accesses nor valgrind's own */
	u64 first_foreign_line;
	u32 pid;		/* 0 if the log does not say */
	bool several_pids;
	char command[4096];	/* as valgrind shows it; may be empty */

	bool has_banner;
	u64 accesses_at_message;	/* @accesses at valgrind's latest message */
	bool at_eof;
	bool unterminated;	/* the buffer's last newline was added here */
	/* [next, whole) is whole lines, and [whole, end) the start of another. */
	size_t next;
	size_t whole;
	size_t end;
	char buffer[LACKEY_BUFFER + 1];
};

/* Returns 1 with the next access, or 0 at the end of a log that is whole. */
int lackey_next(struct lackey_log *log, struct lackey_access *access, struct tlbtrap_error *error);

#endif /* REPLAY_LACKEY_LINES_H */
