// SPDX-License-Identifier: GPL-2.0
/* Scenarios that show the modelled TLBs losing what real ones would lose, and no more. */
#include <linux/mempolicy.h>
#include <sys/syscall.h>

#include "scenario.h"

/* Above this many pages, x86 flushes everything. */
#define FLUSH_CEILING	33

static struct area page, others;

/*
 * Makes the page resident, and counts the walks of one read after @call. The calls touch so few
 * pages that they cannot push it out: expect_walks(0, ...) is the proof of that.
 */
#define expect_walks(wanted, call) do {						\
	long walks = prepare();							\
	call;									\
	counted_pass(page, PAGE);						\
	expect_equal(counter(stats_of(getpid()), "tlb.walks") - walks, wanted);	\
	control(TLBTRAP_START);							\
	check(page);								\
} while (0)

static long prepare(void)
{
	long walks;

	protect(page, READ_WRITE);
	protect(others, READ_WRITE);
	fill(&others);
	fill(&page);
	control(TLBTRAP_STOP);
	walks = counter(stats_of(getpid()), "tlb.walks");
	evict();
	check(page);
	return walks;
}

static void discard(void)
{
	advise(page, MADV_DONTNEED);
	page.tag = 0;
}

static void move_away_and_back(char *elsewhere)
{
	char *home = page.start;

	move_to(&page, elsewhere);
	move_to(&page, home);
}

static void migrate(int node)
{
	int status;

	must(!syscall(SYS_move_pages, 0, 1, &page.start, &node, &status, MPOL_MF_MOVE));
	expect_equal(status, node);
}

static void fork_and_wait(void)
{
	pid_t child = syscall(SYS_fork);

	if (!child)
		_exit(0);
	join_child(child);
}

SCENARIO(invalidation)
{
	char *elsewhere = reserve(PAGE);

	stay_on_this_cpu();
	page = anonymous(PAGE, PAGE);
	others = anonymous(SMALL_AREA, PAGE);

	expect_walks(0, getppid());
	expect_walks(0, protect(part(others, 0, FLUSH_CEILING * PAGE), PROT_READ));
	expect_walks(1, protect(part(others, 0, (FLUSH_CEILING + 1) * PAGE), PROT_READ));
	expect_walks(1, protect(page, PROT_READ));
	expect_walks(1, discard());
	expect_walks(1, move_away_and_back(elsewhere));
	expect_walks(1, advise(page, MADV_PAGEOUT));
	migrate(0);
	expect_walks(1, migrate(1));
	expect_walks(1, fork_and_wait());
	verify(page, PAGE);
}
