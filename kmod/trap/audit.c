// SPDX-License-Identifier: GPL-2.0
/*
 * With CONFIG_DEBUG_VM, checks the invariant of the residency engines: every watched leaf
 * is poisoned, resident in the modelled TLB, or spared for an instruction. Misses on any
 * other leaf go unseen.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include "audit.h"
#include "watching.h"

struct search {
	unsigned long start;
	unsigned long size;
	bool found;
};

/* In a guest, a resident page can be part of a larger leaf. */
static void match(void *context, struct emu_page page)
{
	struct search *search = context;

	search->found |= page.va - search->start < search->size;
}

static void match_spared(struct search *search, const struct thread *thread)
{
	for (unsigned int level = 0; level < PROGRESS_LEVELS; level++)
		for (unsigned int i = 0; i < thread->progress[level].nr_spared; i++)
			match(search, (struct emu_page) { thread->progress[level].spared[i] });
}

static bool may_be_unpoisoned(struct threads *threads, unsigned long addr, unsigned int shift)
{
	struct search search = { addr & (~0UL << shift), 1UL << shift };
	struct emu_page_visitor visitor = { threads->active->tlb, match, &search };

	emu_visit_resident(&visitor);
	match_spared(&search, &threads->stranger);
	for (struct rb_node *node = rb_first(&threads->tree); node && !search.found;
	     node = rb_next(node))
		match_spared(&search, rb_entry(node, struct thread, node));
	return search.found;
}

/* Checks the entries from @addr on in one table, and returns the address after them. */
static unsigned long audit_table(struct tlbtrap_process *process, unsigned long addr,
				 unsigned long end)
{
	struct tlbtrap_leaf leaf;

	guard(process)(process);

	tlbtrap_find_leaf(process->mm, addr, &leaf);
	/*
	 * Skip tables that may be out of date. With sampling, another thread may write an
	 * entry according to what was watched earlier: see watching_new_entry().
	 */
	if (leaf.covered || process->waking ||
	    (process->sampled && process->counts[THREADS] > process->counts[EXECS] + 1))
		return (addr | ((1UL << max(leaf.shift, PMD_SHIFT)) - 1)) + 1;
	for (;;) {
		bool is_leaf = leaf.shift == PAGE_SHIFT || (leaf.raw & _PAGE_PSE);

		WARN_ONCE(is_leaf && tlbtrap_is_user_page(leaf.raw) && !(leaf.raw & _PAGE_TLBTRAP) &&
			  watching_page(process, addr, leaf.shift) &&
			  !may_be_unpoisoned(&process->threads, addr, leaf.shift),
			  pr_fmt("process %d: the page at %#lx is neither poisoned nor resident\n"),
			  process->pid, addr);
		addr = (addr | ((1UL << leaf.shift) - 1)) + 1;
		if (leaf.shift != PAGE_SHIFT || IS_ALIGNED(addr, PMD_SIZE) || addr >= end)
			return addr;
		leaf.raw = READ_ONCE(*++leaf.entry);
	}
}

/* Needs the mmap lock of an mm that is armed. */
void audit_range(struct tlbtrap_process *process, unsigned long start, unsigned long end)
{
	if (!IS_ENABLED(CONFIG_DEBUG_VM) || process->hardware_engine)
		return;
	while (start < end) {
		start = audit_table(process, start, end);
		cond_resched();
	}
}

/* Called by a task of @process, with no lock held. */
void audit_if_due(struct tlbtrap_process *process)
{
	struct mm_struct *mm = current->mm;

	scoped_guard(process, process) {
		if (process->traps_unaudited < TRAPS_PER_AUDIT)
			return;
		process->traps_unaudited = 0;
	}
	if (mmap_read_lock_killable(mm))
		return;
	if (rcu_access_pointer(mm->tlbtrap) == process)
		audit_range(process, 0, TASK_SIZE_MAX);
	mmap_read_unlock(mm);
}
