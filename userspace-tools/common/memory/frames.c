// SPDX-License-Identifier: GPL-2.0
/* Physical frames, through pagemap and kpageflags. */
#include <fcntl.h>
#include <unistd.h>

#include "memory.h"

size_t read_words(int fd, uint64_t first, uint64_t *words, size_t count)
{
	ssize_t bytes = pread(fd, words, count * sizeof(*words), first * sizeof(*words));

	if (bytes < 0)
		die("cannot read page frames: %m");
	return bytes / sizeof(*words);
}

uint64_t own_frame(const void *address)
{
	static int pagemap = -1;
	uint64_t entry = 0;

	if (pagemap < 0)
		pagemap = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
	if (pagemap < 0)
		die("cannot read /proc/self/pagemap: %m");
	read_words(pagemap, (uintptr_t)address / PAGE_BYTES, &entry, 1);
	return entry & PAGEMAP_PRESENT ? entry & PAGEMAP_FRAME : 0;
}

void require_frames(void)
{
	char resident = 0;

	if (!own_frame(&resident))
		die("pagemap shows physical frames only with CAP_SYS_ADMIN: run this as root, or in `tlbtrap vm`");
}

int open_kpageflags(void)
{
	int fd = open("/proc/kpageflags", O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		die("cannot read /proc/kpageflags: %m%s", errno == EACCES ? "; it needs root" : "");
	return fd;
}
