/* SPDX-License-Identifier: GPL-2.0 */
/* Exit statuses, as a shell gives them. */
#ifndef TLBTRAP_STATUS_H
#define TLBTRAP_STATUS_H

#include <sys/wait.h>

#define STATUS_USAGE		2
#define STATUS_CANNOT_EXECUTE	126
#define STATUS_NOT_FOUND	127
#define STATUS_SIGNAL_BASE	128

/* Converts the wait status of a process that has ended. */
static inline int shell_status(int wait_status)
{
	return WIFSIGNALED(wait_status) ? STATUS_SIGNAL_BASE + WTERMSIG(wait_status) :
					  WEXITSTATUS(wait_status);
}

#endif /* TLBTRAP_STATUS_H */
