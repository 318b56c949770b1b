/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A child that waits for tlbtrap_launch_go() before it executes a program, so that its tool
 * can attach to it or set itself up first. Not part of the API.
 */
#ifndef LIBTLBTRAP_LAUNCH_H
#define LIBTLBTRAP_LAUNCH_H

#include "tlbtrap.h"

struct tlbtrap_launch {
	pid_t pid;
	int gate;
	struct launch_failure *failure;
};

/* Runs in the child. It returns only on failure, with a status and a filled @error. */
typedef int tlbtrap_become_fn(const void *context, struct tlbtrap_error *error);

/*
 * Exempts the caller from the OOM killer, if it has the privilege, because a tool must outlive the
 * program that it reports on. Children that it launches, before or after, are not exempt.
 */
void tlbtrap_escape_oom_killer(void);

/*
 * Forks the child, and exempts the caller from the OOM killer. The child gets
 * @death_signal, unless that is 0, when the caller dies.
 */
int tlbtrap_launch_prepare(struct tlbtrap_launch *launch, tlbtrap_become_fn *become,
			   const void *context, int death_signal, struct tlbtrap_error *error);
void tlbtrap_launch_go(const struct tlbtrap_launch *launch);
/* Call this instead of tlbtrap_launch_go() to make the child exit, and to reap it. */
void tlbtrap_launch_cancel(const struct tlbtrap_launch *launch);
/*
 * Call this once the child has ended. Returns 0 if the exec succeeded, or else what @become
 * returned.
 */
int tlbtrap_launch_check(const struct tlbtrap_launch *launch, struct tlbtrap_error *error);

#endif /* LIBTLBTRAP_LAUNCH_H */
