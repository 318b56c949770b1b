// SPDX-License-Identifier: GPL-2.0
/*
 * The residency engine: the unpoisoned entries are the content of the modelled
 * L1 TLBs. A trap is therefore a miss. It unpoisons the entry, and poisons the
 * one that the model evicts.
 *
 * att->lock is all that the page walks here need: the kernel flushes, and so
 * calls residency_flush(), before it frees a page table.
 */
#include <linux/sched.h>
#include <asm/trap_pf.h>

#include "attachment.h"
#include "ranges.h"

/* Pages that were poisoned, and that the real TLBs may still hold. */
struct evictions {
	bool can_flush;
	unsigned int count;
	unsigned long pages[GRACE_PAGES + 1];
};

static void poison(struct tlbtrap_attachment *att, unsigned long addr)
{
	struct tlbtrap_leaf leaf;

	if (tlbtrap_find_leaf(att->mm, addr, &leaf))
		tlbtrap_set_poison(&leaf, true);
}

static void evict(struct tlbtrap_attachment *att, unsigned long page,
		  struct evictions *evictions)
{
	poison(att, page);
	/* Even if it was poisoned already: a rewrite may have come with no flush. */
	evictions->pages[evictions->count++] = page;
}

static struct grace *enter_instruction(struct tlbtrap_attachment *att,
				       const struct pt_regs *regs,
				       struct evictions *evictions)
{
	struct grace *grace = &att->grace[(u32)current->pid % GRACE_SLOTS];
	unsigned long instruction = instruction_fingerprint(regs);

	if (grace->instruction != instruction) {
		grace->instruction = instruction;
		grace->nr_needed = 0;
		while (grace->nr_spared && evictions->can_flush)
			evict(att, grace->spared[--grace->nr_spared], evictions);
	}
	return grace;
}

static void evict_or_spare(struct tlbtrap_attachment *att, struct grace *grace,
			   unsigned long page, struct evictions *evictions)
{
	if ((!evictions->can_flush || grace_needs(grace, page)) && grace_spare(grace, page)) {
		att->counters.spared++;
	} else if (evictions->can_flush) {
		evict(att, page, evictions);
	} else {
		/* The real TLB will hide misses on it until it drops the page itself. */
		poison(att, page);
		att->counters.spared++;
	}
}

static enum emu_access access_kind(struct pt_regs *regs, unsigned long error_code)
{
	if (!user_mode(regs))
		return EMU_KERNEL;
	if (error_code & X86_PF_INSTR)
		return EMU_FETCH;
	return error_code & X86_PF_WRITE ? EMU_WRITE : EMU_READ;
}

static u8 permissions(pteval_t rights)
{
	return (rights & _PAGE_RW ? EMU_PERM_WRITE : 0) |
	       (rights & _PAGE_NX ? 0 : EMU_PERM_EXEC) |
	       pte_flags_pkey(rights) << EMU_PERM_KEY_SHIFT;
}

/* Only a walk pays for the fields that the models need. */
static void feed_walk(struct tlbtrap_attachment *att, struct emu_miss *miss,
		      const struct tlbtrap_leaf *leaf, const struct pt_regs *regs)
{
	struct page_range range = range_of_leaf(leaf, miss->va);

	range_complete(att->mm, &att->ranges, &range);
	miss->pc = regs->ip;
	miss->pa = miss->va + range.offset;
	miss->range_start = range.start;
	miss->range_end = range.end;
	miss->thread = current->pid;
	miss->perms = permissions(range.rights);
	emu_walk(att->emu, miss);
}

static void model_miss(struct tlbtrap_attachment *att, const struct pt_regs *regs,
		       struct emu_miss *miss, const struct tlbtrap_leaf *leaf,
		       struct evictions *evictions)
{
	struct grace *grace = enter_instruction(att, regs, evictions);
	struct emu_page evicted;

	switch (emu_access(att->emu, miss, &evicted)) {
	case EMU_L1_HIT:
		att->counters.rewritten++;
		return;
	case EMU_WALK:
		feed_walk(att, miss, leaf, regs);
		break;
	case EMU_L2_HIT:
		break;
	}

	if (evicted.shift)
		evict_or_spare(att, grace, evicted.va, evictions);
	grace_need(grace, miss->va & (~0UL << leaf->shift));
}

enum tlbtrap_outcome residency_trap(struct tlbtrap_attachment *att, struct pt_regs *regs,
				    unsigned long error_code, unsigned long addr)
{
	struct emu_miss miss = { .va = addr, .access = access_kind(regs, error_code) };
	struct evictions evictions;
	struct tlbtrap_leaf leaf;
	bool was_poisoned;

	evictions.can_flush = !irqs_disabled();
	evictions.count = 0;

	/*
	 * With interrupts off a task's access must still succeed in the end, as a PI
	 * futex retries until it does. But it cannot wait: it may hold the lock.
	 */
	if (evictions.can_flush) {
		spin_lock(&att->lock);
	} else if (!in_task() || !spin_trylock(&att->lock)) {
		atomic64_inc(&att->counters.untrappable);
		return TLBTRAP_DECLINED;
	}
	att->counters.traps++;
	was_poisoned = tlbtrap_find_leaf(att->mm, addr, &leaf) &&
		       tlbtrap_set_poison(&leaf, false);
	if (was_poisoned) {
		miss.page_shift = leaf.shift;
		model_miss(att, regs, &miss, &leaf, &evictions);
	} else {
		att->counters.raced++;
	}
	spin_unlock(&att->lock);

	/* Outside the lock, because a flush waits for other CPUs. */
	while (evictions.count)
		tlbtrap_flush_page(att->mm, evictions.pages[--evictions.count]);
	return was_poisoned ? TLBTRAP_RESOLVED : TLBTRAP_NOT_POISONED;
}

/* The flush that is on its way takes the page out of the real TLBs. */
static void poison_dropped(void *att, struct emu_page page)
{
	poison(att, page.va);
}

void residency_flush(struct tlbtrap_attachment *att, const struct tlbtrap_flush *flush)
{
	struct emu_invalidation invalidation = {
		.start = flush->start,
		.end = flush->end,
		.stride_shift = flush->stride_shift,
		.everything = flush->everything,
	};

	guard(spinlock)(&att->lock);

	ranges_forget(att->mm, &att->ranges, flush->start, flush->end);
	emu_invalidate(att->emu, &invalidation, poison_dropped, att);
}
