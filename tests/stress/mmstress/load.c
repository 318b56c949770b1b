// SPDX-License-Identifier: GPL-2.0
#include <sys/wait.h>

#include "commands.h"
#include "load.h"

static pid_t load;
static struct {
	atomic_long steps;
	atomic_bool finishing;
} *shared;

static void rewrite(struct area *area)
{
	fill(area);
}

static void discard(struct area *area)
{
	advise(*area, MADV_DONTNEED);
	fill(area);
}

static void hide(struct area *area)
{
	protect(*area, PROT_NONE);
	protect(*area, READ_WRITE);
}

static void page_out(struct area *area)
{
	advise(*area, MADV_PAGEOUT);
}

/* To and fro, leaving the old addresses mapped so that no other thread can take them. */
static void move(struct area *area)
{
	char *away = mremap(area->start, area->size, area->size,
			    MREMAP_MAYMOVE | MREMAP_DONTUNMAP, NULL);
	char *home = area->start;

	must(away != MAP_FAILED);
	area->start = away;
	check(*area);
	move_to(area, home);
}

static void *check_area(void *area)
{
	check(*(struct area *)area);
	return NULL;
}

static void start_thread(struct area *area)
{
	pthread_t thread;

	expect(!pthread_create(&thread, NULL, check_area, area) && !pthread_join(thread, NULL));
}

void run_nothing(char **operands __attribute__((unused)))
{
}

static void fork_and_exec(struct area *area)
{
	pid_t child = start_child();

	if (!child) {
		check(*area);
		fill(area);
		check(*area);
		execl("/proc/self/exe", "mmstress", "nothing", NULL);
		err(1, "exec");
	}
	join_child(child);
}

/*
 * Each of the other thread's forks splits it again, at the next write. Straight after one, no
 * page is writable, and Linux then refuses with EINVAL.
 */
static void collapse(struct area *area)
{
	must(!madvise(area->start, area->size, MADV_COLLAPSE) || errno == EAGAIN || errno == EINVAL);
}

static void run_steps(struct area area, void (*const *steps)(struct area *))
{
	bool last;

	do {
		last = shared->finishing;
		for (size_t i = 0; steps[i]; i++) {
			steps[i](&area);
			check(area);
			shared->steps++;
		}
	} while (!last);
}

static void *work_on_small_pages(void *unused)
{
	static void (*const steps[])(struct area *) = {
		rewrite, start_thread, hide, page_out, fork_and_exec, move, discard, NULL
	};

	run_steps(anonymous(SMALL_AREA, PAGE), steps);
	return unused;
}

static void work_on_a_huge_page(void)
{
	static void (*const steps[])(struct area *) = {
		rewrite, collapse, hide, move, discard, NULL
	};

	run_steps(anonymous(HUGE_PAGE, HUGE_PAGE), steps);
}

pid_t start_load(void)
{
	shared = (void *)map(PAGE, MAP_SHARED, -1).start;
	load = start_child();
	if (!load) {
		pthread_t thread;

		expect(!pthread_create(&thread, NULL, work_on_small_pages, NULL));
		work_on_a_huge_page();
		expect(!pthread_join(thread, NULL));
		_exit(0);
	}
	wait_until(load_steps() > 5);
	return load;
}

long load_steps(void)
{
	int status;

	if (waitpid(load, &status, WNOHANG))
		errx(1, "the load died, with status %#x", status);
	return shared->steps;
}

void finish_load(void)
{
	shared->finishing = true;
	join_child(load);
}
