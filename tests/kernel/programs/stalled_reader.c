// SPDX-License-Identifier: GPL-2.0
/*
 * Stalls a read of /proc/tlbtrap/PID/stats on a fault that nobody serves, and removes
 * that folder meanwhile. Other processes must still be able to exec and exit.
 */
#include <err.h>
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tlbtrap.h"

#define PAGE	4096

static int attachment;
static _Atomic pid_t replacer_id;

static int attach(void)
{
	struct tlbtrap_options options = { .flags = TLBTRAP_ON_EXEC };
	struct tlbtrap_error error;
	int fd = tlbtrap_attach(getpid(), &options, &error);

	if (fd < 0)
		errx(1, "%s", error.message);
	return fd;
}

static void *read_stats(void *buffer)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/tlbtrap/%d/stats", getpid());
	if (read(open(path, O_RDONLY), buffer, PAGE) < 0)
		err(1, "%s", path);
	return NULL;
}

static void *replace_attachment(void *unused)
{
	replacer_id = gettid();
	tlbtrap_detach(attachment, NULL);
	attach();
	return unused;
}

/* The removal of a folder of /proc waits in this function for the reads that are under way. */
static int removal_waits(void)
{
	char path[64], function[64] = "";
	int fd;

	if (!replacer_id)
		return 0;
	snprintf(path, sizeof(path), "/proc/self/task/%d/wchan", replacer_id);
	fd = open(path, O_RDONLY);
	if (fd < 0 || read(fd, function, sizeof(function) - 1) < 0)
		errx(1, "the folder's removal did not wait for the read");
	close(fd);
	return !strcmp(function, "proc_entry_rundown");
}

int main(void)
{
	char *page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct uffdio_register range = { { (size_t)page, PAGE }, UFFDIO_REGISTER_MODE_MISSING, 0 };
	struct uffdio_api api = { .api = UFFD_API };
	int faults = syscall(SYS_userfaultfd, O_CLOEXEC);
	pthread_t reader, replacer;
	struct uffd_msg fault;

	if (ioctl(faults, UFFDIO_API, &api) || ioctl(faults, UFFDIO_REGISTER, &range))
		err(1, "userfaultfd");
	attachment = attach();
	pthread_create(&reader, NULL, read_stats, page);
	if (read(faults, &fault, sizeof(fault)) != sizeof(fault))
		err(1, "userfaultfd");
	pthread_create(&replacer, NULL, replace_attachment, NULL);
	while (!removal_waits())
		usleep(1000);

	if (system("echo unhindered"))
		errx(1, "the shell failed");
	close(faults);
	pthread_join(reader, NULL);
	pthread_join(replacer, NULL);
	return 0;
}
