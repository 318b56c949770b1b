// SPDX-License-Identifier: GPL-2.0
/* Scenarios of the kinds of mapping, and of the calls that change one. */
#include <alloca.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/shm.h>

#include "scenario.h"

SCENARIO(zero_page)
{
	struct area area = map(SMALL_AREA, MAP_PRIVATE, -1);

	check(area);
	expect_equal(pagemap(area.start), pagemap(area.start + PAGE));
	happened();
	verify(area, PAGE);

	fill(&area);
	expect_equal(bytes_with(area, PM_EXCLUSIVE), area.size);
	verify(area, PAGE);
}

/* In the working directory, whose file system writes pages back. */
SCENARIO(file)
{
	struct area shared, private, copy = anonymous(SMALL_AREA, PAGE);
	char name[] = "mmstress-XXXXXX";
	int fd = mkstemp(name);

	must(fd >= 0 && write(fd, copy.start, copy.size) == (ssize_t)copy.size);
	shared = map(copy.size, MAP_SHARED, fd);
	private = map(copy.size, MAP_PRIVATE, fd);
	shared.tag = copy.tag;
	private.tag = copy.tag;
	verify(shared, PAGE);
	verify(private, PAGE);
	expect_equal(bytes_with(private, PM_FILE), private.size);

	fill(&private);
	expect_equal(bytes_with(private, PM_FILE), 0);
	happened();
	verify(shared, PAGE);

	/* Writeback takes the entries' write permission, and the next write returns it. */
	for (int round = 0; round < 2; round++) {
		fill(&shared);
		verify(shared, PAGE);
		must(!msync(shared.start, shared.size, MS_SYNC));
		must(pread(fd, copy.start, copy.size, 0) == (ssize_t)copy.size);
		copy.tag = shared.tag;
		check(copy);
		happened();
		verify(shared, PAGE);
	}
	verify(private, PAGE);
	must(!unlink(name));
}

SCENARIO(truncate)
{
	int fd = memory_file(SMALL_AREA, 0);
	struct area area = map(SMALL_AREA, MAP_SHARED, fd);
	struct area tail = part(area, area.size / 2, area.size / 2);

	fill(&area);
	must(!ftruncate(fd, area.size / 2));
	expect_equal(fault_of(area.start + area.size - 1, false), BUS_ADRERR);
	happened();
	must(!ftruncate(fd, area.size));
	verify(part(area, 0, area.size / 2), PAGE);
	verify(tail, PAGE);
}

static void share_with_child(struct area area)
{
	struct area before = area;
	pid_t child;

	fill(&before);
	area.tag = ~before.tag;
	child = start_child();
	if (!child) {
		verify(before, PAGE);
		write_pattern(area);
		verify(area, PAGE);
		_exit(0);
	}
	join_child(child);
	expect_equal(bytes_with(area, PM_FILE), area.size);
	happened();
	verify(area, PAGE);
}

SCENARIO(shared_memory)
{
	int id = shmget(IPC_PRIVATE, SMALL_AREA, 0600);
	struct area segment = { .start = shmat(id, NULL, 0), .size = SMALL_AREA };

	must(segment.start != MAP_FAILED && !shmctl(id, IPC_RMID, NULL));
	share_with_child(segment);
	share_with_child(map(SMALL_AREA, MAP_SHARED, -1));
}

static void move_and_verify(struct area *area, size_t misalignment, size_t page_size)
{
	uint64_t *frames = frames_of(*area);
	char *old = area->start;

	move_to(area, reserve(area->size + misalignment) + misalignment);
	expect_equal(fault_of(old + area->size - 1, false), SEGV_MAPERR);
	expect_equal(bytes_with(*area, PM_PRESENT), area->size);
	expect_equal(bytes_moved(*area, frames), 0);
	happened();
	verify(*area, page_size);
}

