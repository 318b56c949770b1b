/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The parts of tlbtrap-measure. Functions that take an @error return an exit
 * status for the tool, and fill @error unless that is 0.
 */
#ifndef TLBTRAP_MEASURE_H
#define TLBTRAP_MEASURE_H

#include <signal.h>
#include <stdbool.h>
#include <stdio.h>

#include "../../common/status.h"
#include "internal.h"
#include "launch.h"
#include "paging_stats.h"
#include "seconds.h"
#include "start.h"

#define NEVER		INT64_MAX

struct request {
	struct tlbtrap_options trap;
	struct start_request start;
	bool supervised;
	bool shows_progress;
	int64_t interval_ns;	/* 0: no intervals */

	char **command;
	const char *paging;
	bool ordered_tables;
	bool no_aslr;
	char *warmup;
	char *driver;

	pid_t pid;
	int64_t duration_ns;	/* 0: until the process exits */

	FILE *output;
	FILE *details;		/* or NULL */
	FILE *trace;		/* or NULL; written through its descriptor */
};

/* intervals.c: the totals over time, in memory that is taken beforehand. */

struct intervals {
	int64_t period_ns;
	int64_t start_ns;
	int64_t due_ns;		/* when to call intervals_sample() */
	char *samples;
	size_t sample_size;
	size_t nr_samples;
};

int64_t now_ns(void);
int intervals_prepare(struct intervals *intervals, int64_t period_ns, int attachment,
		      struct tlbtrap_error *error);
void intervals_start(struct intervals *intervals, int64_t start_ns);
int intervals_sample(struct intervals *intervals, int attachment, struct tlbtrap_error *error);
/* Prints the samples, and then @totals as a last sample at @end_ns. */
void intervals_print(const struct intervals *intervals, int64_t end_ns, const char *totals,
		     FILE *file);

/* progress.c */

struct progress {
	int64_t start_ns;
	int64_t due_ns;		/* when to call progress_show() */
	bool is_shown;
};

void progress_start(struct progress *progress, bool wanted, int64_t start_ns);
void progress_show(struct progress *progress, int attachment, int64_t now_ns);
void progress_end(struct progress *progress);

/* watch.c: an attachment, and the one place where the tool sleeps. */

struct watch {
	const struct request *request;
	int signals;
	sigset_t inherited_mask;
	struct sigaction inherited_sigchld;

	int attachment;
	bool final;
	int64_t attached_ns;
	int64_t end_ns;
	struct tlbtrap_recorder *recorder;
	struct intervals intervals;
	struct start start;
	struct progress progress;
	struct paging_stats paging_before;

	/* The first failure to record or to sample. The tool has detached because of it. */
	bool broken;
	struct tlbtrap_error failure;
};

/* Says "cannot ACTION", with errno's text. */
int failed(struct tlbtrap_error *error, const char *action);

/* From here on, signals arrive through watch_wait(). */
int watch_open(struct watch *watch, const struct request *request, struct tlbtrap_error *error);
/* For a child that is about to exec: undoes watch_open()'s changes. */
void watch_restore_signals(const struct watch *watch);
int watch_attach(struct watch *watch, pid_t pid, struct tlbtrap_error *error);
/*
 * Records and samples until a signal comes, and returns its number. Returns 0
 * when the counts become final, and at @deadline_ns.
 */
int watch_wait(struct watch *watch, int64_t deadline_ns);
void watch_detach(struct watch *watch);
/* Detaches, ends the trace, and writes @ending, the counters and the details. */
int watch_finish(struct watch *watch, const char *ending, struct tlbtrap_error *error);
/* Like watch_finish(), for a run that @signo has cut short. */
int watch_finish_interrupted(struct watch *watch, int signo, struct tlbtrap_error *error);

/* child.c: the programs that the tool starts. */

struct child {
	struct tlbtrap_launch launch;
	bool ended;
	int wait_status;
};

/* Starts the request's command, trapped from its first instruction. */
int child_start_trapped(struct child *child, struct watch *watch, struct tlbtrap_error *error);
/* Starts a shell command line, untrapped and under the default paging policy. */
int child_start_beside(struct child *child, char *line, const struct watch *watch,
		       struct tlbtrap_error *error);

/* descendants.c: the processes below this one. */

struct survey {
	bool asleep;		/* no thread runs or waits for a disk */
	bool listening;		/* some process has a listening socket */
};

struct survey descendants_survey(void);
void descendants_signal(int signo);

/* copies.c */

/* Copies a file to @folder, where it gets @name only once it is whole. */
bool copy_whole(const char *path, const char *folder, const char *name);

/* target.c and server.c: the three ways to measure. */

int measure_command(const struct request *request, struct tlbtrap_error *error);
int measure_process(const struct request *request, struct tlbtrap_error *error);
int measure_server(const struct request *request, struct tlbtrap_error *error);

#endif /* TLBTRAP_MEASURE_H */
