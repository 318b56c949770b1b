// SPDX-License-Identifier: GPL-2.0
/* The life of an attachment: attach, control, wait, detach. */
#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "internal.h"

/* Returns the process that thread @tid belongs to, or 0 if there is none. */
static pid_t process_of(pid_t tid)
{
	char path[32], line[128];
	pid_t tgid = 0;
	FILE *status;

	snprintf(path, sizeof(path), "/proc/%d/status", tid);
	status = fopen(path, "re");
	if (!status)
		return 0;
	while (fgets(line, sizeof(line), status)) {
		if (sscanf(line, "Tgid: %d", &tgid) == 1)
			break;
	}
	fclose(status);
	return tgid;
}

static int open_process(pid_t pid, struct tlbtrap_error *error)
{
	int pidfd, errnum;
	pid_t process;

	if (pid <= 0)
		return tlbtrap_fail(error, EINVAL, "%d is not a process ID", pid);

	pidfd = syscall(SYS_pidfd_open, pid, 0);
	if (pidfd >= 0)
		return pidfd;

	errnum = errno;

	/* Kernels differ in the errno that they give for a thread's ID. */
	process = process_of(pid);
	if (process && process != pid)
		return tlbtrap_fail(error, EINVAL,
				    "%d is a thread: attach to its process, %d", pid, process);
	if (errnum == ESRCH)
		return tlbtrap_fail(error, ESRCH, "no process has PID %d", pid);
	return tlbtrap_fail(error, errnum, "cannot open process %d: %s", pid, strerror(errnum));
}

static int join_models(const char *const *models, char joined[TLBTRAP_SPEC_MAX],
		       struct tlbtrap_error *error)
{
	size_t used = 0;

	for (; *models; models++) {
		if (!**models)
			return tlbtrap_fail(error, EINVAL, "a model's name is empty");
		used += snprintf(joined + used, TLBTRAP_SPEC_MAX - used, "%s%s",
				 used ? " " : "", *models);
		if (used >= TLBTRAP_SPEC_MAX)
			return tlbtrap_fail(error, E2BIG,
					    "the model descriptions exceed %d bytes in all",
					    TLBTRAP_SPEC_MAX - 1);
	}
	return 0;
}

static int join_file_names(const char *const *names, char joined[TLBTRAP_NAMES_MAX],
			   struct tlbtrap_error *error)
{
	size_t used = 0;

	for (; *names; names++) {
		const char *slash = strrchr(*names, '/');
		const char *name = slash ? slash + 1 : *names;

		if (!*name || strlen(name) > NAME_MAX)
			return tlbtrap_fail(error, EINVAL, "'%.300s' is not a program's name",
					    *names);
		used += snprintf(joined + used, TLBTRAP_NAMES_MAX - used, "%s%s",
				 used ? "/" : "", name);
		if (used >= TLBTRAP_NAMES_MAX)
			return tlbtrap_fail(error, E2BIG, "the names exceed %d bytes in all",
					    TLBTRAP_NAMES_MAX - 1);
	}
	return 0;
}

/* The system call. @names may be NULL. */
static int ask_kernel(int pidfd, const struct tlbtrap_options *options, const char *names,
		      struct tlbtrap_error *error)
{
	char reason[sizeof(error->message)] = "";
	char models[TLBTRAP_SPEC_MAX];
	struct tlbtrap_attr attr = {
		.size = sizeof(attr),
		.flags = options->flags,
		.engine = options->engine,
		.error = (uintptr_t)reason,
		.error_size = sizeof(reason),
		.tlb = (uintptr_t)options->tlb,
		.names = (uintptr_t)names,
		.sample = (uintptr_t)options->sample,
		.stop_after = options->stop_after,
	};
	int ret;

	if (options->models && options->models[0]) {
		ret = join_models(options->models, models, error);
		if (ret)
			return ret;
		attr.models = (uintptr_t)models;
	}

	ret = syscall(TLBTRAP_NR_ATTACH, pidfd, &attr);
	if (ret >= 0)
		return ret;
	if (*reason)
		return tlbtrap_fail(error, errno, "%s", reason);
	if (errno == ENOSYS)
		return tlbtrap_fail(error, errno, TLBTRAP_STOCK_KERNEL);
	return tlbtrap_fail(error, errno, "cannot attach: %m");
}

int tlbtrap_attach_unprobed(pid_t pid, const struct tlbtrap_options *options,
			    struct tlbtrap_error *error)
{
	int pidfd = open_process(pid, error);
	int ret;

	if (pidfd < 0)
		return pidfd;
	ret = ask_kernel(pidfd, options, NULL, error);
	close(pidfd);
	return ret;
}

int tlbtrap_attach(pid_t pid, const struct tlbtrap_options *options,
		   struct tlbtrap_error *error)
{
	static const struct tlbtrap_options defaults;

	if (!options)
		options = &defaults;
	return tlbtrap_probe_engine(options->engine, error) ?:
	       tlbtrap_attach_unprobed(pid, options, error);
}

int tlbtrap_attach_by_name(const char *const *names, const struct tlbtrap_options *options,
			   struct tlbtrap_error *error)
{
	struct tlbtrap_options by_name = { .flags = TLBTRAP_BY_NAME | TLBTRAP_PERSIST };
	char joined[TLBTRAP_NAMES_MAX];

	/* Ignore @options here, so that a bad option cannot prevent clearing the list. */
	if (!names || !*names)
		return ask_kernel(-1, &by_name, "", error);

	if (options) {
		by_name = *options;
		by_name.flags |= TLBTRAP_BY_NAME | TLBTRAP_PERSIST;
	}
	return join_file_names(names, joined, error) ?:
	       tlbtrap_probe_engine(by_name.engine, error) ?:
	       ask_kernel(-1, &by_name, joined, error);
}

int tlbtrap_control(int fd, unsigned int action, struct tlbtrap_error *error)
{
	static const char *const actions[] = TLBTRAP_CONTROL_NAMES;

	if (action >= sizeof(actions) / sizeof(*actions))
		return tlbtrap_fail(error, EINVAL, "there is no control action %u", action);
	if (!ioctl(fd, TLBTRAP_IOC_CONTROL, (unsigned long)action))
		return 0;
	return tlbtrap_fail(error, errno, "cannot %s counting: %s", actions[action],
			    errno == ESRCH ? "the counts are final" : strerror(errno));
}

int tlbtrap_detach(int fd, struct tlbtrap_error *error)
{
	if (ioctl(fd, TLBTRAP_IOC_DETACH))
		return tlbtrap_fail(error, errno, "cannot detach: %m");
	return 0;
}

int tlbtrap_wait(int fd, int timeout_ms, struct tlbtrap_error *error)
{
	/* No events: POLLHUP is reported without being asked for. */
	struct pollfd attachment = { .fd = fd };

	/* poll() would skip a negative descriptor and sleep for ever. */
	if (fd >= 0 && poll(&attachment, 1, timeout_ms) < 0)
		return tlbtrap_fail(error, errno, "cannot wait for the counts: %m");
	if (fd < 0 || (attachment.revents & POLLNVAL))
		return tlbtrap_fail(error, EBADF, "descriptor %d is not open", fd);
	return !!(attachment.revents & POLLHUP);
}