SCENARIO(mremap)
{
	struct area area = anonymous(HUGE_PAGE, PAGE), old;

	/* Untrapped, the first of these would move the page table whole. */
	move_and_verify(&area, 0, PAGE);
	move_and_verify(&area, PAGE, PAGE);

	area.start = mremap(area.start, area.size, SMALL_AREA, 0);
	must(area.start != MAP_FAILED);
	area.size = SMALL_AREA;
	area.start = mremap(area.start, area.size, 2 * area.size, MREMAP_MAYMOVE);
	must(area.start != MAP_FAILED);
	verify(((struct area){ .start = area.start + area.size, .size = area.size }), PAGE);
	verify(area, PAGE);

	old = (struct area){ .start = area.start, .size = area.size };
	area.start = mremap(old.start, old.size, old.size, MREMAP_MAYMOVE | MREMAP_DONTUNMAP, NULL);
	must(area.start != MAP_FAILED);
	expect_equal(bytes_with(old, PM_PRESENT), 0);
	happened();
	verify(area, PAGE);
	verify(old, PAGE);
}

SCENARIO(mremap_thp)
{
	struct area area = anonymous(HUGE_AREA, HUGE_PAGE);

	move_and_verify(&area, 0, HUGE_PAGE);
	expect_equal(smaps("AnonHugePages"), area.size);
	advise(area, MADV_NOHUGEPAGE);
	move_and_verify(&area, PAGE, PAGE);
}

static void exercise_mprotect(struct area area, size_t page_size)
{
	/* The last page is resident at each change, and the first is poisoned. */
	const size_t ends[] = { 0, area.size - 1 };
	struct racer *racer;

	protect(area, PROT_READ);
	for (size_t i = 0; i < ARRAY_SIZE(ends); i++)
		expect_equal(fault_of(area.start + ends[i], true), SEGV_ACCERR);
	happened();
	verify(area, page_size);

	protect(area, PROT_NONE);
	happened();
	for (size_t i = 0; i < ARRAY_SIZE(ends); i++)
		expect_equal(fault_of(area.start + ends[i], false), SEGV_ACCERR);
	protect(area, READ_WRITE);
	verify(area, page_size);

	racer = start_racer(area);
	for (int round = 0; round < 50; round++)
		protect(area, READ_WRITE | (round % 2 ? 0 : PROT_EXEC));
	stop_racer(racer);
	verify(area, page_size);
}

SCENARIO(mprotect)
{
	exercise_mprotect(anonymous(SMALL_AREA, PAGE), PAGE);
	exercise_mprotect(anonymous(HUGE_AREA, HUGE_PAGE), HUGE_PAGE);
}

static void exercise_pkeys(struct area area, size_t page_size)
{
	int key = pkey_alloc(0, 0), zeros = open("/dev/zero", O_RDONLY);

	must(key >= 0 && !pkey_mprotect(area.start, area.size, READ_WRITE, key));
	verify(area, page_size);

	/* The signal's handler starts with rights of its own, and never returns ours. */
	for (size_t at = 0; at < area.size; at += area.size / 2) {
		must(!pkey_set(key, PKEY_DISABLE_ACCESS));
		expect_equal(fault_of(area.start + at, false), SEGV_PKUERR);
		must(!pkey_set(key, PKEY_DISABLE_WRITE));
		expect(read(zeros, area.start + at, 8) < 0 && errno == EFAULT);
		expect_equal(fault_of(area.start + at, true), SEGV_PKUERR);
	}
	happened();
	must(!pkey_set(key, PKEY_DISABLE_WRITE));
	verify(area, page_size);
	must(!pkey_set(key, 0));
	fill(&area);
	verify(area, page_size);
}

SCENARIO(pkeys)
{
	exercise_pkeys(anonymous(SMALL_AREA, PAGE), PAGE);
	exercise_pkeys(anonymous(HUGE_AREA, HUGE_PAGE), HUGE_PAGE);
}

