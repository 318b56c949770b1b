// SPDX-License-Identifier: GPL-2.0
/* Calls the kernel's interfaces as a careless program might, and prints each outcome. */
#include <errno.h>
#include <linux/paging_policy.h>
#include <linux/tlbtrap.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static void show(const char *name, long result)
{
	printf("%s %s\n", name, result < 0 ? strerrorname_np(errno) : "OK");
}

static void try_raw(const char *name, int pidfd, const void *attr)
{
	long fd = syscall(TLBTRAP_NR_ATTACH, pidfd, attr);

	show(name, fd);
	if (fd > 0)
		close(fd);
}

static void try(const char *name, int pidfd, struct tlbtrap_attr attr)
{
	attr.size = attr.size ?: sizeof(attr);
	try_raw(name, pidfd, &attr);
}

static void try_newer_callers(int self)
{
	struct {
		struct tlbtrap_attr attr;
		uint64_t future;
	} newer = { .attr.size = sizeof(newer) };

	try_raw("newer_struct", self, &newer);
	newer.future = 1;
	try_raw("newer_field_set", self, &newer);
}

static void try_zombie(void)
{
	pid_t child = fork();
	siginfo_t info;

	if (!child)
		_exit(0);
	waitid(P_PID, child, &info, WEXITED | WNOWAIT);
	try("zombie", syscall(SYS_pidfd_open, child, 0), (struct tlbtrap_attr) {});
}

static void try_names(const char *name, int pidfd, unsigned int flags, const void *names)
{
	try(name, pidfd, (struct tlbtrap_attr) { .flags = flags, .names = (uintptr_t)names });
}

static void try_attached(int self, const struct tlbtrap_attr *plain)
{
	int fd = syscall(TLBTRAP_NR_ATTACH, self, plain);

	show("control", prctl(PR_TLBTRAP_CONTROL, TLBTRAP_RESET + 0L, 0L, 0L, 0L));
	show("unknown_control", prctl(PR_TLBTRAP_CONTROL, 1L << 32, 0L, 0L, 0L));
	show("control_stray_argument", prctl(PR_TLBTRAP_CONTROL, 0L, 0L, 0L, 1L));
	try_raw("attach_twice", self, plain);
	show("unknown_ioctl", ioctl(fd, TLBTRAP_IOC_DETACH - 1));
	show("unknown_action", ioctl(fd, TLBTRAP_IOC_CONTROL, TLBTRAP_RESET + 1L));
	show("unknown_view", ioctl(fd, TLBTRAP_IOC_VIEW, TLBTRAP_VIEW_DEVIATIONS + 1L));
	show("map_without_ring", (long)mmap(NULL, 4096, PROT_READ, MAP_SHARED, fd, 0));
	show("detach", ioctl(fd, TLBTRAP_IOC_DETACH));
	show("detach_again", ioctl(fd, TLBTRAP_IOC_DETACH));
	show("control_after_detach", ioctl(fd, TLBTRAP_IOC_CONTROL, TLBTRAP_START + 0L));
	try_raw("attach_after_detach", self, plain);
}

int main(void)
{
	int self = syscall(SYS_pidfd_open, getpid(), 0);
	struct tlbtrap_attr plain = { .size = sizeof(plain) };
	static char endless[2 * TLBTRAP_SPEC_MAX];
	char message[8] = "xxxxxxx";

	memset(endless, 'a', sizeof(endless) - 1);
	try_raw("plain", self, &plain);
	try_raw("null_attr", self, NULL);
	try("short_struct", self, (struct tlbtrap_attr) { .size = 8 });
	try("huge_struct", self, (struct tlbtrap_attr) { .size = 1 << 30 });
	try("first_struct", self, (struct tlbtrap_attr) { .size = 40, .names = 1 });
	try_newer_callers(self);
	try("unknown_flag", self, (struct tlbtrap_attr) { .flags = 1U << 31 });
	try("unknown_engine", self, (struct tlbtrap_attr) { .engine = 99 });
	try("wild_spec", self, (struct tlbtrap_attr) { .tlb = -4096UL });
	try("endless_spec", self, (struct tlbtrap_attr) { .models = (uintptr_t)endless });
	try("wild_error", self, (struct tlbtrap_attr) { .engine = 9, .error = 1, .error_size = 9 });
	try("closed_pidfd", 999, plain);
	try("not_a_pidfd", STDOUT_FILENO, plain);
	try_zombie();

	try("short_error", self,
	    (struct tlbtrap_attr) { .engine = 9, .error = (uintptr_t)message, .error_size = 4 });
	printf("short_error_text %s|%s\n", message, message + 4);

	try_names("names_without_flag", self, 0, "xz");
	try_names("names_and_process", self, TLBTRAP_BY_NAME, "xz");
	try_names("wild_names", -1, TLBTRAP_BY_NAME, (void *)1);
	try_names("endless_names", -1, TLBTRAP_BY_NAME, endless);
	try_names("empty_name", -1, TLBTRAP_BY_NAME, "xz//sort");
	try_names("record_by_name", -1, TLBTRAP_BY_NAME | TLBTRAP_RECORD, "xz");
	try("record_self", self, (struct tlbtrap_attr) { .flags = TLBTRAP_RECORD });

	show("control_unattached", prctl(PR_TLBTRAP_CONTROL, TLBTRAP_START + 0L, 0L, 0L, 0L));
	try_attached(self, &plain);

	show("unknown_policy", prctl(PR_SET_PAGING_POLICY, 99L, 0L, 0L, 0L));
	show("stray_argument", prctl(PR_SET_PAGING_POLICY, 1L, 1L, 0L, 0L));

	show("drop_privilege", setuid(65534));
	try_raw("unprivileged", self, &plain);
	try_names("unprivileged_names", -1, TLBTRAP_BY_NAME, "xz");
	show("unprivileged_policy", prctl(PR_SET_PAGING_POLICY, PAGING_POLICY_CA + 0L, 0L, 0L, 0L));
	return 0;
}
