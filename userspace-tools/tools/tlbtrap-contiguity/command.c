// SPDX-License-Identifier: GPL-2.0
/* Sampling a command from its start to its end. */
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "contiguity.h"

#define GRACE_NS	(5 * NS_PER_S)
/* A program that frees as it grows is sampled again for each 1/100 that it gains. */
#define PEAK_PRECISION	100

struct run {
	const struct request *request;
	pid_t pid;
	uint64_t origin_ns;	/* the start, moved on by the time stopped for samples */
	uint64_t due_ns;
	uint64_t deadline_ns;
	uint64_t sampled_rss;	/* the highest RSS at any sample */
	bool started;		/* the command has executed its program */
	bool expired;
	bool ended;
	int status;
};

static void sample(struct run *run, uint64_t began_ns)
{
	pid_t pid = tracees_largest();
	uint64_t rss = read_rss(pid).pages;

	if (series_sample(pid, began_ns - run->origin_ns) && rss > run->sampled_rss)
		run->sampled_rss = rss;
}

static void sample_before_loss(struct run *run, pid_t tid, bool exiting)
{
	uint64_t began_ns = now_ns(), rss = read_rss(tid).pages;
	uint64_t margin = exiting ? 0 : run->sampled_rss / PEAK_PRECISION;

	/* The command's own exit is always sampled, because that sample closes the average. */
	if (rss <= run->sampled_rss + margin && !(exiting && tid == run->pid))
		return;
	sample(run, began_ns);
	run->origin_ns += now_ns() - began_ns;
}

/* Serves one wait status of a tracee. Returns false if there was none. */
static bool serve_event(struct run *run)
{
	int status;
	pid_t tid = waitpid(-1, &status, WNOHANG | __WALL);

	if (tid <= 0)
		return false;
	if (tracees_note(tid, status) && run->started && !run->expired)
		sample_before_loss(run, tid, stop_event(status) == PTRACE_EVENT_EXIT);
	run->started |= stop_event(status) == PTRACE_EVENT_EXEC;
	tracees_resume(tid, status);
	if (tid == run->pid && !WIFSTOPPED(status)) {
		run->ended = true;
		run->status = status;
	}
	return true;
}

static void serve_timers(struct run *run)
{
	uint64_t now = now_ns();

	if (now < smaller(run->due_ns, run->deadline_ns))
		return;
	if (run->expired) {
		tracees_signal(SIGKILL);
		run->deadline_ns = NEVER;
		return;
	}
	if (run->started)
		sample(run, now);
	run->due_ns = next_due(now, run->request->interval_ns);
	if (now >= run->deadline_ns) {
		run->expired = true;
		run->due_ns = NEVER;
		run->deadline_ns = now_ns() + GRACE_NS;
		tracees_signal(SIGTERM);
		tracees_signal(SIGCONT);
	}
}

static void follow(struct run *run, const sigset_t *signals)
{
	while (!run->ended) {
		uint64_t until_ns = serve_event(run) ? 0 : smaller(run->due_ns, run->deadline_ns);
		int signo = wait_for_signal(signals, until_ns);

		/*
		 * SIGINT and SIGQUIT are not passed on: the terminal sends them to the
		 * command too.
		 */
		if (!run->ended && (signo == SIGTERM || signo == SIGHUP || signo == SIGPWR))
			kill(run->pid, signo);
		if (!run->ended)
			serve_timers(run);
	}
}

int sample_command(const struct request *request)
{
	static struct free_runs free_runs;
	struct tlbtrap_launch command = command_prepare(request->command, request->paging);
	struct run run = { .request = request, .pid = command.pid, .started = !request->stops };
	sigset_t signals = block_signals();
	int status;

	sampling_prepare(request, &free_runs);
	tracees_begin(command.pid, request->stops);
	/* A page on a per-CPU list hides its free block, which a placement would still find. */
	if (has_contiguity_map())
		drain_per_cpu_lists();
	free_runs_read(&free_runs, request->kpageflags);

	run.origin_ns = now_ns();
	run.due_ns = run.origin_ns + request->interval_ns;
	run.deadline_ns = deadline_after(run.origin_ns, request->duration_ns);
	tlbtrap_launch_go(&command);
	follow(&run, &signals);

	status = command_status(&command, run.status);
	output_count("format_version", FORMAT_VERSION);
	output_count("exit_status", run.expired ? EXIT_SUCCESS : status);
	output_count("expired", run.expired);
	free_runs_print(&free_runs);
	series_print();
	return run.expired ? EXIT_SUCCESS : status;
}
