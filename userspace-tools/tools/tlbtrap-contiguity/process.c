// SPDX-License-Identifier: GPL-2.0
/* Sampling a process that already runs. It is never stopped. */
#include <sys/prctl.h>
#include <unistd.h>

#include "contiguity.h"

/* An exit is noticed within this time, however long the interval is. */
#define LOOK_NS (NS_PER_S / 10)
#define EXEC_ATTEMPTS 200
#define EXEC_WAIT_US 10000

/* @statm was opened at the start, so it cannot belong to a later process with the same PID. */
static bool has_memory(int statm)
{
	char first;

	return pread(statm, &first, 1, 0) == 1 && first != '0';
}

/* In the middle of an exec, a live process has no pages for a moment. */
static void take_first_sample(pid_t pid, int statm)
{
	for (int attempt = 1; !series_sample(pid, 0); attempt++) {
		if (!has_memory(statm) || attempt == EXEC_ATTEMPTS)
			die("process %d has no memory: it has ended, or is a kernel thread", pid);
		usleep(EXEC_WAIT_US);
	}
}

int sample_process(const struct request *request)
{
	int statm = open_process_file(request->pid, "statm");
	sigset_t signals = block_ending_signals();
	uint64_t origin_ns, due_ns, deadline_ns;
	bool last = false;

	if (statm < 0)
		die("no process has PID %d", request->pid);
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	sampling_prepare(request, NULL);

	origin_ns = now_ns();
	deadline_ns = deadline_after(origin_ns, request->duration_ns);
	take_first_sample(request->pid, statm);
	due_ns = next_due(origin_ns, request->interval_ns);

	while (request->duration_ns && !last) {
		uint64_t until_ns = smaller(smaller(due_ns, deadline_ns), now_ns() + LOOK_NS), now;

		last = wait_for_signal(&signals, until_ns);
		if (!has_memory(statm))
			break;
		now = now_ns();
		last |= now >= deadline_ns;
		if (last || now >= due_ns) {
			series_sample(request->pid, now - origin_ns);
			due_ns = next_due(now, request->interval_ns);
		}
	}
	output_count("format_version", FORMAT_VERSION);
	series_print();
	return EXIT_SUCCESS;
}
