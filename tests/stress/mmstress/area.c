// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <stdlib.h>

#include "area.h"

char *reserve(size_t size)
{
	size_t alignment = size >= GIANT_PAGE ? GIANT_PAGE : HUGE_PAGE;
	char *start = mmap(NULL, size + 2 * alignment, PROT_NONE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	must(start != MAP_FAILED);
	return start + alignment - (uintptr_t)start % alignment;
}

struct area map(size_t size, int flags, int fd)
{
	char *start = mmap(reserve(size), size, READ_WRITE,
			   flags | MAP_FIXED | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);

	must(start != MAP_FAILED);
	return (struct area){ .start = start, .size = size };
}

struct area anonymous(size_t size, size_t page_size)
{
	struct area area = map(size, MAP_PRIVATE, -1);

	advise(area, page_size == PAGE ? MADV_NOHUGEPAGE : MADV_HUGEPAGE);
	fill(&area);
	return area;
}

int memory_file(size_t size, unsigned int flags)
{
	int fd = memfd_create("mmstress", flags);

	must(fd >= 0 && !ftruncate(fd, size));
	return fd;
}

struct area part(struct area whole, size_t offset, size_t size)
{
	return (struct area){ whole.start + offset, size, whole.tag ? whole.tag + offset : 0 };
}

void advise(struct area area, int advice)
{
	if (madvise(area.start, area.size, advice))
		err(1, "madvise %d", advice);
}

void protect(struct area area, int protection)
{
	must(!mprotect(area.start, area.size, protection));
}

void move_to(struct area *area, char *start)
{
	must(mremap(area->start, area->size, area->size, MREMAP_MAYMOVE | MREMAP_FIXED, start) ==
	     start);
	area->start = start;
}

void unmap(struct area area)
{
	must(!munmap(area.start, area.size));
}

void fill(struct area *area)
{
	static atomic_ulong fills;

	/* The odd factor spreads the tag over all eight bytes. */
	area->tag = (((uint64_t)getpid() << 32) + ++fills) * 0x9e3779b97f4a7c15;
	write_pattern(*area);
}

void write_pattern(struct area area)
{
	for (size_t at = 0; at < area.size; at += sizeof(uint64_t))
		*(uint64_t *)(area.start + at) = area.tag + at;
}

void check_at(const char *file, int line, struct area area)
{
	for (size_t at = 0; at < area.size; at += sizeof(uint64_t)) {
		uint64_t got = *(uint64_t *)(area.start + at);
		uint64_t wanted = area.tag ? area.tag + at : 0;

		if (got != wanted)
			errx(1, "%s:%d: offset %#zx holds %#lx, not %#lx", file, line, at, got,
			     wanted);
	}
}

static uint64_t *read_pagemap(struct area area)
{
	ssize_t size = area.size / PAGE * sizeof(uint64_t);
	int fd = open("/proc/self/pagemap", O_RDONLY);
	uint64_t *entries = malloc(size);

	must(entries &&
	     pread(fd, entries, size, (uintptr_t)area.start / PAGE * sizeof(uint64_t)) == size);
	close(fd);
	return entries;
}

uint64_t pagemap(const char *page)
{
	uint64_t *entries = read_pagemap((struct area){ .start = (char *)page, .size = PAGE });
	uint64_t entry = *entries;

	free(entries);
	return entry;
}

size_t bytes_with(struct area area, uint64_t flag)
{
	uint64_t *entries = read_pagemap(area);
	size_t bytes = 0;

	for (size_t i = 0; i < area.size / PAGE; i++)
		bytes += entries[i] & flag ? PAGE : 0;
	free(entries);
	return bytes;
}

uint64_t *frames_of(struct area area)
{
	uint64_t *frames = read_pagemap(area);

	for (size_t i = 0; i < area.size / PAGE; i++)
		frames[i] = frames[i] & PM_PRESENT ? frames[i] & PM_FRAME : 0;
	return frames;
}

size_t bytes_moved(struct area area, const uint64_t *frames)
{
	uint64_t *now = frames_of(area);
	size_t bytes = 0;

	for (size_t i = 0; i < area.size / PAGE; i++)
		bytes += now[i] && now[i] != frames[i] ? PAGE : 0;
	free(now);
	return bytes;
}

static void *race(void *argument)
{
	struct racer *racer = argument;
	struct area area = racer->area;

	for (; !racer->stop; racer->laps++) {
		for_each_page(page, area)
			expect_equal(__atomic_fetch_add((uint64_t *)page, 1, __ATOMIC_RELAXED),
				     area.tag + (page - area.start) + racer->laps);
	}
	for_each_page(page, area)
		*(uint64_t *)page -= racer->laps;
	return NULL;
}

struct racer *start_racer(struct area area)
{
	struct racer *racer = calloc(1, sizeof(*racer));

	must(racer);
	racer->area = area;
	expect(!pthread_create(&racer->thread, NULL, race, racer));
	wait_until(racer->laps);
	return racer;
}

void await_lap(struct racer *racer)
{
	uint64_t laps = racer->laps;

	wait_until(racer->laps > laps + 1);
}

void stop_racer(struct racer *racer)
{
	racer->stop = true;
	expect(!pthread_join(racer->thread, NULL));
	free(racer);
}
