// SPDX-License-Identifier: GPL-2.0
/*
 * Detects the memory shortages that Linux does not report. The agent adds them to the
 * kernel's log, where tlbtrap/vm/shortage.py finds them beside the OOM killer's messages.
 *
 * Every file is opened, and read once, beforehand, because the kernel allocates for a file
 * at its first read.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "agent.h"

/* The guest is thrashing if tasks stall this much of the time and this little memory is left. */
#define STALLED_PERCENT		10
#define AVAILABLE_PERCENT	5

static struct folder {
	const char *path;
	int fd;
	bool reported;
} folders[] = {
	{ .path = "/tmp" },	/* also covers /run, which stores /tmp's writes */
	{ .path = "/dev/shm" },
	{ .path = "/var/tmp" },
	{ .path = "/var/log" },
	{ .path = "/var/cache" },
};

#define FOLDERS_END (folders + sizeof(folders) / sizeof(*folders))

static int kmsg, pressure, meminfo;
static bool thrashing_reported;

/* The number after @key near the start of a file, or 0. */
static long read_figure(int fd, const char *key)
{
	char text[256];
	ssize_t length = pread(fd, text, sizeof(text) - 1, 0);
	const char *found;

	text[length > 0 ? length : 0] = '\0';
	found = strstr(text, key);
	return found ? atol(found + strlen(key)) : 0;
}

static bool has_little_memory(void)
{
	return read_figure(meminfo, "MemAvailable:") * 100 <
	       read_figure(meminfo, "MemTotal:") * AVAILABLE_PERCENT;
}

static bool is_stalled(void)
{
	return read_figure(pressure, "some avg10=") >= STALLED_PERCENT;
}

/* Under 1% free counts as full: a write can fail then if it wants a huge page or races others. */
static bool is_full(const struct folder *folder)
{
	struct statfs space;

	return !fstatfs(folder->fd, &space) && space.f_bavail * 100 < space.f_blocks;
}

static bool report(const char *subject, const char *state)
{
	char line[128];
	int size = snprintf(line, sizeof(line), "<3>tlbtrap-agent: %s is %s\n", subject, state);

	return write(kmsg, line, size) == size;
}

void shortage_prepare(void)
{
	kmsg = open("/dev/kmsg", O_WRONLY | O_CLOEXEC);
	pressure = open("/proc/pressure/memory", O_RDONLY | O_CLOEXEC);
	meminfo = open("/proc/meminfo", O_RDONLY | O_CLOEXEC);
	is_stalled();
	has_little_memory();
	for (struct folder *folder = folders; folder < FOLDERS_END; folder++)
		folder->fd = open(folder->path, O_PATH | O_CLOEXEC);
}

/* Reports each shortage as it begins. */
void shortage_check(void)
{
	thrashing_reported = is_stalled() && has_little_memory() &&
			     (thrashing_reported || report("the guest", "thrashing"));
	for (struct folder *folder = folders; folder < FOLDERS_END; folder++)
		folder->reported = is_full(folder) &&
				   (folder->reported || report(folder->path, "full"));
}
