// SPDX-License-Identifier: GPL-2.0
/* Scenarios of large pages: mTHP, THP and hugetlb. */
#include <linux/memfd.h>
#include <signal.h>

#include "scenario.h"

#define THP		"/sys/kernel/mm/transparent_hugepage/"
#define MTHP		THP "hugepages-64kB/"
#define MTHP_SIZE	(64UL << 10)

SCENARIO(mthp)
{
	long folios = number_in(MTHP "stats/anon_fault_alloc", "");
	struct area area = map(SMALL_AREA, MAP_PRIVATE, -1);
	long splits = number_in(MTHP "stats/split", "");

	set_for_now(MTHP "enabled", "madvise");
	advise(area, MADV_HUGEPAGE);
	fill(&area);
	expect_equal(number_in(MTHP "stats/anon_fault_alloc", "") - folios, area.size / MTHP_SIZE);
	happened();
	verify(area, PAGE);

	advise(part(area, PAGE, PAGE), MADV_COLD);
	expect(number_in(MTHP "stats/split", "") > splits);
	happened();
	verify(area, PAGE);

	/* fork copies a folio's entries as one batch, though only some of them are poisoned. */
	verify_in_child(area, PAGE);
	fill(&area);
	verify(area, PAGE);
}

SCENARIO(thp)
{
	struct area area = anonymous(HUGE_AREA, HUGE_PAGE);

	expect_equal(smaps("AnonHugePages"), area.size);
	happened();
	verify(area, HUGE_PAGE);
}

SCENARIO(thp_zero_page)
{
	struct area area = map(HUGE_AREA, MAP_PRIVATE, -1);

	advise(area, MADV_HUGEPAGE);
	advise(area, MADV_POPULATE_READ);
	expect_equal(pagemap(area.start), pagemap(area.start + HUGE_PAGE));
	expect_equal(bytes_with(area, PM_PRESENT), area.size);
	happened();
	verify(area, HUGE_PAGE);

	/* A write replaces it with small pages, which khugepaged must then leave alone. */
	advise(area, MADV_NOHUGEPAGE);
	fill(&area);
	expect_equal(bytes_with(area, PM_EXCLUSIVE), area.size);
	verify(area, PAGE);
}

/* Remaps each huge page with small entries, which stay writable throughout. */
static void split_entries(struct area area)
{
	for (size_t at = 0; at < area.size; at += HUGE_PAGE) {
		protect(part(area, at, PAGE), READ_WRITE | PROT_EXEC);
		protect(part(area, at, PAGE), READ_WRITE);
	}
}

SCENARIO(thp_split)
{
	struct area area = anonymous(HUGE_AREA, HUGE_PAGE);
	long entries = vmstat("thp_split_pmd"), folios = vmstat("thp_split_page");

	/* One of the two is resident as it is split, and the other poisoned. */
	advise(area, MADV_NOHUGEPAGE);
	split_entries(area);
	expect_equal(vmstat("thp_split_pmd") - entries, 2);
	happened();
	verify(area, PAGE);

	advise(part(area, PAGE, PAGE), MADV_COLD);
	advise(part(area, HUGE_PAGE + PAGE, PAGE), MADV_COLD);
	expect_equal(vmstat("thp_split_page") - folios, 2);
	happened();
	verify(area, PAGE);
}

/* EAGAIN is for a page that is locked or referenced just then. */
static bool collapsed(struct area area)
{
	bool done = !madvise(area.start, area.size, MADV_COLLAPSE);

	must(done || errno == EAGAIN);
	return done;
}

SCENARIO(thp_collapse)
{
	struct area area = anonymous(HUGE_AREA, PAGE);
	struct racer *racer;
	long collapses;

	expect_equal(smaps("AnonHugePages"), 0);
	advise(area, MADV_HUGEPAGE);
	wait_until(collapsed(area));
	expect_equal(smaps("AnonHugePages"), area.size);
	happened();
	verify(area, HUGE_PAGE);

	collapses = vmstat("thp_collapse_alloc");
	racer = start_racer(area);
	for (int round = 0; round < 2; round++) {
		split_entries(area);
		await_lap(racer);
		wait_until(collapsed(area));
	}
	stop_racer(racer);
	expect(vmstat("thp_collapse_alloc") >= collapses + 4);
	verify(area, HUGE_PAGE);
}

SCENARIO(khugepaged)
{
	struct area area = anonymous(HUGE_AREA, PAGE);
	struct racer *racer = start_racer(area);

	expect_equal(smaps("AnonHugePages"), 0);
	set_for_now(THP "khugepaged/scan_sleep_millisecs", "10");
	advise(area, MADV_HUGEPAGE);
	wait_until(smaps("AnonHugePages") == area.size);
	happened();
	stop_racer(racer);
	verify(area, HUGE_PAGE);
}

