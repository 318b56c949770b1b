// SPDX-License-Identifier: GPL-2.0
/* Real kernel allocations, of the kinds that fragment a server's memory. */
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <linux/io_uring.h>

#include "fragment.h"

#define BATCH_PAGES	64
#define BATCH_BYTES	(BATCH_PAGES * PAGE_BYTES)
/* An inode, a dentry and a long name take a little over 1 KiB. */
#define FILES_PER_BATCH	(3 * BATCH_PAGES)
#define NAME_LENGTH	200
#define BUFFERS_PER_RING 1024

static uint64_t pinned_pages;

static bool fail(const char *what)
{
	if (errno != ENOSYS && errno != EPERM)
		die("cannot %s: %m", what);
	die("cannot %s: %m; leave that out with --kinds", what);
}

static int listen_on_loopback(struct sockaddr_in *address)
{
	int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	socklen_t length = sizeof(*address);

	*address = (struct sockaddr_in){ .sin_family = AF_INET };
	address->sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	if (listener < 0 || bind(listener, (void *)address, length) || listen(listener, 1) ||
	    getsockname(listener, (void *)address, &length))
		fail("listen on loopback");
	return listener;
}

/* Makes a connection whose data is never read. Returns false at TCP's limit on all buffers. */
static bool make_socket(void)
{
	static char data[BATCH_BYTES];
	static const int room = BATCH_BYTES;
	/* Reset on close, or the data would outlive this process while it waits for delivery. */
	static const struct linger reset = { .l_onoff = 1 };
	struct sockaddr_in address;
	int listener = listen_on_loopback(&address);
	int sender = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (sender < 0 || setsockopt(sender, SOL_SOCKET, SO_LINGER, &reset, sizeof(reset)) ||
	    setsockopt(sender, SOL_SOCKET, SO_SNDBUF, &room, sizeof(room)) ||
	    connect(sender, (void *)&address, sizeof(address)) ||
	    accept4(listener, NULL, NULL, SOCK_CLOEXEC) < 0)
		fail("connect on loopback");
	close(listener);
	return send(sender, data, sizeof(data), MSG_DONTWAIT) >= (ssize_t)sizeof(data) / 2;
}

/* In packet mode, each byte takes a page of its own. */
static bool make_pipe(void)
{
	int ends[2];

	if (pipe2(ends, O_DIRECT | O_CLOEXEC) || fcntl(ends[1], F_SETPIPE_SZ, BATCH_BYTES) < 0)
		fail("make a pipe");
	for (int page = 0; page < BATCH_PAGES; page++) {
		if (write(ends[1], "", 1) != 1)
			fail("fill a pipe");
	}
	close(ends[1]);
	return true;
}

/* The dentries of a tmpfs cannot be reclaimed. Returns false at the tmpfs's limit on files. */
static bool make_dentries(void)
{
	static uint64_t number;
	static int root = -1;
	char name[NAME_LENGTH + 1];

	if (root < 0)
		root = private_tmpfs(false);
	for (int file = 0; file < FILES_PER_BATCH; file++) {
		snprintf(name, sizeof(name), "%0*" PRIu64, NAME_LENGTH, number++);
		if (mknodat(root, name, S_IFREG | 0600, 0))
			return errno != ENOSPC && fail("make a file");
	}
	return true;
}

/* A read maps the zero page, and so allocates nothing but the page table. */
static bool make_tables(void)
{
	size_t bytes = BATCH_PAGES * HUGE_BYTES;
	char *area = mmap(NULL, bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (area == MAP_FAILED)
		fail("map memory");
	madvise(area, bytes, MADV_NOHUGEPAGE);
	for (size_t at = 0; at < bytes; at += HUGE_BYTES)
		__atomic_load_n(area + at, __ATOMIC_RELAXED);
	return true;
}

static int make_ring(void)
{
	struct io_uring_rsrc_register table = { .nr = BUFFERS_PER_RING, .flags = IORING_RSRC_REGISTER_SPARSE };
	struct io_uring_params parameters = {};
	int ring = syscall(SYS_io_uring_setup, 1, &parameters);

	if (ring < 0 ||
	    syscall(SYS_io_uring_register, ring, IORING_REGISTER_BUFFERS2, &table, sizeof(table)))
		fail("pin memory with io_uring");
	return ring;
}

/* Pins ordinary memory for the long term, as an io_uring buffer. */
static bool make_pins(void)
{
	static int ring;
	struct iovec buffer = { map_pages(BATCH_PAGES), BATCH_BYTES };
	struct io_uring_rsrc_update2 update = {
		.offset = pinned_pages / BATCH_PAGES % BUFFERS_PER_RING,
		.data = (uintptr_t)&buffer,
		.nr = 1,
	};

	if (!update.offset)
		ring = make_ring();
	madvise(buffer.iov_base, BATCH_BYTES, MADV_NOHUGEPAGE);
	touch_pages(buffer.iov_base, BATCH_PAGES, false, 0);
	if (syscall(SYS_io_uring_register, ring, IORING_REGISTER_BUFFERS_UPDATE, &update,
		    sizeof(update)) < 0)
		fail("pin memory with io_uring");
	pinned_pages += BATCH_PAGES;
	return true;
}

static struct kind {
	const char *name;
	bool (*make)(void);	/* returns false once the kernel will give no more */
	unsigned int weight;
	uint64_t batches;
	bool is_exhausted;
} all_kinds[] = {
	/* Buffers are three quarters, as in Figure 6 of the Contiguitas paper. */
	{ .name = "sockets", .make = make_socket, .weight = 40 },
	{ .name = "pipes", .make = make_pipe, .weight = 35 },
	{ .name = "dentries", .make = make_dentries, .weight = 12 },
	{ .name = "tables", .make = make_tables, .weight = 5 },
	{ .name = "pins", .make = make_pins, .weight = 8 },
};

#define NR_KINDS	(sizeof(all_kinds) / sizeof(*all_kinds))

unsigned int parse_kinds(const char *list)
{
	unsigned int kinds = 0;

	do {
		size_t length = strcspn(list, ","), i = 0;

		while (i < NR_KINDS && (strncasecmp(list, all_kinds[i].name, length) ||
					strlen(all_kinds[i].name) != length))
			i++;
		if (i == NR_KINDS)
			misused("--kinds takes sockets, pipes, dentries, tables and pins, with commas between");
		kinds |= 1U << i;
		list += length;
	} while (*list++);
	return kinds;
}

static unsigned int weight_of(size_t i, unsigned int kinds)
{
	return (!kinds || (kinds >> i & 1)) && !all_kinds[i].is_exhausted ? all_kinds[i].weight : 0;
}

void make_objects(unsigned int kinds, uint64_t *seed)
{
	uint64_t total = 0, choice;
	size_t i;

	for (i = 0; i < NR_KINDS; i++)
		total += weight_of(i, kinds);
	if (!total)
		die("the kernel's limits allow no more of these objects: add other --kinds");
	choice = scale_down(next_random(seed), total);
	for (i = 0; choice >= weight_of(i, kinds); i++)
		choice -= weight_of(i, kinds);
	all_kinds[i].is_exhausted = !all_kinds[i].make();
	all_kinds[i].batches++;
}

uint64_t pinned_by_objects(void)
{
	return pinned_pages;
}

void output_objects(void)
{
	for (size_t i = 0; i < NR_KINDS; i++)
		fprintf(output, "batches.%s %" PRIu64 "\n", all_kinds[i].name, all_kinds[i].batches);
}
