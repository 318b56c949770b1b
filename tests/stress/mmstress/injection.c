// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

#include "injection.h"
#include "support.h"

#define SLAB		"/sys/kernel/debug/failslab/"
#define PAGES		"/sys/kernel/debug/fail_page_alloc/"
/* The kernel counts this down. */
#define TIMES		"1000000000"

void allow_injection(const char *percent)
{
	static const char *const settings[][2] = {
		{ SLAB "task-filter", "Y" },		{ PAGES "task-filter", "Y" },
		{ SLAB "verbose", "0" },		{ PAGES "verbose", "0" },
		{ SLAB "ignore-gfp-wait", "N" },	{ PAGES "ignore-gfp-wait", "N" },
		{ PAGES "ignore-gfp-highmem", "N" },	{ PAGES "min-order", "0" },
		{ SLAB "times", TIMES },		{ PAGES "times", TIMES },
	};

	for (size_t i = 0; i < ARRAY_SIZE(settings); i++)
		set_for_now(settings[i][0], settings[i][1]);
	set_for_now(SLAB "probability", percent);
	set_for_now(PAGES "probability", percent);
}

long failures_injected(void)
{
	return 2 * atol(TIMES) - number_in(SLAB "times", "") - number_in(PAGES "times", "");
}

/* Opening allocates, so it may be what fails. */
static int open_switch(const char *path)
{
	int fd;

	wait_until((fd = open(path, O_RDWR | O_CLOEXEC)) >= 0);
	return fd;
}

/* The thread's own, kept open so that using them allocates nothing. */
static __thread struct {
	pid_t owner;
	int nth, random;
} switches;

static void open_switches(void)
{
	if (switches.owner == gettid())
		return;
	switches.nth = open_switch("/proc/thread-self/fail-nth");
	switches.random = open_switch("/proc/thread-self/make-it-fail");
	switches.owner = gettid();
}

void inject(long nth)
{
	char text[24];
	int length = sprintf(text, "%ld", nth ?: 1);

	open_switches();
	must(write(nth ? switches.nth : switches.random, text, length) == length);
}

bool stop_injecting(void)
{
	char left[24] = "";
	int saved = errno;

	open_switches();
	must(pread(switches.nth, left, sizeof(left) - 1, 0) > 0);
	must(write(switches.nth, "0", 1) == 1 && write(switches.random, "0", 1) == 1);
	errno = saved;
	return !atol(left);
}
