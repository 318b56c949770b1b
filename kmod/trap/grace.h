/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Forward progress. One instruction may need several pages at once, and in a TLB
 * of few ways each could evict another for ever. So a page that an instruction
 * has trapped on is spared from poisoning until that instruction is over.
 *
 * An instruction is known by the registers at its traps, which cannot change
 * until it makes progress.
 *
 * In a shared TLB of any size, other threads' misses can overtake an instruction and
 * age its pages. It then loses the page and misses again, which is counted, whereas
 * a spared page would hide every thread's misses for as long as this one sleeps.
 *
 * The kernel's accesses, as a tracer's or rseq's, can come between two traps of one instruction,
 * every time. So a thread has a grace for each level of nesting, and an inner one overtakes
 * the outer ones, with the same limit on their setbacks.
 */
#ifndef TLBTRAP_GRACE_H
#define TLBTRAP_GRACE_H

#include <linux/bitops.h>
#include <linux/ptrace.h>

/* Code, source and destination may each straddle pages; XSAVE takes four. */
#define GRACE_PAGES	8
/* User mode, and then the kernel by its depth of pagefault_disable(). */
#define GRACE_LEVELS	4
/* After losing this many pages, an instruction is spared even if it was overtaken. */
#define GRACE_SETBACKS	8

struct grace {
	unsigned long instruction;
	unsigned int nr_needed;		/* may exceed GRACE_PAGES: a ring */
	unsigned int nr_spared;
	unsigned int repeats;		/* traps on a page that it had trapped on */
	unsigned int setbacks;
	bool overtaken;			/* since its first trap, or its last setback */
	unsigned long needed[GRACE_PAGES];
	unsigned long spared[GRACE_PAGES];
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

static inline void grace_need(struct grace *grace, unsigned long page)
{
	grace->needed[grace->nr_needed++ % GRACE_PAGES] = page;
}

static inline bool grace_needs(const struct grace *grace, unsigned long page)
{
	for (unsigned int i = 0; i < min(grace->nr_needed, GRACE_PAGES); i++)
		if (grace->needed[i] == page)
			return true;
	return false;
}

/* Whether the instruction keeps @page, which its own miss evicts. If not, notes any setback. */
static inline bool grace_keeps(struct grace *grace, unsigned long page)
{
	if (!grace_needs(grace, page))
		return false;
	if (!grace->overtaken || grace->setbacks == GRACE_SETBACKS)
		return true;
	grace->overtaken = false;
	grace->setbacks++;
	return false;
}

/* Puts off an eviction until the next instruction's trap, if there is room. */
static inline bool grace_spare(struct grace *grace, unsigned long page)
{
	if (grace->nr_spared == GRACE_PAGES)
		return false;
	grace->spared[grace->nr_spared++] = page;
	return true;
}

#endif /* TLBTRAP_GRACE_H */
