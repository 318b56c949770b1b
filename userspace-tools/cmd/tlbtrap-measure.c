// SPDX-License-Identifier: GPL-2.0
/*
 * tlbtrap-measure: the part of `tlbtrap run` and `tlbtrap attach` that runs on
 * the measured machine. It is static C because Python takes seconds to start in
 * the VM, and would take frames from under the program.
 *
 * The output file has "key value" lines about the run (exit_code or signal for
 * a command, error on failure), an empty line, and the final counters. So the
 * exit status here is this tool's own: 0 whenever there are counts.
 */
#include <errno.h>
#include <getopt.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "internal.h"

#define STATUS_USAGE		2
#define PERSONALITY_QUERY	0xffffffff
/* poll() takes milliseconds in an int. */
#define MAX_DURATION_S		2000000

static const char usage[] =
	"usage: tlbtrap-measure [OPTIONS] [--paging POLICY] [--no-aslr] --output FILE -- CMD...\n"
	"       tlbtrap-measure [OPTIONS] --pid PID [--duration SECONDS] --output FILE\n"
	"\n"
	"Trap a process's TLB misses, and write the final counters to FILE.\n"
	"\n"
	"  --tlb PRESET[:key=value,...]   the TLB to model (default: broadwell)\n"
	"  --model NAME[:key=value,...]   repeatable (default: range, spot, segment)\n"
	"  --supervised                   report errors in FILE alone, and detach from PID\n"
	"                                 if the parent dies\n";

struct request {
	struct tlbtrap_options trap;
	const char *output;
	bool supervised;

	char **command;
	const char *paging;
	bool no_aslr;

	pid_t pid;
	int duration_ms;	/* negative: until the process exits */
};

/* Why the child did not become the command; in memory shared with it. */
struct launch_failure {
	int status;
	struct tlbtrap_error error;
};

/* The signal state that this tool changes, and that the command must inherit. */
struct inherited_signals {
	sigset_t mask;
	struct sigaction sigchld;
};

/* Functions that take an @error return an exit status. */
static int failed(struct tlbtrap_error *error, const char *action)
{
	tlbtrap_fail(error, errno, "cannot %s: %m", action);
	return EXIT_FAILURE;
}

static int write_counters(int attachment, FILE *output, struct tlbtrap_error *error)
{
	char *stats;

	if (tlbtrap_detach(attachment, error) || tlbtrap_read_stats(attachment, &stats, error))
		return EXIT_FAILURE;
	fprintf(output, "\n%s", stats);
	free(stats);
	return 0;
}

/* Blocked signals are taken synchronously, and their dispositions stay as they are. */
static void block_signals(sigset_t *blocked, sigset_t *previous)
{
	sigemptyset(blocked);
	sigaddset(blocked, SIGHUP);
	sigaddset(blocked, SIGINT);
	sigaddset(blocked, SIGQUIT);
	sigaddset(blocked, SIGTERM);
	sigprocmask(SIG_BLOCK, blocked, previous);
}

static void take_over_signals(sigset_t *blocked, struct inherited_signals *inherited)
{
	/* Were SIGCHLD ignored, the command's status would be thrown away. */
	static const struct sigaction deliver = { .sa_handler = SIG_DFL };

	sigaction(SIGCHLD, &deliver, &inherited->sigchld);
	block_signals(blocked, &inherited->mask);
	sigaddset(blocked, SIGCHLD);
	sigprocmask(SIG_BLOCK, blocked, NULL);
}

/* Runs in the child, and returns only on failure. */
static int become_command(const struct request *request, int gate,
			  const struct inherited_signals *inherited, struct tlbtrap_error *error)
{
	char go;

	if (read(gate, &go, 1) != 1)
		return failed(error, "wait for the attachment");
	if (request->paging && tlbtrap_set_paging(request->paging, error))
		return EXIT_FAILURE;
	if (request->no_aslr &&
	    personality(personality(PERSONALITY_QUERY) | ADDR_NO_RANDOMIZE) < 0)
		return failed(error, "turn address randomization off");

	sigaction(SIGCHLD, &inherited->sigchld, NULL);
	sigprocmask(SIG_SETMASK, &inherited->mask, NULL);
	return tlbtrap_exec(request->command, error);
}

/* SIGINT and SIGQUIT are not passed on: the terminal sends them to the command too. */
static int wait_for_command(pid_t child, const sigset_t *blocked)
{
	int wait_status;

	do {
		int signo = sigwaitinfo(blocked, NULL);

		if (signo == SIGTERM || signo == SIGHUP)
			kill(child, signo);
	} while (waitpid(child, &wait_status, WNOHANG) != child);
	return wait_status;
}

static int measure_command(const struct request *request, FILE *output,
			   struct tlbtrap_error *error)
{
	struct inherited_signals inherited;
	struct launch_failure *failure;
	int gate[2], attachment, wait_status;
	sigset_t blocked;
	pid_t child;

	failure = mmap(NULL, sizeof(*failure), PROT_READ | PROT_WRITE,
		       MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (failure == MAP_FAILED || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate))
		return failed(error, "prepare to start the command");

	take_over_signals(&blocked, &inherited);
	child = fork();
	if (child < 0)
		return failed(error, "start the command");
	if (!child) {
		close(gate[1]);
		failure->status = become_command(request, gate[0], &inherited, &failure->error);
		_exit(failure->status);
	}

