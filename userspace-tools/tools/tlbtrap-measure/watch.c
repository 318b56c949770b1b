// SPDX-License-Identifier: GPL-2.0
/*
 * An attachment, from the tool's side. Trapped threads stand still while the
 * trace's ring is full, so whatever the tool waits for, it waits in watch_wait().
 */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "../../common/signals.h"
#include "measure.h"
#include "recorder.h"

int failed(struct tlbtrap_error *error, const char *action)
{
	tlbtrap_fail(error, errno, "cannot %s: %m", action);
	return EXIT_FAILURE;
}

int watch_open(struct watch *watch, const struct request *request, struct tlbtrap_error *error)
{
	/* If SIGCHLD were ignored, the kernel would discard the command's status. */
	static const struct sigaction deliver = { .sa_handler = SIG_DFL };
	sigset_t blocked = ending_signals();

	*watch = (struct watch){ .request = request, .attachment = -1 };
	tlbtrap_escape_oom_killer();
	sigaction(SIGCHLD, &deliver, &watch->inherited_sigchld);

	/* Blocked signals are taken synchronously, and their dispositions stay as they are. */
	sigaddset(&blocked, SIGCHLD);
	sigaddset(&blocked, SIGPWR);
	watch->signals = signalfd(-1, &blocked, SFD_CLOEXEC | SFD_NONBLOCK);
	if (watch->signals < 0)
		return failed(error, "watch for signals");

	/* A trace that cannot be written is an error to report, not the tool's death. */
	sigaddset(&blocked, SIGPIPE);
	sigaddset(&blocked, SIGXFSZ);
	/*
	 * Programs send these to their parents, and the tool is the parent of a server's
	 * orphans.
	 */
	sigaddset(&blocked, SIGALRM);
	sigaddset(&blocked, SIGUSR1);
	sigaddset(&blocked, SIGUSR2);
	sigprocmask(SIG_BLOCK, &blocked, &watch->inherited_mask);
	return start_open(&watch->start, &request->start, error);
}

void watch_restore_signals(const struct watch *watch)
{
	sigaction(SIGCHLD, &watch->inherited_sigchld, NULL);
	sigprocmask(SIG_SETMASK, &watch->inherited_mask, NULL);
}

int watch_attach(struct watch *watch, pid_t pid, struct tlbtrap_error *error)
{
	const struct request *request = watch->request;

	paging_stats_read(&watch->paging_before);
	watch->attachment = tlbtrap_attach(pid, &request->trap, error);
	if (watch->attachment < 0)
		return EXIT_FAILURE;
	watch->attached_ns = now_ns();
	start_attached(&watch->start, watch->attachment, pid, watch->attached_ns);
	progress_start(&watch->progress, request->shows_progress, watch->attached_ns);
	if (request->trace && tlbtrap_recorder_open(&watch->recorder, watch->attachment,
						    fileno(request->trace), error))
		return EXIT_FAILURE;
	if (intervals_prepare(&watch->intervals, request->interval_ns, watch->attachment, error))
		return EXIT_FAILURE;

	/*
	 * Take every page fault now, because a later fault would take a frame from among the
	 * program's. This fails without the privilege to lock, which risks only a few pages.
	 */
	mlockall(MCL_CURRENT);
	return 0;
}

static void become_final(struct watch *watch)
{
	if (watch->final)
		return;
	watch->final = true;
	watch->end_ns = now_ns();
	watch->intervals.due_ns = NEVER;
	watch->start.due_ns = NEVER;
	progress_end(&watch->progress);
}

void watch_detach(struct watch *watch)
{
	become_final(watch);
	if (tlbtrap_detach(watch->attachment, watch->broken ? NULL : &watch->failure))
		watch->broken = true;
}

static void serve_attachment(struct watch *watch, short events)
{
	if (events & POLLHUP) {
		become_final(watch);
		return;
	}
	if (now_ns() >= watch->progress.due_ns)
		progress_show(&watch->progress, watch->attachment, now_ns());
	if (((events & POLLIN) && tlbtrap_recorder_drain(watch->recorder, &watch->failure)) ||
	    (now_ns() >= watch->intervals.due_ns &&
	     intervals_sample(&watch->intervals, watch->attachment, &watch->failure))) {
		/* The program is not at fault, and runs on untrapped. */
		watch->broken = true;
		watch_detach(watch);
	}
}

