// SPDX-License-Identifier: GPL-2.0
/*
 * Measuring a server: start it untrapped, wait until it is ready,
 * run the warm-up, count while the driver runs, and stop everything.
 */
#include <errno.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../../common/signals.h"
#include "measure.h"

#define LOOKS_PER_S		10
#define LOOK_NS			(NS_PER_S / LOOKS_PER_S)
/*
 * A server with no socket is ready once it was asleep at IDLE_LOOKS of the last RECENT_LOOKS
 * looks.
 */
#define IDLE_LOOKS		27
#define RECENT_LOOKS		30
/* When to assume that a server is ready: one that listens but never sleeps, and any other. */
#define LISTENING_LIMIT_S	10
#define READY_LIMIT_S		60
/* From SIGTERM to SIGKILL, and from SIGKILL to giving up. */
#define GRACE_S			5

struct service {
	struct watch watch;
	struct child server;
	struct child client;	/* the warm-up, and then the driver */
	const char *phase;	/* for messages */
	bool counting;
	int interruption;	/* the signal that has ended the run, or 0 */
};

static void note_end(struct child *child, pid_t pid, int wait_status)
{
	if (child->launch.pid == pid && !child->ended) {
		child->ended = true;
		child->wait_status = wait_status;
	}
}

/* Also reaps the orphans that have come to us. Returns whether any child is left. */
static bool reap(struct service *service)
{
	int wait_status;
	pid_t pid;

	while ((pid = waitpid(-1, &wait_status, WNOHANG)) > 0) {
		note_end(&service->server, pid, wait_status);
		note_end(&service->client, pid, wait_status);
	}
	return !pid;
}

static int describe_end(const struct child *child, const char *who, const char *when,
			struct tlbtrap_error *error)
{
	int status = tlbtrap_launch_check(&child->launch, error);
	bool killed = WIFSIGNALED(child->wait_status);

	if (status)
		return status;
	tlbtrap_fail(error, 0, "the %s %s %d%s", who,
		     killed ? "was killed by signal" : "exited with status",
		     killed ? WTERMSIG(child->wait_status) : WEXITSTATUS(child->wait_status), when);
	return EXIT_FAILURE;
}

/* A first process that exits with 0 while its children are trapped has become a daemon. */
static int check_server(struct service *service, struct tlbtrap_error *error)
{
	const struct child *server = &service->server;
	struct watch *watch = &service->watch;
	int64_t deadline_ns = now_ns() + GRACE_S * NS_PER_S;

	if (watch->broken || (!watch->final && !(server->ended && server->wait_status)))
		return 0;

	/* The counts become final a moment before the exit status is available. */
	while (reap(service) && !server->ended && now_ns() < deadline_ns)
		watch_wait(watch, deadline_ns);
	if (server->ended)
		return describe_end(server, "server", service->phase, error);
	tlbtrap_fail(error, 0, "the server could no longer be trapped%s", service->phase);
	return EXIT_FAILURE;
}

/* Sleeps until something happens, and fails if the run cannot go on. */
static int wait_once(struct service *service, int64_t deadline_ns, struct tlbtrap_error *error)
{
	int signo = watch_wait(&service->watch, deadline_ns);

	/* A shell's background job ignores SIGINT, which reaches a signalfd even so. */
	if (signo && signo != SIGCHLD && !is_ignored(signo)) {
		service->interruption = signo;
		tlbtrap_fail(error, 0, "interrupted by signal %d%s", signo, service->phase);
		return STATUS_SIGNAL_BASE + signo;
	}
	reap(service);
	return check_server(service, error);
}

static int wait_until(struct service *service, int64_t deadline_ns, struct tlbtrap_error *error)
{
	int status = 0;

	while (!status && now_ns() < deadline_ns)
		status = wait_once(service, deadline_ns, error);
	return status;
}

/* Listening alone is not enough: redis, for example, listens first and then loads its data. */
static int wait_until_ready(struct service *service, struct tlbtrap_error *error)
{
	int64_t limit_ns = now_ns() + READY_LIMIT_S * NS_PER_S;
	int looks_listening = 0;
	uint64_t asleep = 0;	/* a bit for each look, with the last one lowest */

	service->phase = " before it was ready";
	while (now_ns() < limit_ns) {
		int status = wait_until(service, now_ns() + LOOK_NS, error);
		struct survey survey;

		if (status)
			return status;
		survey = descendants_survey();
		asleep = (asleep << 1 | survey.asleep) & ((1ULL << RECENT_LOOKS) - 1);
		looks_listening = survey.listening ? looks_listening + 1 : 0;

		if ((looks_listening >= 2 && (asleep & 3) == 3) ||
		    looks_listening >= LISTENING_LIMIT_S * LOOKS_PER_S ||
		    __builtin_popcountll(asleep) >= IDLE_LOOKS)
			return 0;
	}
	fprintf(stderr, "The server has neither listened nor gone idle in %d seconds; going on\n",
		READY_LIMIT_S);
	return 0;
}

