// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "support.h"

struct setting {
	pid_t owner;
	const char *path;
	char value[256];
};

static sigjmp_buf after_fault;

void expect_equal_at(const char *file, int line, const char *what, long got, long wanted)
{
	if (got != wanted)
		errx(1, "%s:%d: %s is %ld, not %ld", file, line, what, got, wanted);
}

/* Some files of debugfs cannot seek. They are read once, from a new descriptor. */
static ssize_t read_at(int fd, char *buffer, size_t size, off_t offset)
{
	ssize_t got = pread(fd, buffer, size, offset);

	return got < 0 && errno == ESPIPE ? read(fd, buffer, size) : got;
}

const char *read_descriptor(int fd)
{
	static __thread char text[32768];
	size_t length = 0;
	ssize_t got;

	while ((got = read_at(fd, text + length, sizeof(text) - 1 - length, length)) > 0)
		length += got;
	text[length] = '\0';
	return got ? NULL : text;
}

const char *read_and_close(int fd)
{
	const char *text;

	if (fd < 0)
		return NULL;
	text = read_descriptor(fd);
	close(fd);
	return text;
}

const char *read_file(const char *path)
{
	return read_and_close(open(path, O_RDONLY | O_CLOEXEC));
}

long number_in_text(const char *text, const char *key)
{
	must(text);
	for (const char *at = text; (at = strstr(at, key)); at++) {
		if (at == text || at[-1] == '\n')
			return strtol(at + strlen(key), NULL, 10);
	}
	errx(1, "no line starts with '%s' in:\n%s", key, text);
}

long number_in(const char *path, const char *key)
{
	const char *text = read_file(path);

	if (!text)
		err(1, "%s", path);
	return number_in_text(text, key);
}

void write_file(const char *path, const char *value)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC);

	if (fd < 0 || write(fd, value, strlen(value)) < 0)
		err(1, "writing %s to %s", value, path);
	close(fd);
}

static void restore(int status __attribute__((unused)), void *saved)
{
	const struct setting *setting = saved;

	if (setting->owner == getpid())
		write_file(setting->path, setting->value);
}

void set_for_now(const char *path, const char *value)
{
	struct setting *setting = calloc(1, sizeof(*setting));
	const char *text = read_file(path);

	if (!setting || !text)
		err(1, "%s", path);
	/* A list of choices has the present one in brackets. */
	if (strchr(text, '['))
		text = strchr(text, '[') + 1;
	setting->owner = getpid();
	setting->path = path;
	snprintf(setting->value, sizeof(setting->value), "%.*s", (int)strcspn(text, "]"), text);
	write_file(path, value);
	on_exit(restore, setting);
}

pid_t start_child(void)
{
	pid_t child = fork();

	must(child >= 0);
	if (!child)
		must(!prctl(PR_SET_PDEATHSIG, SIGKILL));
	return child;
}

int status_of(pid_t child)
{
	int status;

	must(waitpid(child, &status, 0) == child);
	return status;
}

void join_child(pid_t child)
{
	expect_equal(status_of(child), 0);
}

void stay_on_this_cpu(void)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	must(!sched_setaffinity(0, sizeof(cpus), &cpus));
}

static void on_fault(int signal __attribute__((unused)), siginfo_t *info,
		     void *context __attribute__((unused)))
{
	siglongjmp(after_fault, info->si_code);
}

int fault_of(char *address, bool write)
{
	struct sigaction action = { .sa_sigaction = on_fault, .sa_flags = SA_SIGINFO };
	int code;

	must(!sigaction(SIGSEGV, &action, NULL) && !sigaction(SIGBUS, &action, NULL));
	code = sigsetjmp(after_fault, true);
	if (!code && write)
		__asm__ volatile("lock orb $0, %0" : "+m"(*address));
	else if (!code)
		(void)*(volatile char *)address;
	signal(SIGSEGV, SIG_DFL);
	signal(SIGBUS, SIG_DFL);
	return code;
}
