/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of tlbtrap-faults. On failure each prints one line and exits. */
#ifndef TLBTRAP_FAULTS_H
#define TLBTRAP_FAULTS_H

#include <stdio.h>
#include <sys/types.h>

#include "maps.h"

struct totals {
	__u64 counters[NR_COUNTERS];
	struct histogram times[NR_SERIES];
	int population_probes;
};

/* probes.c: the BPF programs, which are detached when this process exits. */

struct probes {
	struct bpf_object *object;
	int population_probes;
};

/* @population_function must exist. NULL means eager paging's function, which may be absent. */
struct probes probes_attach(const char *population_function);
/* Starts counting @pid's threads, and the children that they start from now on. */
void probes_follow(const struct probes *probes, pid_t pid);
/* Stops counting, and reads the maps. */
void probes_finish(const struct probes *probes, struct totals *totals);

/* target.c: the two ways to measure. */

/* Returns the command's status, as a shell gives it. @paging may be NULL. */
int run_command(const struct probes *probes, char **argv, const char *paging);
/* Returns a pidfd. */
int open_process(pid_t pid);
/* Watches until the process ends, a signal comes, or @duration_ns passes (0 for no limit). */
void watch_process(const struct probes *probes, pid_t pid, int pidfd, int64_t duration_ns);

/* report.c */

void print_report(const struct totals *totals, FILE *file);

#endif /* TLBTRAP_FAULTS_H */
