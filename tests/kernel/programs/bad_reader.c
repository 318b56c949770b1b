// SPDX-License-Identifier: GPL-2.0
/*
 * bad_reader mappings|kill|close|scribble
 *
 * Records a child, and reads none of the trace. Once the child waits for room, prints the
 * counters, kills it or closes the descriptor, and prints the signal that it ended by.
 * `scribble` first stores a tail beyond the head; `mappings` only maps the ring wrongly.
 */
#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#include "pattern.h"
#include "tlbtrap.h"

#define PAGE		4096
#define PAGES		4000
#define RING_BYTES	(TLBTRAP_RING_OFFSET + TLBTRAP_RING_SIZE)

static pid_t start_child(atomic_bool *done)
{
	pid_t child = fork();
	uint64_t state = 1;

	if (child)
		return child;
	map_pages(PAGES, PAGE);
	while (!*done)
		write_next_page(&state, PAGES, PAGE);
	_exit(0);
}

static void *map(size_t bytes, int flags, int fd, off_t offset)
{
	return mmap(NULL, bytes, PROT_READ | PROT_WRITE, flags, fd, offset);
}

static void show_mapping(void *mapping)
{
	puts(mapping == MAP_FAILED ? strerrorname_np(errno) : "OK");
}

static void print_stats_once_waiting(int fd)
{
	for (;;) {
		struct tlbtrap_error error;
		uint64_t waits;
		char *stats;

		if (tlbtrap_read_stats(fd, &stats, &error) ||
		    tlbtrap_get_counter(stats, "trace.waits", &waits, &error))
			errx(1, "%s", error.message);
		if (waits) {
			fputs(stats, stdout);
			return;
		}
		free(stats);
		usleep(50000);
	}
}

static void scribble(int fd)
{
	struct tlbtrap_ring *ring = map(RING_BYTES, MAP_SHARED, fd, 0);

	if (ring == MAP_FAILED)
		err(1, "mmap");
	memset(ring, 0x7f, TLBTRAP_RING_OFFSET);
	munmap(ring, RING_BYTES);
}

int main(int argc, char **argv)
{
	atomic_bool *done = map(PAGE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	struct tlbtrap_options options = { .flags = TLBTRAP_RECORD };
	const char *action = argv[argc - 1];
	pid_t child = start_child(done);
	struct tlbtrap_error error;
	int fd = tlbtrap_attach(child, &options, &error);
	int status;

	if (fd < 0) {
		*done = true;
		errx(1, "%s", error.message);
	}
	if (!strcmp(action, "mappings")) {
		show_mapping(map(RING_BYTES, MAP_PRIVATE, fd, 0));
		show_mapping(map(RING_BYTES + PAGE, MAP_SHARED, fd, 0));
		show_mapping(map(PAGE, MAP_SHARED, fd, RING_BYTES));
		*done = true;
		return 0;
	}

	if (!strcmp(action, "scribble"))
		scribble(fd);
	print_stats_once_waiting(fd);
	*done = true;
	if (!strcmp(action, "kill"))
		kill(child, SIGKILL);
	else
		close(fd);
	waitpid(child, &status, 0);
	printf("signal %d\n", WTERMSIG(status));
	return 0;
}
