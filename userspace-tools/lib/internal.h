/* SPDX-License-Identifier: GPL-2.0 */
/* Shared by the library and the commands built on it. Not part of the API. */
#ifndef LIBTLBTRAP_INTERNAL_H
#define LIBTLBTRAP_INTERNAL_H

#include "tlbtrap.h"

#define TLBTRAP_STOCK_KERNEL \
	"this kernel lacks the tlbtrap patches: use `tlbtrap run` or `tlbtrap vm`, which boot one that has them"

/* Fills @error, which may be NULL, and returns -@errnum. */
__attribute__((__format__(__printf__, 3, 4)))
int tlbtrap_fail(struct tlbtrap_error *error, int errnum, const char *format, ...);

/* tlbtrap_attach() without the probe. */
int tlbtrap_attach_unprobed(pid_t pid, const struct tlbtrap_options *options,
			    struct tlbtrap_error *error);

/* Fails, and says why, if @engine cannot work on this machine. */
int tlbtrap_probe_engine(unsigned int engine, struct tlbtrap_error *error);

int tlbtrap_parse_pid(const char *text, pid_t *pid, struct tlbtrap_error *error);

/*
 * tlbtrap_check_program() fails as tlbtrap_exec() would if there is no such program or it
 * is not executable. Both then return the shell's status: 127 or 126.
 */
int tlbtrap_check_program(const char *name, struct tlbtrap_error *error);
int tlbtrap_exec(char *const argv[], struct tlbtrap_error *error);

#endif /* LIBTLBTRAP_INTERNAL_H */
