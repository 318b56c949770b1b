// SPDX-License-Identifier: GPL-2.0
/* pin_frame FIRST END: leaves a child that holds one such frame in a pipe, and prints its PID. */
#include <sys/uio.h>

#include "frames.h"

#define PAGE	4096
#define AREA	(4UL << 30)

int main(int argc, char **argv)
{
	char *area = mmap(NULL, AREA, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	struct iovec page = { area, 1 };
	unsigned long frame;
	int ends[2];
	pid_t child;

	if (argc != 3 || area == MAP_FAILED || pipe(ends))
		err(1, "cannot start");
	madvise(area, AREA, MADV_HUGEPAGE);
	do {
		/* Reading pagemap takes longer than a touch. */
		for (int i = 0; i < 64; i++) {
			page.iov_base += PAGE;
			*(volatile char *)page.iov_base = 1;
		}
		frame = frame_of(page.iov_base);
	} while (frame < strtoul(argv[1], NULL, 0) || frame >= strtoul(argv[2], NULL, 0));
	if (vmsplice(ends[1], &page, 1, 0) != 1)
		err(1, "cannot pin");
	munmap(area, AREA);

	child = fork();
	if (child)
		return printf("%d\n", child) < 0;
	close(STDOUT_FILENO);
	close(STDERR_FILENO);
	return pause();
}