	attachment = tlbtrap_attach(child, &request->trap, error);
	if (attachment < 0) {
		close(gate[1]);
		waitpid(child, NULL, 0);
		return EXIT_FAILURE;
	}

	/*
	 * Take every page fault now: a later one would take a frame from among
	 * the command's. Without the privilege to lock, a few pages are at stake.
	 */
	mlockall(MCL_CURRENT);
	if (write(gate[1], "", 1) != 1)
		return failed(error, "start the command");
	wait_status = wait_for_command(child, &blocked);

	if (failure->status) {
		*error = failure->error;
		return failure->status;
	}
	if (WIFSIGNALED(wait_status))
		fprintf(output, "signal %d\n", WTERMSIG(wait_status));
	else
		fprintf(output, "exit_code %d\n", WEXITSTATUS(wait_status));
	return write_counters(attachment, output, error);
}

static int measure_process(const struct request *request, FILE *output,
			   struct tlbtrap_error *error)
{
	struct pollfd signals = { .events = POLLIN }, events[2];
	sigset_t blocked;
	int attachment;

	block_signals(&blocked, NULL);
	signals.fd = signalfd(-1, &blocked, SFD_CLOEXEC);
	if (signals.fd < 0 || (request->supervised && prctl(PR_SET_PDEATHSIG, SIGTERM)))
		return failed(error, "watch for signals");

	attachment = tlbtrap_attach(request->pid, &request->trap, error);
	if (attachment < 0)
		return EXIT_FAILURE;
	fprintf(stderr, "Trapping process %d; Ctrl-C ends it early and keeps the counts\n",
		request->pid);

	events[0] = signals;
	events[1] = (struct pollfd){ .fd = attachment };
	if (poll(events, 2, request->duration_ms) < 0)
		return failed(error, "wait for the process");
	return write_counters(attachment, output, error);
}

static int misused(const char *problem)
{
	fprintf(stderr, "tlbtrap-measure: %s\n", problem);
	return STATUS_USAGE;
}

static bool parse_duration(const char *text, int *duration_ms)
{
	char *end;
	double seconds = strtod(text, &end);

	if (*end || !(seconds > 0 && seconds <= MAX_DURATION_S))
		return false;
	*duration_ms = seconds * 1000 + 0.5;
	return true;
}

static int check_request(const struct request *request)
{
	if (!request->output)
		return misused("--output is required");
	if (!request->pid == !request->command[0])
		return misused("give either a command or --pid");
	if (request->pid && (request->paging || request->no_aslr))
		return misused("--paging and --no-aslr apply to a command, not to --pid");
	if (!request->pid && request->duration_ms >= 0)
		return misused("--duration applies to --pid, not to a command");
	return 0;
}

static int parse_arguments(int argc, char **argv, const char **models, struct request *request)
{
	static const struct option known[] = {
		{ "tlb", required_argument, NULL, 't' },
		{ "model", required_argument, NULL, 'm' },
		{ "output", required_argument, NULL, 'o' },
		{ "supervised", no_argument, NULL, 's' },
		{ "paging", required_argument, NULL, 'g' },
		{ "no-aslr", no_argument, NULL, 'a' },
		{ "pid", required_argument, NULL, 'p' },
		{ "duration", required_argument, NULL, 'd' },
		{ "help", no_argument, NULL, 'h' },
		{}
	};
	struct tlbtrap_error error;
	int option;

	while ((option = getopt_long(argc, argv, "+h", known, NULL)) != -1) {
		switch (option) {
		case 't':
			request->trap.tlb = optarg;
			break;
		case 'm':
			*models++ = optarg;
			break;
		case 'o':
			request->output = optarg;
			break;
		case 's':
			request->supervised = true;
			break;
		case 'g':
			request->paging = optarg;
			break;
		case 'a':
			request->no_aslr = true;
			break;
		case 'p':
			if (tlbtrap_parse_pid(optarg, &request->pid, &error))
				return misused(error.message);
			break;
		case 'd':
			if (!parse_duration(optarg, &request->duration_ms))
				return misused("--duration takes seconds, above 0 and up to 2000000");
			break;
		case 'h':
			fputs(usage, stdout);
			exit(0);
		default:
			return STATUS_USAGE;
		}
	}
	*models = NULL;
	request->command = argv + optind;
	if (request->command[0])
		request->trap.flags = TLBTRAP_ON_EXEC;
	return check_request(request);
}

static int cannot_write(const char *path)
{
	fprintf(stderr, "tlbtrap-measure: cannot write %s: %m\n", path);
	return EXIT_FAILURE;
}

int main(int argc, char **argv)
{
	const char *models[argc + 1];
	struct request request = { .trap.models = models, .duration_ms = -1 };
	struct tlbtrap_error error;
	FILE *output;
	int status;

	status = parse_arguments(argc, argv, models, &request);
	if (status)
		return status;

	output = fopen(request.output, "we");
	if (!output)
		return cannot_write(request.output);

	status = request.pid ? measure_process(&request, output, &error) :
			       measure_command(&request, output, &error);
	if (status) {
		fprintf(output, "error %s\n", error.message);
		if (!request.supervised)
			fprintf(stderr, "tlbtrap-measure: %s\n", error.message);
	}
	if (ferror(output) || fclose(output))
		return cannot_write(request.output);
	return status;
}
