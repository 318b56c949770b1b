// SPDX-License-Identifier: GPL-2.0
/* Scenarios of a process's birth and death, and of debugging it. */
#include <elf.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "scenario.h"

#define CORE_FILE	"/run/mmstress.core"

/* Each side in turn writes while the other still shares the pages. */
static void copy_on_write(struct area area, size_t page_size)
{
	uint64_t *frames = frames_of(area);
	pid_t child = start_child();
	int status;

	if (!child) {
		expect_equal(bytes_with(area, PM_EXCLUSIVE), 0);
		verify(area, page_size);
		advise(area, MADV_NOHUGEPAGE);
		fill(&area);
		expect_equal(bytes_moved(area, frames), area.size);
		verify(area, PAGE);
		_exit(0);
	}
	join_child(child);
	happened();
	verify(area, page_size);

	/* With the child gone, a write only has to make the entry writable again. */
	fill(&area);
	verify(area, page_size);

	frames = frames_of(area);
	child = start_child();
	if (!child) {
		raise(SIGSTOP);
		verify(area, page_size);
		_exit(0);
	}
	must(waitpid(child, &status, WUNTRACED) == child);
	advise(area, MADV_NOHUGEPAGE);
	fill(&area);
	expect_equal(bytes_moved(area, frames), area.size);
	verify(area, PAGE);
	must(!kill(child, SIGCONT));
	join_child(child);
}

SCENARIO(fork_and_cow)
{
	copy_on_write(anonymous(SMALL_AREA, PAGE), PAGE);
}

SCENARIO(fork_and_cow_thp)
{
	copy_on_write(anonymous(HUGE_AREA, HUGE_PAGE), HUGE_PAGE);
}

SCENARIO(fork_under_writes)
{
	struct area raced = anonymous(SMALL_AREA, PAGE), still = anonymous(SMALL_AREA, PAGE);
	struct racer *racer = start_racer(raced);

	for (int round = 0; round < 4; round++) {
		pid_t child = start_child();

		if (!child) {
			verify(still, PAGE);
			sweep(raced, PAGE);
			_exit(0);
		}
		join_child(child);
	}
	stop_racer(racer);
	verify(raced, PAGE);
}

static long walks_of(pid_t pid, pid_t parent)
{
	const char *processes = read_view(attachment, TLBTRAP_VIEW_PROCESSES);
	char heading[48];

	sprintf(heading, "[process %d %d ", pid, parent);
	expect(processes && strstr(processes, heading));
	return counter(strstr(processes, heading), "tlb.walks");
}

/* Only the passes are counted, and child N makes N of them. */
static bool parent_is_waiting(void)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/syscall", getppid());
	return atoi(read_file(path)) == SYS_wait4;
}

SCENARIO(counts_by_process)
{
	struct area area = anonymous(SMALL_AREA, PAGE);
	long pages = area.size / PAGE, total = 0;

	control(TLBTRAP_STOP);
	control(TLBTRAP_RESET);
	for (int passes = 1; passes <= 3; passes++) {
		pid_t child = start_child();

		if (!child) {
			check(area);
			/* Counting starts for the whole attachment. */
			wait_until(parent_is_waiting());
			for (int pass = 0; pass < passes; pass++)
				counted_pass(area, PAGE);
			_exit(0);
		}
		join_child(child);
		total += passes * pages;
		expect_equal(walks_of(child, getpid()), passes * pages);
		expect_equal(walks_of(getpid(), 0), 0);
		expect_equal(counter(stats_of(getpid()), "tlb.walks"), total);
	}
	expect_equal(counter(stats_of(getpid()), "process.children"), 3);
}

SCENARIO(vfork)
{
	int fd = memory_file(SMALL_AREA, 0);
	struct area shared = map(SMALL_AREA, MAP_SHARED, fd);
	static struct area area;
	long walks;
	pid_t child;

	area = anonymous(SMALL_AREA, PAGE);
	fill(&shared);
	walks = counter(stats_of(getpid()), "tlb.walks");
	area.tag = ~area.tag;
	child = vfork();
	if (!child) {
		write_pattern(area);
		_exit(0);
	}
	join_child(child);
	expect((counter(stats_of(getpid()), "tlb.walks") - walks) * PAGE >= area.size);
	verify(area, PAGE);

	child = vfork();
	if (!child)
		exec_verifier(fd, shared);
	join_child(child);
	verify(area, PAGE);
}

static struct {
	int fd;
	struct area area;
} inheritance;

static void *exec_now(void *unused __attribute__((unused)))
{
	exec_verifier(inheritance.fd, inheritance.area);
}

/* The threads that exec kills are trapping as it does. */
SCENARIO(exec)
{
	inheritance.fd = memory_file(SMALL_AREA, 0);
	inheritance.area = map(SMALL_AREA, MAP_SHARED, inheritance.fd);
	fill(&inheritance.area);

	for (int from_leader = 0; from_leader < 2; from_leader++) {
		pid_t child = start_child();
		pthread_t thread;

		if (!child) {
			start_racer(anonymous(SMALL_AREA, PAGE));
			if (from_leader)
				exec_now(NULL);
			expect(!pthread_create(&thread, NULL, exec_now, NULL));
			for (;;)
				evict();
		}
		join_child(child);
	}
	verify(inheritance.area, PAGE);
}

static void *check_forever(void *argument)
{
	const struct area *area = argument;

	for (size_t at = 0;; at = (at + PAGE) % area->size)
		check(part(*area, at, sizeof(uint64_t)));
	return NULL;
}

