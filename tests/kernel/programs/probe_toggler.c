// SPDX-License-Identifier: GPL-2.0
/*
 * probe_toggler SECONDS: arms and disarms a kprobe on code that another CPU is
 * running. Prints how often a call afterwards ran the code as it was before.
 *
 * The race needs both virtual CPUs on the host's cores at once. On a busy host
 * that comes in spells, and rounds outside them are slow, so a time is set.
 */
#include <err.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static void pin(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		err(1, "cannot run on CPU %d", cpu);
}

static void *call_for_ever(void *pinned)
{
	pin(1);
	pthread_barrier_wait(pinned);
	for (;;)
		getppid();
	return NULL;
}

/* Returns a counter of this thread's hits. */
static int open_probe(void)
{
	struct perf_event_attr probe = {
		.size = sizeof(probe),
		.kprobe_func = (uintptr_t)"__x64_sys_getppid",
	};
	FILE *type = fopen("/sys/bus/event_source/devices/kprobe/type", "r");
	int counter;

	if (!type || fscanf(type, "%u", &probe.type) != 1)
		err(1, "the kernel has no kprobe events");
	counter = syscall(SYS_perf_event_open, &probe, 0, -1, -1, 0);
	if (counter < 0)
		err(1, "cannot probe getppid()");
	return counter;
}

static uint64_t hits_of_one_call(int counter)
{
	uint64_t before, after;

	if (read(counter, &before, sizeof(before)) < 0)
		err(1, "cannot read the counter");
	getppid();
	if (read(counter, &after, sizeof(after)) < 0)
		err(1, "cannot read the counter");
	return after - before;
}

int main(int argc, char **argv)
{
	/* Unlike closing the probe, this switch waits for no grace period. */
	int enabled = open("/sys/kernel/debug/kprobes/enabled", O_WRONLY);
	int counter = open_probe(), wrong[2] = {};
	pthread_barrier_t pinned;
	pthread_t caller;

	pthread_barrier_init(&pinned, NULL, 2);
	if (argc != 2 || enabled < 0 || pthread_create(&caller, NULL, call_for_ever, &pinned))
		err(1, "cannot start");
	pin(0);
	pthread_barrier_wait(&pinned);
	for (time_t end = time(NULL) + atoi(argv[1]); time(NULL) <= end;) {
		for (unsigned int armed = 0; armed <= 1; armed++) {
			if (write(enabled, armed ? "1" : "0", 1) != 1)
				err(1, "cannot switch the probes");
			wrong[armed] += hits_of_one_call(counter) != armed;
		}
	}
	printf("stale_breakpoints %d\nmissed_breakpoints %d\n", wrong[0], wrong[1]);
	return 0;
}
