// SPDX-License-Identifier: GPL-2.0
/* Scenarios in which another thread fills, unprotects or moves the pages. */
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "scenario.h"

/* Newer than some distributions' headers. */
#ifndef UFFDIO_MOVE
struct uffdio_move {
	uint64_t dst, src, len, mode;
	int64_t move;
};

#define UFFDIO_MOVE	_IOWR(UFFDIO, 5, struct uffdio_move)
#endif

/* Serves one fault for each page and ends. One fault more or fewer would hang the scenario. */
struct server {
	int fd;
	struct area area;
	size_t page_size;
	const char *source;	/* for missing pages */
	pthread_t thread;
};

static struct uffdio_range range_of(struct area area)
{
	return (struct uffdio_range){ (uintptr_t)area.start, area.size };
}

static int watch(struct area area, uint64_t mode)
{
	struct uffdio_register request = { .range = range_of(area), .mode = mode };
	struct uffdio_api api = { .api = UFFD_API };
	int fd = syscall(SYS_userfaultfd, O_CLOEXEC);

	must(fd >= 0 && !ioctl(fd, UFFDIO_API, &api) && !ioctl(fd, UFFDIO_REGISTER, &request));
	return fd;
}

static void write_protect(int fd, struct area area, uint64_t mode)
{
	struct uffdio_writeprotect request = { .range = range_of(area), .mode = mode };

	must(!ioctl(fd, UFFDIO_WRITEPROTECT, &request));
}

static void resolve(const struct server *server, size_t offset, uint64_t flags)
{
	struct area page = part(server->area, offset, server->page_size);
	struct uffdio_continue minor = { .range = range_of(page) };
	struct uffdio_copy copy = {
		.dst = (uintptr_t)page.start,
		.src = (uintptr_t)server->source + offset,
		.len = page.size,
	};

	if (flags & UFFD_PAGEFAULT_FLAG_WP)
		write_protect(server->fd, page, 0);
	else if (flags & UFFD_PAGEFAULT_FLAG_MINOR)
		must(!ioctl(server->fd, UFFDIO_CONTINUE, &minor));
	else
		must(!ioctl(server->fd, UFFDIO_COPY, &copy));
}

static void *serve(void *argument)
{
	const struct server *server = argument;
	struct uffd_msg message;

	for (size_t at = 0; at < server->area.size; at += server->page_size) {
		must(read(server->fd, &message, sizeof(message)) == sizeof(message));
		expect_equal(message.arg.pagefault.address, (uintptr_t)server->area.start + at);
		resolve(server, at, message.arg.pagefault.flags);
	}
	return NULL;
}

static void read_while_served(struct server server)
{
	expect(!pthread_create(&server.thread, NULL, serve, &server));
	check(server.area);
	expect(!pthread_join(server.thread, NULL));
	happened();
	verify(server.area, server.page_size);
}

static void copy_in(struct area area, size_t page_size)
{
	struct area source = anonymous(area.size, PAGE);

	area.tag = source.tag;
	read_while_served((struct server){
		.fd = watch(area, UFFDIO_REGISTER_MODE_MISSING),
		.area = area,
		.page_size = page_size,
		.source = source.start,
	});
}

SCENARIO(userfaultfd_missing)
{
	copy_in(map(SMALL_AREA, MAP_PRIVATE, -1), PAGE);
	copy_in(map(HUGE_AREA, MAP_PRIVATE | MAP_HUGETLB, -1), HUGE_PAGE);
}

SCENARIO(userfaultfd_minor)
{
	struct area area = map(SMALL_AREA, MAP_SHARED, -1);

	fill(&area);
	advise(area, MADV_DONTNEED);
	read_while_served((struct server){
		.fd = watch(area, UFFDIO_REGISTER_MODE_MINOR),
		.area = area,
		.page_size = PAGE,
	});
}

static void write_while_protected(struct area area, size_t page_size)
{
	struct server server = { .area = area, .page_size = page_size };

	fill(&area);
	server.fd = watch(area, UFFDIO_REGISTER_MODE_WP);
	write_protect(server.fd, area, UFFDIO_WRITEPROTECT_MODE_WP);
	happened();
	verify(area, page_size);
	expect_equal(bytes_with(area, PM_UFFD_WP), area.size);

	expect(!pthread_create(&server.thread, NULL, serve, &server));
	fill(&area);
	expect(!pthread_join(server.thread, NULL));
	expect_equal(bytes_with(area, PM_UFFD_WP), 0);
	verify(area, page_size);
}

SCENARIO(userfaultfd_write_protect)
{
	write_while_protected(map(SMALL_AREA, MAP_PRIVATE, -1), PAGE);
	write_while_protected(map(SMALL_AREA, MAP_SHARED, -1), PAGE);
	write_while_protected(map(HUGE_AREA, MAP_PRIVATE | MAP_HUGETLB, -1), HUGE_PAGE);
}

static void move_pages_of(struct area source, size_t page_size)
{
	struct area target = map(source.size, MAP_PRIVATE, -1);
	uint64_t *frames = frames_of(source);
	struct uffdio_move request = {
		.dst = (uintptr_t)target.start,
		.src = (uintptr_t)source.start,
		.len = source.size,
	};

	must(!ioctl(watch(target, UFFDIO_REGISTER_MODE_MISSING), UFFDIO_MOVE, &request));
	expect_equal(bytes_with(source, PM_PRESENT), 0);
	expect_equal(bytes_with(target, PM_PRESENT), target.size);
	expect_equal(bytes_moved(target, frames), 0);
	happened();
	target.tag = source.tag;
	source.tag = 0;
	verify(target, page_size);
	verify(source, page_size);
}

SCENARIO(userfaultfd_move)
{
	move_pages_of(anonymous(SMALL_AREA, PAGE), PAGE);
	move_pages_of(anonymous(HUGE_AREA, HUGE_PAGE), HUGE_PAGE);
}
