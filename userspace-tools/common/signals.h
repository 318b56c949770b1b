/* SPDX-License-Identifier: GPL-2.0 */
/* The signals that ask a tool to end. It blocks them, so that it lives to write its report. */
#ifndef TLBTRAP_SIGNALS_H
#define TLBTRAP_SIGNALS_H

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>

static inline bool is_ignored(int signo)
{
	struct sigaction action;

	return !sigaction(signo, NULL, &action) && action.sa_handler == SIG_IGN;
}

static inline sigset_t ending_signals(void)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGQUIT);
	sigaddset(&signals, SIGTERM);
	/* Blocking SIGHUP would undo nohup: a blocked signal is queued even if it is ignored. */
	if (!is_ignored(SIGHUP))
		sigaddset(&signals, SIGHUP);
	return signals;
}

#endif /* TLBTRAP_SIGNALS_H */