/* Leaves threads that miss on every access, and so spend nearly all their time in traps. */
static void start_trapping_threads(struct area *area)
{
	long traps = counter(stats_of(getpid()), "traps");
	pthread_t thread;

	for (int i = 0; i < 2; i++)
		expect(!pthread_create(&thread, NULL, check_forever, area));
	wait_until(counter(stats_of(getpid()), "traps") > traps + 1000);
}

static void die_in_mid_trap(bool killed)
{
	struct area area = anonymous(SMALL_AREA, PAGE);
	atomic_int *ready = (atomic_int *)map(PAGE, MAP_SHARED, -1).start;

	for (int round = 1; round <= 5; round++) {
		pid_t child = start_child();

		if (!child) {
			start_trapping_threads(&area);
			*ready = round;
			if (killed)
				check_forever(&area);
			_exit(0);
		}
		wait_until(*ready == round);
		if (killed)
			must(!kill(child, SIGKILL));
		expect_equal(status_of(child), killed ? SIGKILL : 0);
	}
	expect_equal(bytes_with(area, PM_EXCLUSIVE), area.size);
	happened();
	verify(area, PAGE);
}

SCENARIO(exit_in_mid_trap)
{
	die_in_mid_trap(false);
}

SCENARIO(sigkill_in_mid_trap)
{
	die_in_mid_trap(true);
}

/* Three instructions for each page, between two breakpoints. */
static void read_between_breakpoints(struct area area)
{
	size_t pages = area.size / PAGE;
	char *page = area.start;

	__asm__ volatile("int3\n"
			 "1: movb (%0), %%al; add %2, %0; loop 1b\n\t"
			 "int3"
			 : "+r"(page), "+c"(pages) : "i"(PAGE) : "rax", "memory");
}

static int next_trap(pid_t child)
{
	int status = status_of(child);
	siginfo_t info;

	expect(WIFSTOPPED(status) && WSTOPSIG(status) == SIGTRAP);
	must(!ptrace(PTRACE_GETSIGINFO, child, NULL, &info));
	return info.si_code;
}

SCENARIO(ptrace)
{
	struct area area = anonymous(SMALL_AREA, PAGE);
	uint64_t *frames = frames_of(area);
	pid_t child = start_child();
	long steps = 0;

	if (!child) {
		must(!ptrace(PTRACE_TRACEME, 0, NULL, NULL));
		protect(area, PROT_READ);
		read_between_breakpoints(area);
		expect_equal(bytes_moved(area, frames), area.size);
		sweep(area, PAGE);

		protect(area, READ_WRITE);
		for_each_page(page, area)
			*(uint64_t *)page = ~*(uint64_t *)page;
		verify(area, PAGE);
		_exit(0);
	}

	expect_equal(next_trap(child), SI_KERNEL);
	for_each_page(page, area) {
		expect_equal(ptrace(PTRACE_PEEKDATA, child, page, NULL), *(long *)page);
		must(!ptrace(PTRACE_POKEDATA, child, page, ~*(long *)page));
	}

	/* A trap inside a step must neither end the step nor lose it. */
	do {
		must(!ptrace(PTRACE_SINGLESTEP, child, NULL, NULL));
	} while (next_trap(child) == TRAP_TRACE && ++steps);
	expect_equal(steps, 3 * area.size / PAGE);

	must(!ptrace(PTRACE_DETACH, child, NULL, NULL));
	join_child(child);
	verify(area, PAGE);
}

static struct area find_in_core(char *core, struct area area)
{
	const Elf64_Ehdr *header = (Elf64_Ehdr *)core;
	const Elf64_Phdr *segment = (Elf64_Phdr *)(core + header->e_phoff);

	for (int i = 0; i < header->e_phnum; i++, segment++) {
		if (segment->p_type == PT_LOAD && segment->p_vaddr == (uintptr_t)area.start &&
		    segment->p_filesz == area.size)
			return (struct area){ core + segment->p_offset, area.size, area.tag };
	}
	errx(1, "the core file lacks the area at %p", area.start);
}

SCENARIO(core_dump)
{
	struct area areas[] = {
		anonymous(SMALL_AREA, PAGE),
		map(SMALL_AREA, MAP_SHARED, -1),
		anonymous(HUGE_AREA, HUGE_PAGE),
		map(HUGE_AREA, MAP_PRIVATE | MAP_HUGETLB, -1),
	};
	const struct rlimit unlimited = { RLIM_INFINITY, RLIM_INFINITY };
	struct area core;
	int status, fd;
	pid_t child;

	fill(&areas[1]);
	fill(&areas[3]);
	set_for_now("/proc/sys/kernel/core_pattern", CORE_FILE);
	child = start_child();
	if (!child) {
		must(!setrlimit(RLIMIT_CORE, &unlimited));
		check(areas[1]);
		start_trapping_threads(&areas[0]);
		raise(SIGABRT);
	}
	status = status_of(child);
	expect(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT && WCOREDUMP(status));

	fd = open(CORE_FILE, O_RDONLY);
	must(fd >= 0 && !unlink(CORE_FILE));
	core = map(lseek(fd, 0, SEEK_END), MAP_PRIVATE, fd);
	for (size_t i = 0; i < ARRAY_SIZE(areas); i++) {
		check(find_in_core(core.start, areas[i]));
		verify(areas[i], areas[i].size == HUGE_AREA ? HUGE_PAGE : PAGE);
	}
}
