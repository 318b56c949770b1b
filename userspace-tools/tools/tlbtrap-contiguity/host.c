// SPDX-License-Identifier: GPL-2.0
/* Reads the host's frames from /proc/host_frames, in a guest whose host discloses them. */
#include <fcntl.h>

#include "contiguity.h"

#define READ_AHEAD	512
#define SHIFT_SHIFT	55
#define BASE_SHIFT	12

static int host_frames = -1;
static uint64_t words[READ_AHEAD], first, count;

bool host_open(void)
{
	host_frames = open("/proc/host_frames", O_RDONLY | O_CLOEXEC);
	return host_frames >= 0;
}

void host_forget(void)
{
	count = 0;
}

uint64_t host_frame(uint64_t frame, bool *huge)
{
	if (frame - first >= count) {
		/* Reading ahead pays only inside a run of guest frames. */
		count = count && frame == first + count ? smaller(4 * count, READ_AHEAD) : 1;
		first = frame;
		if (pread(host_frames, words, count * sizeof(*words), frame * sizeof(*words)) !=
		    (ssize_t)(count * sizeof(*words)))
			die("cannot read /proc/host_frames: %m");
	}
	*huge &= words[frame - first] >> SHIFT_SHIFT > BASE_SHIFT;
	return words[frame - first] & PAGEMAP_FRAME;
}