static int run_client(struct service *service, char *line, const char *who,
		      struct tlbtrap_error *error)
{
	struct child *client = &service->client;
	int status = child_start_beside(client, line, &service->watch, error);

	while (!status && !client->ended)
		status = wait_once(service, NEVER, error);
	if (status || !client->wait_status)
		return status;

	/*
	 * A server's death also kills its clients, which may be reaped first, so wait
	 * before blaming them.
	 */
	return wait_until(service, now_ns() + 2 * LOOK_NS, error) ?:
	       describe_end(client, who, "", error);
}

static int drive(struct service *service, struct tlbtrap_error *error)
{
	struct watch *watch = &service->watch;
	const struct request *request = watch->request;
	int status = wait_until_ready(service, error);

	if (!status && request->warmup) {
		service->phase = " during the warm-up";
		status = run_client(service, request->warmup, "warm-up", error);
	}
	if (status || watch->broken)
		return status;

	service->phase = " while the driver ran";
	if (tlbtrap_control(watch->attachment, TLBTRAP_START, error))
		return wait_once(service, 0, error) ?: EXIT_FAILURE;
	service->counting = true;
	intervals_start(&watch->intervals, now_ns());
	return run_client(service, request->driver, "driver", error);
}

static bool all_end_by(struct service *service, int64_t deadline_ns)
{
	while (reap(service)) {
		if (now_ns() >= deadline_ns)
			return false;
		watch_wait(&service->watch, deadline_ns);
	}
	return true;
}

/* Ends the server, and whatever it and the clients have left running. */
static void stop_everything(struct service *service)
{
	descendants_signal(SIGTERM);
	if (all_end_by(service, now_ns() + GRACE_S * NS_PER_S))
		return;

	/* Repeat, because a process may fork while the others are being killed. */
	for (int look = 0; look < GRACE_S * LOOKS_PER_S; look++) {
		descendants_signal(SIGKILL);
		if (all_end_by(service, now_ns() + LOOK_NS))
			return;
	}
	fputs("Some of the server's processes have outlived SIGKILL\n", stderr);
}

/*
 * A shell that execs the tool may leave it children, such as those of ">(tee log)", which
 * are not ours to stop. If there are any, the work goes on in a new, childless process.
 */
static int leave_inherited_children(struct tlbtrap_error *error)
{
	siginfo_t info;
	int wait_status;
	sigset_t blocked;
	pid_t worker;

	if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT))
		return 0;
	worker = fork();
	if (worker < 0)
		return failed(error, "prepare to start the server");
	if (!worker)
		return prctl(PR_SET_PDEATHSIG, SIGTERM) ? failed(error, "watch for signals") : 0;

	sigprocmask(SIG_BLOCK, NULL, &blocked);
	while (waitpid(worker, &wait_status, WNOHANG) != worker) {
		int signo = sigwaitinfo(&blocked, NULL);

		if (signo > 0 && signo != SIGCHLD)
			kill(worker, signo);
	}
	_exit(shell_status(wait_status));
}

int measure_server(const struct request *request, struct tlbtrap_error *error)
{
	struct service service = {};
	int status;

	if (watch_open(&service.watch, request, error))
		return EXIT_FAILURE;
	if (request->supervised && prctl(PR_SET_PDEATHSIG, SIGTERM))
		return failed(error, "watch for signals");
	if (leave_inherited_children(error))
		return EXIT_FAILURE;
	if (prctl(PR_SET_CHILD_SUBREAPER, 1))
		return failed(error, "keep track of the server's processes");
	if (child_start_trapped(&service.server, &service.watch, error))
		return EXIT_FAILURE;

	status = drive(&service, error);
	/* Detach first, so that the server shuts down uncounted and at full speed. */
	watch_detach(&service.watch);
	stop_everything(&service);
	if (service.counting && service.interruption)
		return watch_finish_interrupted(&service.watch, service.interruption, error);
	return status ?: watch_finish(&service.watch, "exit_code 0\n", error);
}
