// SPDX-License-Identifier: GPL-2.0
/*
 * Repeats an operation with each of its allocations failing in turn, or with random ones. It must
 * then be refused, or work in full, or be done untrapped with a counter that says so.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

#include "commands.h"
#include "injection.h"
#include "trapping.h"

/* A child exits with one of these, and with END_REACHED added if nothing was left to fail. */
enum outcome { WORKED = 2, REFUSED, UNTRAPPED, OUTCOMES };
#define END_REACHED	8

static struct area area;
static bool end_reached;

static void stop(void)
{
	end_reached = !stop_injecting();
}

static enum outcome refused(void)
{
	must(errno == ENOMEM);
	return REFUSED;
}

static int attach_self(unsigned int flags)
{
	int fd = attach(getpid(), TLBTRAP_ENGINE_PRECISE, flags, NULL);

	must(fd >= 0);
	return fd;
}

static enum outcome try_attach_with(long nth, unsigned int engine, unsigned int flags)
{
	int fd;

	inject(nth);
	fd = attach(getpid(), engine, flags, NULL);
	stop();
	check(area);
	if (fd < 0) {
		must(errno == ENOMEM);
		expect(!stats_of(getpid()));
		return REFUSED;
	}
	sweep(area, PAGE);
	detach(fd);
	return WORKED;
}

static enum outcome try_attach(long nth)
{
	return try_attach_with(nth, TLBTRAP_ENGINE_PRECISE, 0);
}

static void *sleep_forever(void *unused)
{
	for (;;)
		pause();
	return unused;
}

static enum outcome try_attach_private(long nth)
{
	static pthread_t sleepers[2];

	for (size_t i = 0; i < ARRAY_SIZE(sleepers); i++)
		expect(sleepers[i] || !pthread_create(&sleepers[i], NULL, sleep_forever, NULL));
	return try_attach_with(nth, TLBTRAP_ENGINE_FAST, TLBTRAP_CHILDREN | TLBTRAP_PRIVATE_TLBS);
}

/* Of another process, as it must be. The ring is too large to wait for each of its pages. */
static enum outcome try_attach_recording(long nth)
{
	static pid_t target;
	int fd;

	if (!target) {
		target = start_child();
		while (!target)
			evict();
	}
	inject(nth <= 400 ? nth : 400 + (nth - 400) * 400);
	fd = attach(target, TLBTRAP_ENGINE_PRECISE, TLBTRAP_RECORD, NULL);
	stop();
	if (fd < 0)
		return refused();
	wait_until(counter(read_descriptor(fd), "tlb.walks") > 0);
	expect(counter(detach(fd), "trace.bytes") > 0);
	return WORKED;
}

/* Detaching cannot be refused. Only its measurement of the footprint can be left out. */
static enum outcome try_detach(long nth)
{
	int fd = attach_self(0), result;
	const char *stats;

	inject(nth);
	result = ioctl(fd, TLBTRAP_IOC_DETACH);
	stop();
	must(!result);
	check(area);
	stats = detach(fd);
	if (counter(stats, "footprint.failed_measurements"))
		return UNTRAPPED;
	expect(counter(stats, "footprint.pages") * PAGE >= area.size);
	return WORKED;
}

static enum outcome sweep_if_trapped(void)
{
	const char *stats = stats_of(getpid());

	check(area);
	if (!stats || counter(stats, "process.finished"))
		return UNTRAPPED;
	sweep(area, PAGE);
	return WORKED;
}

static enum outcome outcome_of(int status)
{
	int code = WEXITSTATUS(status) & ~END_REACHED;

	if (!WIFEXITED(status) || code < WORKED || code >= OUTCOMES)
		errx(1, "a child ended with status %#x", status);
	return code;
}

static enum outcome try_fork(long nth)
{
	int fd = attach_self(TLBTRAP_CHILDREN | TLBTRAP_PRIVATE_TLBS);
	enum outcome outcome;
	pid_t child;

	inject(nth);
	child = fork();
	stop();
	if (!child)
		_exit(sweep_if_trapped());
	outcome = child < 0 ? refused() : outcome_of(status_of(child));
	sweep(area, PAGE);
	if (outcome != REFUSED)
		expect_equal(counter(read_descriptor(fd), "process.untrapped_children"),
			     outcome == UNTRAPPED);
	detach(fd);
	return outcome;
}

void run_survivor(char **operands __attribute__((unused)))
{
	stop();
	area = anonymous(SMALL_AREA, PAGE);
	exit(sweep_if_trapped() | (end_reached ? END_REACHED : 0));
}

/* Too late to return an error, the kernel kills; and the C library gives up with 127. */
static bool died_starting(int status)
{
	return status == SIGSEGV || status == SIGKILL || status == SIGBUS || status == 127 << 8;
}