static void discard_and_verify(struct area area, int advice, size_t page_size)
{
	fill(&area);
	advise(area, advice);
	if (advice == MADV_FREE) {
		expect(smaps("LazyFree") > 0);
		advise(area, MADV_PAGEOUT);
	}
	expect_equal(bytes_with(area, PM_PRESENT | PM_SWAPPED), 0);
	happened();

	advise(area, MADV_POPULATE_WRITE);
	expect_equal(bytes_with(area, PM_PRESENT), area.size);
	area.tag = 0;
	verify(area, page_size);
}

SCENARIO(madvise)
{
	struct area area = anonymous(SMALL_AREA, PAGE);

	stay_on_this_cpu();
	discard_and_verify(area, MADV_DONTNEED, PAGE);
	discard_and_verify(area, MADV_FREE, PAGE);
	discard_and_verify(map(SMALL_AREA, MAP_SHARED, -1), MADV_REMOVE, PAGE);
	discard_and_verify(anonymous(HUGE_AREA, HUGE_PAGE), MADV_DONTNEED, HUGE_PAGE);

	/* A write takes a lazily freed page back. */
	advise(area, MADV_FREE);
	expect(smaps("LazyFree") > 0);
	happened();
	fill(&area);
	advise(area, MADV_PAGEOUT);
	verify(area, PAGE);
}

SCENARIO(mlock)
{
	struct area area = map(SMALL_AREA, MAP_PRIVATE, -1);

	must(!mlock(area.start, area.size));
	expect_equal(smaps("Locked"), area.size);
	happened();
	verify(area, PAGE);
	fill(&area);
	must(!munlock(area.start, area.size));
	verify(area, PAGE);
}

/* Both rewrite every entry of the process, behind the usual setters' backs. */
SCENARIO(clear_refs)
{
	struct area small = anonymous(SMALL_AREA, PAGE), huge = anonymous(HUGE_AREA, HUGE_PAGE);

	write_file("/proc/self/clear_refs", "1");
	expect(smaps("Referenced") < huge.size);
	write_file("/proc/self/clear_refs", "4");
	happened();
	verify(small, PAGE);
	verify(huge, HUGE_PAGE);
	/* Trapping is no write. */
	expect_equal(bytes_with(small, PM_SOFT_DIRTY) + bytes_with(huge, PM_SOFT_DIRTY), 0);

	fill(&small);
	fill(&huge);
	expect_equal(bytes_with(small, PM_SOFT_DIRTY), small.size);
	expect_equal(bytes_with(huge, PM_SOFT_DIRTY), huge.size);
	verify(small, PAGE);
	verify(huge, HUGE_PAGE);
}

SCENARIO(brk)
{
	/* First, so that malloc has what it needs and leaves the break alone. */
	size_t data = smaps("Anonymous") + bytes_with(anonymous(SMALL_AREA, PAGE), PM_PRESENT);
	char *top = sbrk(0);
	struct area heap = { .start = top + -(uintptr_t)top % PAGE, .size = SMALL_AREA };

	for (int round = 0; round < 2; round++) {
		must(!brk(heap.start + heap.size));
		heap.tag = 0;
		verify(heap, PAGE);
		fill(&heap);
		expect(smaps("Anonymous") >= data + heap.size);
		verify(heap, PAGE);

		must(!brk(top));
		expect_equal(fault_of(heap.start + heap.size - 1, false), SEGV_MAPERR);
		happened();
	}
}

SCENARIO(stack_growth)
{
	long before = number_in("/proc/self/status", "VmStk:");
	char *bottom = alloca(2 * SMALL_AREA);
	struct area stack = { .start = bottom + -(uintptr_t)bottom % PAGE, .size = SMALL_AREA };

	fill(&stack);
	expect((size_t)(number_in("/proc/self/status", "VmStk:") - before) << 10 >= stack.size);
	happened();
	verify(stack, PAGE);
}
