// SPDX-License-Identifier: GPL-2.0
/* The "key value" lines that tlbtrap-faults prints. */
#include <cpuid.h>
#include <stdbool.h>
#include <string.h>

#include "faults.h"

#define HYPERVISOR_LEAF	0x40000000
#define QEMU_EMULATOR	"TCGTCGTCGTCG"

static bool is_emulated(void)
{
	unsigned int last_leaf, name[3];

	__cpuid(HYPERVISOR_LEAF, last_leaf, name[0], name[1], name[2]);
	return !memcmp(name, QEMU_EMULATOR, sizeof(name));
}

static void print_series(FILE *file, const char *name, __u64 events, const struct histogram *times)
{
	fprintf(file, "%s %llu\n", name, events);
	fprintf(file, "%s.lost %llu\n", name, events - times->count);
	fprintf(file, "%s.total_ns %llu\n", name, times->total_ns);
	fprintf(file, "%s.mean_ns %llu\n", name, times->count ? times->total_ns / times->count : 0);
	fprintf(file, "%s.p50_ns %llu\n", name, histogram_quantile(times, 500));
	fprintf(file, "%s.p90_ns %llu\n", name, histogram_quantile(times, 900));
	fprintf(file, "%s.p99_ns %llu\n", name, histogram_quantile(times, 990));
	fprintf(file, "%s.p999_ns %llu\n", name, histogram_quantile(times, 999));
	fprintf(file, "%s.max_ns %llu\n", name, times->max_ns);
}

void print_report(const struct totals *totals, FILE *file)
{
	const __u64 *counters = totals->counters;
	__u64 faults = counters[READ_FAULTS] + counters[WRITE_FAULTS] + counters[INSTRUCTION_FAULTS];
	struct histogram pooled = totals->times[FAULT_TIMES];

	fprintf(file, "emulated %d\n", is_emulated());
	fprintf(file, "lost_tasks %llu\n", counters[LOST_TASKS]);

	print_series(file, "faults", faults, &totals->times[FAULT_TIMES]);
	fprintf(file, "faults.read %llu\n", counters[READ_FAULTS]);
	fprintf(file, "faults.write %llu\n", counters[WRITE_FAULTS]);
	fprintf(file, "faults.instruction %llu\n", counters[INSTRUCTION_FAULTS]);
	fprintf(file, "faults.kernel_mode %llu\n", counters[KERNEL_MODE_FAULTS]);
	fprintf(file, "faults.major %llu\n", counters[MAJOR_FAULTS]);
	fprintf(file, "faults.failed %llu\n", counters[FAILED_FAULTS]);
	fprintf(file, "faults.retries %llu\n", counters[RETRIES]);

	print_series(file, "populations", counters[POPULATIONS], &totals->times[POPULATION_TIMES]);
	fprintf(file, "populations.probes %d\n", totals->population_probes);

	histogram_merge(&pooled, &totals->times[POPULATION_TIMES]);
	print_series(file, "pooled", faults + counters[POPULATIONS], &pooled);
}