static void poll_until(struct pollfd *events, nfds_t nr_events, int64_t deadline_ns)
{
	int64_t left_ns = deadline_ns - now_ns();
	struct timespec left = {};

	if (left_ns > 0)
		left = (struct timespec){ left_ns / NS_PER_S, left_ns % NS_PER_S };
	/* A failure sets no event, so the caller simply polls again. */
	ppoll(events, nr_events, deadline_ns == NEVER ? NULL : &left, NULL);
}

int watch_wait(struct watch *watch, int64_t deadline_ns)
{
	bool was_final = watch->final;

	do {
		struct pollfd events[2 + START_STREAMS] = {
			{ .fd = watch->signals, .events = POLLIN },
			{ .fd = was_final ? -1 : watch->attachment,
			  .events = POLLPRI | (watch->recorder ? POLLIN : 0) },
		};
		int64_t due_ns = MIN(MIN(watch->intervals.due_ns, watch->start.due_ns),
				     MIN(watch->progress.due_ns, deadline_ns));
		struct signalfd_siginfo signal;

		start_prepare_poll(&watch->start, events + 2);
		poll_until(events, 2 + START_STREAMS, due_ns);
		start_serve(&watch->start, events + 2, events[1].revents & POLLPRI, now_ns());
		if (!was_final)
			serve_attachment(watch, events[1].revents);
		if (events[0].revents && read(watch->signals, &signal, sizeof(signal)) > 0)
			return signal.ssi_signo;
	} while (watch->final == was_final && now_ns() < deadline_ns);
	return 0;
}

static int copy_view(const struct watch *watch, unsigned int view, struct tlbtrap_error *error)
{
	char *text;

	if (tlbtrap_read_view(watch->attachment, view, &text, error))
		return EXIT_FAILURE;
	fputs(text, watch->request->details);
	free(text);
	return 0;
}

static int write_details(const struct watch *watch, const char *totals,
			 struct tlbtrap_error *error)
{
	FILE *details = watch->request->details;

	fputs("[config]\n", details);
	if (copy_view(watch, TLBTRAP_VIEW_CONFIG, error) ||
	    copy_view(watch, TLBTRAP_VIEW_DEVIATIONS, error))
		return EXIT_FAILURE;
	intervals_print(&watch->intervals, watch->end_ns, totals, details);
	if (copy_view(watch, TLBTRAP_VIEW_PROCESSES, error) ||
	    copy_view(watch, TLBTRAP_VIEW_PROFILE, error) ||
	    copy_view(watch, TLBTRAP_VIEW_PLACEMENT, error))
		return EXIT_FAILURE;
	return ferror(details) || fclose(details) ? failed(error, "write the details") : 0;
}

int watch_finish(struct watch *watch, const char *ending, struct tlbtrap_error *error)
{
	const struct request *request = watch->request;
	char *totals;
	int status;

	watch_detach(watch);
	start_drain(&watch->start);
	if (watch->broken) {
		*error = watch->failure;
		return EXIT_FAILURE;
	}
	if (watch->recorder && tlbtrap_recorder_finish(watch->recorder, error))
		return EXIT_FAILURE;
	if (request->trace && fclose(request->trace))
		return failed(error, "write the trace");
	if (tlbtrap_read_stats(watch->attachment, &totals, error))
		return EXIT_FAILURE;

	status = start_check(&watch->start, totals, error);
	if (!status && request->details)
		status = write_details(watch, totals, error);
	if (!status) {
		fputs(ending, request->output);
		paging_stats_print_gains(&watch->paging_before, request->output);
		fprintf(request->output, "\n%s", totals);
	}
	free(totals);
	return status;
}

int watch_finish_interrupted(struct watch *watch, int signo, struct tlbtrap_error *error)
{
	char ending[32];

	snprintf(ending, sizeof(ending), "interrupted %d\n", signo);
	return watch_finish(watch, ending, error);
}
