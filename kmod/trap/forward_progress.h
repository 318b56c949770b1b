/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Forward progress. One instruction may need several pages at once, and in a TLB
 * of few ways each could evict another for ever. So a page that an instruction
 * has trapped on is spared from poisoning until that instruction is over.
 *
 * An instruction is known by the registers at its traps, which cannot change
 * until it makes progress.
 *
 * In a shared TLB of any size, other threads' misses can overtake an instruction and age its pages.
 * The instruction then loses the page and misses again, which is counted. Sparing the page instead
 * would hide every thread's misses on it for as long as this thread sleeps.
 *
 * The kernel's accesses, such as a tracer's or rseq's, can come between two traps of one
 * instruction, every time. So a thread tracks progress at each level of nesting, and an
 * inner level overtakes the outer ones, with the same limit on their retries.
 */
#ifndef TLBTRAP_FORWARD_PROGRESS_H
#define TLBTRAP_FORWARD_PROGRESS_H

#include <linux/bitops.h>
#include <linux/ptrace.h>

/* Code, source and destination may each straddle pages; XSAVE takes four. */
#define PROGRESS_PAGES	8
/* User mode, and then the kernel by its depth of pagefault_disable(). */
#define PROGRESS_LEVELS	4
/* After losing this many pages, an instruction is spared even if it was overtaken. */
#define MOST_RETRIES	8

struct progress {
	unsigned long instruction;
	unsigned int nr_needed;		/* may exceed PROGRESS_PAGES, as @needed is a ring */
	unsigned int nr_spared;
	unsigned int repeats;		/* traps on a page that the instruction had trapped on */
	unsigned int retries;
	bool overtaken;			/* since its first trap, or its last retry */
	unsigned long needed[PROGRESS_PAGES];
	unsigned long spared[PROGRESS_PAGES];
};

static inline unsigned long instruction_fingerprint(const struct pt_regs *regs)
{
	const unsigned long *gpr = (const unsigned long *)regs;
	unsigned long sum = regs->ip ^ rol64(regs->sp, 32);

#pragma GCC unroll 16
	for (size_t i = 0; i < offsetof(struct pt_regs, orig_ax) / sizeof(*gpr); i++)
		sum = rol64(sum, 5) + gpr[i];
	return sum;
}

static inline void progress_need(struct progress *progress, unsigned long page)
{
	progress->needed[progress->nr_needed++ % PROGRESS_PAGES] = page;
}

static inline bool progress_needs(const struct progress *progress, unsigned long page)
{
	for (unsigned int i = 0; i < min(progress->nr_needed, PROGRESS_PAGES); i++)
		if (progress->needed[i] == page)
			return true;
	return false;
}

/*
 * Whether the instruction keeps @page, which its own miss evicts. Losing the page counts as
 * a retry.
 */
static inline bool progress_keeps(struct progress *progress, unsigned long page)
{
	if (!progress_needs(progress, page))
		return false;
	if (!progress->overtaken || progress->retries == MOST_RETRIES)
		return true;
	progress->overtaken = false;
	progress->retries++;
	return false;
}

/*
 * Defers the eviction of @page until the next instruction traps. Returns false if there is
 * no room.
 */
static inline bool progress_spare(struct progress *progress, unsigned long page)
{
	if (progress->nr_spared == PROGRESS_PAGES)
		return false;
	progress->spared[progress->nr_spared++] = page;
	return true;
}

#endif /* TLBTRAP_FORWARD_PROGRESS_H */
