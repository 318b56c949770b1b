// SPDX-License-Identifier: GPL-2.0
/*
 * The totals over time. The samples are kept in a fixed buffer, because a growing file or
 * heap would take frames from among the program's. When the buffer is full, every other
 * sample goes and the period doubles; samples are totals, so no count is lost.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "measure.h"

#define MAX_SAMPLES	1024
#define MAX_DIGITS	20
/* Room for the counters that appear only in the final totals. */
#define SPARE_BYTES	512

struct sample {
	int64_t time_ns;
	char totals[];
};

int64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

static struct sample *sample_at(const struct intervals *intervals, size_t index)
{
	return (struct sample *)(intervals->samples + index * intervals->sample_size);
}

int intervals_prepare(struct intervals *intervals, int64_t period_ns, int attachment,
		      struct tlbtrap_error *error)
{
	size_t size = sizeof(struct sample) + SPARE_BYTES;
	char *totals;

	*intervals = (struct intervals){ .period_ns = period_ns, .due_ns = NEVER };
	if (!period_ns)
		return 0;

	if (tlbtrap_read_stats(attachment, &totals, error))
		return EXIT_FAILURE;
	for (const char *c = totals; *c; c++)
		size += *c == '\n' ? MAX_DIGITS : 1;
	free(totals);

	intervals->sample_size = size - size % sizeof(struct sample);
	intervals->samples = mmap(NULL, MAX_SAMPLES * intervals->sample_size,
				  PROT_READ | PROT_WRITE,
				  MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	return intervals->samples == MAP_FAILED ? failed(error, "make room for the intervals") : 0;
}

void intervals_start(struct intervals *intervals, int64_t start_ns)
{
	intervals->start_ns = start_ns;
	if (intervals->period_ns)
		intervals->due_ns = intervals->start_ns + intervals->period_ns;
}

static void keep_every_other_sample(struct intervals *intervals)
{
	intervals->nr_samples /= 2;
	for (size_t i = 0; i < intervals->nr_samples; i++)
		memcpy(sample_at(intervals, i), sample_at(intervals, 2 * i + 1),
		       intervals->sample_size);
	intervals->period_ns *= 2;
}

int intervals_sample(struct intervals *intervals, int attachment, struct tlbtrap_error *error)
{
	struct sample *sample = sample_at(intervals, intervals->nr_samples);
	size_t room = intervals->sample_size - sizeof(*sample), length = 0;
	int64_t elapsed_ns = now_ns() - intervals->start_ns;
	ssize_t got;

	while ((got = pread(attachment, sample->totals + length, room - length, length)) > 0)
		length += got;
	if (length == room)
		errno = EOVERFLOW;
	if (got < 0 || length == room)
		return failed(error, "read an interval's counters");
	sample->totals[length] = '\0';
	sample->time_ns = elapsed_ns;

	if (++intervals->nr_samples == MAX_SAMPLES)
		keep_every_other_sample(intervals);

	/* A late wake-up makes one longer interval, not a burst of short ones. */
	intervals->due_ns = intervals->start_ns +
			    (elapsed_ns / intervals->period_ns + 1) * intervals->period_ns;
	return 0;
}

static void print_sample(int64_t time_ns, const char *totals, FILE *file)
{
	fprintf(file, "[interval %" PRId64 "]\n%s", time_ns, totals);
}

void intervals_print(const struct intervals *intervals, int64_t end_ns, const char *totals,
		     FILE *file)
{
	if (!intervals->period_ns)
		return;
	for (size_t i = 0; i < intervals->nr_samples; i++)
		print_sample(sample_at(intervals, i)->time_ns, sample_at(intervals, i)->totals,
			     file);
	print_sample(end_ns - intervals->start_ns, totals, file);
}
