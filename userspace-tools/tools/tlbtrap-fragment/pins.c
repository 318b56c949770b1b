// SPDX-License-Identifier: GPL-2.0
/*
 * Single pages are held by splicing them into pipes that nobody reads. The pipe's
 * reference outlives the pool, and a page with such a reference cannot be
 * migrated, swapped or merged. mlock() would not stop compaction.
 */
#include <fcntl.h>
#include <limits.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <unistd.h>

#include "fragment.h"

/* A larger pipe would need a large contiguous table in the kernel. */
#define PINS_PER_PIPE 4096
/* The default of fs.nr_open. */
#define MOST_FILES (1 << 20)

static int (*pipes)[2];
static uint64_t nr_pipes, nr_pinned;
static struct iovec batch[IOV_MAX];
static size_t nr_batched;

void raise_file_limit(void)
{
	struct rlimit files = { MOST_FILES, MOST_FILES };

	if (!setrlimit(RLIMIT_NOFILE, &files))
		return;
	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
}

void pins_prepare(uint64_t count)
{
	raise_file_limit();
	nr_pipes = (count + PINS_PER_PIPE - 1) / PINS_PER_PIPE;
	pipes = resize(NULL, nr_pipes, sizeof(*pipes));
	for (uint64_t i = 0; i < nr_pipes; i++) {
		if (pipe2(pipes[i], O_CLOEXEC) ||
		    fcntl(pipes[i][1], F_SETPIPE_SZ, PINS_PER_PIPE * PAGE_BYTES) < 0)
			die("cannot make %" PRIu64 " pipes to hold the pages: %m", nr_pipes);
	}
}

void pins_flush(void)
{
	while (nr_batched) {
		size_t room = PINS_PER_PIPE - nr_pinned % PINS_PER_PIPE;
		ssize_t pinned = vmsplice(pipes[nr_pinned / PINS_PER_PIPE][1], batch,
					  smaller(nr_batched, room), SPLICE_F_NONBLOCK);

		if (pinned <= 0)
			die("cannot pin memory: %m");
		nr_pinned += pinned;
		nr_batched -= pinned;
		memmove(batch, batch + pinned, nr_batched * sizeof(*batch));
	}
}

void pin(void *address)
{
	batch[nr_batched++] = (struct iovec){ address, 1 };
	if (nr_batched == IOV_MAX)
		pins_flush();
}

void pins_release(void)
{
	for (; nr_pipes; nr_pipes--) {
		close(pipes[nr_pipes - 1][0]);
		close(pipes[nr_pipes - 1][1]);
	}
}
