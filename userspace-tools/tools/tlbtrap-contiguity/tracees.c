// SPDX-License-Identifier: GPL-2.0
/*
 * The command's processes. A timer alone would miss the peak of a program that
 * frees its memory or exits between two samples, so ptrace stops them at each
 * system call. A seccomp filter would be cheaper, but cannot be taken off the
 * children that outlive the command, and the test kernel has none.
 */
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "contiguity.h"

#define MAX_PROCESSES	4096
#define SYSCALL_STOP	(SIGTRAP | 0x80)

static pid_t processes[MAX_PROCESSES];
static size_t nr_processes;

void tracees_begin(pid_t pid, bool stops)
{
	unsigned long options = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT |
				PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK;

	processes[nr_processes++] = pid;
	if (stops && ptrace(PTRACE_SEIZE, pid, NULL, options))
		die("cannot trace the command: %m; try --no-stops");
}

static void add_child_of(pid_t parent)
{
	unsigned long child;

	/*
	 * tgkill(child, child, 0) fails unless the child leads its group, so threads are
	 * left out.
	 */
	if (nr_processes < MAX_PROCESSES && !ptrace(PTRACE_GETEVENTMSG, parent, NULL, &child) &&
	    !syscall(SYS_tgkill, child, child, 0))
		processes[nr_processes++] = child;
}

static void forget(pid_t pid)
{
	for (size_t i = 0; i < nr_processes; i++) {
		if (processes[i] == pid)
			processes[i] = processes[--nr_processes];
	}
}

static bool lowers_break(pid_t tid, uint64_t wanted)
{
	static uint64_t last_wanted;
	static pid_t last_tid;
	bool rises = tid == last_tid && wanted >= last_wanted;

	if (!wanted)
		return false;
	last_tid = tid;
	last_wanted = wanted;
	return !rises;
}

static bool call_gives_back(pid_t tid)
{
	struct __ptrace_syscall_info call;
	const uint64_t *args = call.entry.args;

	if (ptrace(PTRACE_GET_SYSCALL_INFO, tid, sizeof(call), &call) < 0 ||
	    call.op != PTRACE_SYSCALL_INFO_ENTRY)
		return false;

	switch (call.entry.nr) {
	case SYS_munmap:
	case SYS_shmdt:
	case SYS_execve:
	case SYS_execveat:
		return true;
	case SYS_brk:
		return lowers_break(tid, args[0]);
	case SYS_mremap:
		return args[2] < args[1];
	case SYS_mmap:
		return args[3] & MAP_FIXED;
	case SYS_madvise:
		return args[2] == MADV_DONTNEED || args[2] == MADV_FREE || args[2] == MADV_REMOVE;
	}
	return false;
}

bool tracees_note(pid_t tid, int status)
{
	if (!WIFSTOPPED(status)) {
		forget(tid);
		return false;
	}
	switch (stop_event(status)) {
	case PTRACE_EVENT_CLONE:
	case PTRACE_EVENT_FORK:
	case PTRACE_EVENT_VFORK:
		add_child_of(tid);
		return false;
	case PTRACE_EVENT_EXIT:
		return true;
	}
	return WSTOPSIG(status) == SYSCALL_STOP && call_gives_back(tid);
}

void tracees_resume(pid_t tid, int status)
{
	long signo = WSTOPSIG(status);

	if (!WIFSTOPPED(status))
		return;
	/* These fail only for a thread that has been killed meanwhile. */
	if (stop_event(status) == PTRACE_EVENT_STOP && signo != SIGTRAP)
		ptrace(PTRACE_LISTEN, tid, NULL, NULL);	/* job control: keep it stopped */
	else if (stop_event(status) || signo == SYSCALL_STOP)
		ptrace(PTRACE_SYSCALL, tid, NULL, NULL);
	else
		ptrace(PTRACE_SYSCALL, tid, NULL, signo);
}

pid_t tracees_largest(void)
{
	pid_t largest = processes[0];
	uint64_t most = 0;

	for (size_t i = 0; nr_processes > 1 && i < nr_processes; i++) {
		uint64_t pages = read_rss(processes[i]).pages;

		if (pages > most) {
			most = pages;
			largest = processes[i];
		}
	}
	return largest;
}

void tracees_signal(int signo)
{
	for (size_t i = 0; i < nr_processes; i++)
		kill(processes[i], signo);
}
