// SPDX-License-Identifier: GPL-2.0
/*
 * The processes below this one, from /proc. The caller is a subreaper, so they
 * include daemons that have left their parent, process group and session.
 */
#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "measure.h"

/* Bounds a walk up the tree that a reused PID has turned into a loop. */
#define MAX_DEPTH 4096

/* Reads the state and the parent of a process or a thread; fails if it has gone. */
static bool read_stat(pid_t id, char *state, pid_t *parent)
{
	char path[64], text[256];
	const char *name_end;
	ssize_t length;
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/task/%d/stat", id, id);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	length = read(fd, text, sizeof(text) - 1);
	close(fd);

	text[length > 0 ? length : 0] = '\0';
	name_end = strrchr(text, ')');
	return name_end && sscanf(name_end, ") %c %d", state, parent) == 2;
}

static bool is_descendant(pid_t pid)
{
	pid_t self = getpid();
	char state;

	for (int depth = 0; depth < MAX_DEPTH && pid > 1 && read_stat(pid, &state, &pid); depth++) {
		if (pid == self)
			return true;
	}
	return false;
}

/* Returns the next entry of @folder whose name is a number, or closes it and returns -1. */
static int next_number(DIR *folder)
{
	const struct dirent *entry;

	if (!folder)
		return -1;
	while ((entry = readdir(folder))) {
		if (entry->d_name[0] >= '0' && entry->d_name[0] <= '9')
			return atoi(entry->d_name);
	}
	closedir(folder);
	return -1;
}

static DIR *open_folder(pid_t pid, const char *name)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	return opendir(path);
}

static void visit_descendants(void (*visit)(pid_t pid, int pidfd, void *context), void *context)
{
	DIR *processes = opendir("/proc");
	pid_t pid;

	while ((pid = next_number(processes)) >= 0) {
		/*
		 * Open the pidfd before the check, so that it cannot refer to a stranger
		 * who reuses the PID.
		 */
		int pidfd = syscall(SYS_pidfd_open, pid, 0);

		if (pidfd < 0)
			continue;
		if (is_descendant(pid))
			visit(pid, pidfd, context);
		close(pidfd);
	}
}

/* Asks the socket itself, which works for every protocol and network namespace. */
static bool is_listening(int pidfd, int their_fd)
{
	int fd = syscall(SYS_pidfd_getfd, pidfd, their_fd, 0), listening = 0;
	socklen_t size = sizeof(listening);

	if (fd >= 0) {
		getsockopt(fd, SOL_SOCKET, SO_ACCEPTCONN, &listening, &size);
		close(fd);
	}
	return listening;
}

/* Only sockets are copied, because closing a copy of another file might flush that file. */
static bool is_socket(DIR *descriptors, int fd)
{
	struct stat file;
	char name[16];

	snprintf(name, sizeof(name), "%d", fd);
	return !fstatat(dirfd(descriptors), name, &file, 0) && S_ISSOCK(file.st_mode);
}

static void survey_process(pid_t pid, int pidfd, void *context)
{
	DIR *folder = open_folder(pid, "task");
	struct survey *survey = context;
	pid_t parent;
	char state;
	int number;

	while ((number = next_number(folder)) >= 0) {
		if (read_stat(number, &state, &parent) && (state == 'R' || state == 'D'))
			survey->asleep = false;
	}

	folder = open_folder(pid, "fd");
	while ((number = next_number(folder)) >= 0) {
		if (!survey->listening && is_socket(folder, number))
			survey->listening = is_listening(pidfd, number);
	}
}

struct survey descendants_survey(void)
{
	struct survey survey = { .asleep = true };

	visit_descendants(survey_process, &survey);
	return survey;
}

static void signal_process(pid_t pid, int pidfd, void *signo)
{
	(void)pid;
	syscall(SYS_pidfd_send_signal, pidfd, *(int *)signo, NULL, 0);
}

void descendants_signal(int signo)
{
	visit_descendants(signal_process, &signo);
}