SCENARIO(thp_shared)
{
	int fd = memory_file(HUGE_AREA, 0);
	struct area area = map(HUGE_AREA, MAP_SHARED, fd);

	set_for_now(THP "shmem_enabled", "advise");
	advise(area, MADV_NOHUGEPAGE);
	fill(&area);
	expect_equal(smaps("ShmemPmdMapped"), 0);

	/* This takes the page table away under no more than the file's lock. */
	advise(area, MADV_HUGEPAGE);
	wait_until(collapsed(area));
	expect_equal(smaps("ShmemPmdMapped"), area.size);
	happened();
	verify(area, HUGE_PAGE);
}

static size_t hugetlb_bytes(void)
{
	return (size_t)number_in("/proc/self/status", "HugetlbPages:") << 10;
}

static void exercise_hugetlb(int flags)
{
	struct area area = map(HUGE_AREA, flags | MAP_HUGETLB, -1);
	uint64_t *frames;
	pid_t child;

	fill(&area);
	expect_equal(hugetlb_bytes(), area.size);
	happened();
	verify(area, HUGE_PAGE);

	use_through_gup(area);
	verify(area, HUGE_PAGE);

	protect(area, PROT_NONE);
	expect_equal(fault_of(area.start, false), SEGV_ACCERR);
	happened();
	protect(area, READ_WRITE);
	move_to(&area, reserve(area.size));
	verify(area, HUGE_PAGE);

	frames = frames_of(area);
	child = start_child();
	if (!child) {
		verify(area, HUGE_PAGE);
		write_pattern(area);
		expect_equal(bytes_moved(area, frames), flags == MAP_PRIVATE ? area.size : 0);
		verify(area, HUGE_PAGE);
		_exit(0);
	}
	join_child(child);
	fill(&area);
	verify(area, HUGE_PAGE);
}

SCENARIO(hugetlb_2m_private)
{
	exercise_hugetlb(MAP_PRIVATE);
}

SCENARIO(hugetlb_2m_shared)
{
	exercise_hugetlb(MAP_SHARED);
}

/* Shared mappings of a whole aligned GiB use one page table, unless a process is trapped. */
SCENARIO(hugetlb_shared_page_table)
{
	int fd = memory_file(GIANT_PAGE, MFD_HUGETLB);
	struct area mine = part(map(GIANT_PAGE, MAP_SHARED | MAP_NORESERVE, fd), 0, HUGE_AREA);
	struct area twin = part(map(GIANT_PAGE, MAP_SHARED | MAP_NORESERVE, fd), 0, HUGE_AREA);

	fill(&mine);
	twin.tag = mine.tag;
	check(twin);
	expect_equal(bytes_moved(twin, frames_of(mine)), 0);
	happened();
	verify(mine, HUGE_PAGE);
	verify(twin, HUGE_PAGE);
}

/* The same page twice over, because a sweep needs two and zeroing one takes seconds. */
static struct area map_giant_twice(int fd, int first_flags)
{
	struct area both = { .start = reserve(2 * GIANT_PAGE), .size = 2 * GIANT_PAGE };

	must(mmap(both.start, GIANT_PAGE, READ_WRITE, first_flags | MAP_FIXED, fd, 0) ==
	     both.start);
	must(mmap(both.start + GIANT_PAGE, GIANT_PAGE, READ_WRITE, MAP_SHARED | MAP_FIXED, fd, 0) ==
	     both.start + GIANT_PAGE);
	return both;
}

static void exercise_giant(int flags)
{
	struct area both = map_giant_twice(memory_file(GIANT_PAGE, MFD_HUGETLB | MFD_HUGE_1GB),
					   flags);
	struct area slice = part(both, GIANT_PAGE - HUGE_PAGE, HUGE_PAGE);
	struct area file_slice = part(slice, GIANT_PAGE, HUGE_PAGE);

	fill(&file_slice);
	slice.tag = file_slice.tag;
	check(slice);
	expect_equal(hugetlb_bytes(), both.size);
	happened();
	sweep(both, GIANT_PAGE);

	fill(&slice);
	expect_equal(bytes_moved(slice, frames_of(file_slice)),
		     flags == MAP_PRIVATE ? slice.size : 0);
	if (flags == MAP_SHARED)
		file_slice.tag = slice.tag;
	sweep(both, GIANT_PAGE);

	/* The sweep has left the first page poisoned. */
	use_through_gup(slice);
	sweep(both, GIANT_PAGE);

	protect(both, PROT_NONE);
	expect_equal(fault_of(slice.start, false), SEGV_ACCERR);
	happened();
	protect(both, READ_WRITE);
	check(slice);
	check(file_slice);
	sweep(both, GIANT_PAGE);
}

SCENARIO(hugetlb_1g_private)
{
	exercise_giant(MAP_PRIVATE);
}

SCENARIO(hugetlb_1g_shared)
{
	exercise_giant(MAP_SHARED);
}
