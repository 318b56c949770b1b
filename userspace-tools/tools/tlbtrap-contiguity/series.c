// SPDX-License-Identifier: GPL-2.0
/*
 * The samples of a run, their average and their peak. Nothing is written until
 * the end, because a file's pages would come from among the program's.
 */
#include "contiguity.h"

#define MAX_LISTED	1024
#define NR_FIGURES	(sizeof(struct figures) / sizeof(double))

struct sample {
	uint64_t time_ns;
	pid_t pid;
	union {
		struct figures figures;
		double values[NR_FIGURES];
	};
};

static struct sample listed[MAX_LISTED], last, peak, weighted_sum;
static uint64_t nr_samples, nr_listed, list_every = 1;

static void list(const struct sample *sample)
{
	if (nr_samples % list_every)
		return;
	if (nr_listed == MAX_LISTED) {
		for (nr_listed = 0; nr_listed < MAX_LISTED / 2; nr_listed++)
			listed[nr_listed] = listed[2 * nr_listed];
		list_every *= 2;
	}
	listed[nr_listed++] = *sample;
}

bool series_sample(pid_t pid, uint64_t time_ns)
{
	struct sample sample = { .time_ns = time_ns, .pid = pid };

	if (!take_sample(pid, &sample.figures))
		return false;
	/* A sample stands for the time since the one before it. */
	for (size_t i = 0; i < NR_FIGURES; i++)
		weighted_sum.values[i] += sample.values[i] * (time_ns - last.time_ns);
	if (sample.figures.measured.pages >= peak.figures.measured.pages)
		peak = sample;
	list(&sample);
	last = sample;
	nr_samples++;
	return true;
}

static void print_sample(const char *prefix, const struct sample *sample)
{
	fprintf(output, "%s.time_ns %" PRIu64 "\n", prefix, sample->time_ns);
	fprintf(output, "%s.pid %d\n", prefix, sample->pid);
	print_figures(prefix, &sample->figures);
}

void series_print(void)
{
	struct sample average = last;
	char prefix[32];

	output_count("samples", nr_samples);
	if (!nr_samples)
		return;
	for (size_t i = 0; last.time_ns && i < NR_FIGURES; i++)
		average.values[i] = weighted_sum.values[i] / last.time_ns;
	print_figures("average", &average.figures);
	print_sample("peak", &peak);
	for (uint64_t i = 0; i < nr_listed; i++) {
		snprintf(prefix, sizeof(prefix), "sample.%" PRIu64, i * list_every);
		print_sample(prefix, &listed[i]);
	}
}

uint64_t next_due(uint64_t began_ns, uint64_t interval_ns)
{
	/* Sampling holds up the program's mmap() calls, so it gets half of the time at most. */
	uint64_t twice_the_cost = 2 * (now_ns() - began_ns);

	return began_ns + (twice_the_cost > interval_ns ? twice_the_cost : interval_ns);
}

int wait_for_signal(const sigset_t *signals, uint64_t deadline_ns)
{
	uint64_t left_ns = deadline_ns - smaller(now_ns(), deadline_ns);
	struct timespec left = { left_ns / NS_PER_S, left_ns % NS_PER_S };
	int signo = sigtimedwait(signals, NULL, deadline_ns == NEVER ? NULL : &left);

	return signo < 0 ? 0 : signo;
}