static enum outcome try_exec(long nth)
{
	int fd = attach_self(TLBTRAP_CHILDREN | TLBTRAP_PRIVATE_TLBS);
	pid_t child = start_child();
	enum outcome outcome;
	int status;

	if (!child) {
		inject(nth);
		execl("/proc/self/exe", "mmstress", "survivor", NULL);
		stop();
		/*
		 * Linux has other names for no memory: in a lookup in /proc, for the arguments, and
		 * for the ELF program headers.
		 */
		must(errno == ENOMEM || errno == ENOENT || errno == E2BIG || errno == ENOEXEC);
		expect_equal(sweep_if_trapped(), WORKED);
		_exit(REFUSED);
	}
	status = status_of(child);
	outcome = died_starting(status) ? REFUSED : outcome_of(status);
	end_reached = outcome != REFUSED && WEXITSTATUS(status) & END_REACHED;
	if (outcome != REFUSED)
		expect_equal(counter(read_descriptor(fd), "process.untrapped_execs"),
			     outcome == UNTRAPPED);
	detach(fd);
	return outcome;
}

static void *read_area(void *unused)
{
	stop_injecting();
	evict();
	check(area);
	return unused;
}

/* With or without a TLB of its own, the thread's misses are counted. */
static enum outcome try_thread(long nth)
{
	int fd = attach_self(TLBTRAP_PRIVATE_TLBS), error;
	const char *stats;
	pthread_t thread;

	inject(nth);
	error = pthread_create(&thread, NULL, read_area, NULL);
	stop();
	expect(error == EAGAIN || error == ENOMEM || (!error && !pthread_join(thread, NULL)));
	expect(error || counter(read_descriptor(fd), "tlb.walks") * PAGE >= area.size);
	sweep(area, PAGE);
	stats = detach(fd);
	if (error)
		return REFUSED;
	return counter(stats, "threads.without_tlb") ? UNTRAPPED : WORKED;
}

static int count_lines(const char *text)
{
	int lines = 0;

	for (; *text; text++)
		lines += *text == '\n';
	return lines;
}

/* The files of /proc, and then the same through the descriptor. */
static const char *read_source(int fd, size_t source)
{
	static const char *const names[] = { "config", "processes", "profile", "stats" };
	char path[64];

	if (source >= ARRAY_SIZE(names))
		return read_view(fd, source - ARRAY_SIZE(names));
	sprintf(path, "/proc/tlbtrap/%d/%s", getpid(), names[source]);
	return read_file(path);
}

/* A read may fail, but must not come out short. */
static enum outcome try_reading(long nth)
{
	int fd = attach_self(TLBTRAP_CHILDREN), lines[7];
	size_t done;

	sweep(area, PAGE);
	control(TLBTRAP_STOP);
	inject(nth);
	for (done = 0; done < ARRAY_SIZE(lines); done++) {
		const char *text = read_source(fd, done);

		if (!text)
			break;
		lines[done] = count_lines(text);
	}
	stop();
	must(done == ARRAY_SIZE(lines) || errno == ENOMEM);
	for (size_t i = 0; i < done; i++) {
		const char *text = read_source(fd, i);

		must(text);
		expect_equal(lines[i], count_lines(text));
	}
	detach(fd);
	return done == ARRAY_SIZE(lines) ? WORKED : REFUSED;
}

static const struct {
	const char *name;
	enum outcome (*attempt)(long nth);
} operations[] = {
	{ "attach", try_attach },
	{ "attach_private", try_attach_private },
	{ "attach_recording", try_attach_recording },
	{ "detach", try_detach },
	{ "fork", try_fork },
	{ "exec", try_exec },
	{ "thread", try_thread },
	{ "read", try_reading },
};

static long counts[OUTCOMES];

static enum outcome tally(enum outcome outcome)
{
	counts[outcome]++;
	return outcome;
}

void run_failures(char **operands)
{
	bool harsh = !strcmp(operands[1], "harsh");
	enum outcome (*attempt)(long nth);
	size_t i = 0;

	while (strcmp(operations[i].name, operands[0])) {
		if (++i == ARRAY_SIZE(operations))
			errx(2, "there is no operation '%s'", operands[0]);
	}
	attempt = operations[i].attempt;
	area = anonymous(SMALL_AREA, PAGE);
	allow_injection(harsh ? "20" : "2");

	if (harsh) {
		wait_until(tally(attempt(0)) == UNTRAPPED);
	} else if (!strcmp(operands[1], "each")) {
		for (long nth = 1; !end_reached; nth++)
			expect(tally(attempt(nth)) == WORKED || !end_reached);
	} else {
		for (long left = atol(operands[1]); left > 0; left--)
			tally(attempt(0));
		wait_until((tally(attempt(0)), failures_injected()));
	}
	printf("worked %ld\nrefused %ld\nuntrapped %ld\ninjected %ld\n", counts[WORKED],
	       counts[REFUSED], counts[UNTRAPPED], failures_injected());
}
