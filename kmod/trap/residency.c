// SPDX-License-Identifier: GPL-2.0
/*
 * The residency engines: the unpoisoned entries are the content of one modelled TLB level, the L1s
 * for `precise` and the last level for `fast`. A trap is therefore a miss in that level. The trap's
 * entry stays unpoisoned, and the entry that the model evicts is poisoned.
 */
#include <linux/sched/task_stack.h>

#include "trap.h"
#include "watching.h"

static void poison(struct tlbtrap_process *process, unsigned long addr)
{
	struct tlbtrap_leaf leaf __uninitialized;

	if (tlbtrap_find_leaf(process->mm, addr, &leaf))
		tlbtrap_set_poison(&leaf, true);
}

/* The three residency_poison_*() functions leave it to the caller to flush the real TLBs. */
void residency_poison_page(void *process, struct emu_page page)
{
	poison(process, page.va);
}

/* Returns whether @thread had any spared pages. */
bool residency_poison_spared(struct tlbtrap_process *process, struct thread *thread)
{
	bool any = false;

	for (unsigned int level = 0; level < PROGRESS_LEVELS; level++) {
		struct progress *progress = &thread->progress[level];

		any |= progress->nr_spared;
		while (progress->nr_spared)
			poison(process, progress->spared[--progress->nr_spared]);
	}
	return any;
}

void residency_poison_thread(struct tlbtrap_process *process, struct thread *thread)
{
	struct emu_page_visitor visitor = { thread->tlb, residency_poison_page, process };

	emu_visit_resident(&visitor);
	residency_poison_spared(process, thread);
}

static void evict(struct trap *trap, unsigned long page)
{
	poison(trap->process, page);
	/*
	 * Flush even an entry that was poisoned already: it may have been rewritten with no
	 * flush.
	 */
	trap->evicted[trap->nr_evicted++] = page;
}

static void evict_spared(struct trap *trap, struct progress *progress)
{
	while (progress->nr_spared)
		evict(trap, progress->spared[--progress->nr_spared]);
}

/* If the thread has moved on to another instruction, evicts the pages spared for the last one. */
static void enter(struct trap *trap, struct progress *progress, unsigned long instruction)
{
	if (progress->instruction == instruction)
		return;
	progress->instruction = instruction;
	progress->nr_needed = 0;
	progress->repeats = 0;
	progress->retries = 0;
	progress->overtaken = false;
	evict_spared(trap, progress);
}

void residency_enter_instruction(struct trap *trap)
{
	struct thread *thread = trap->thread;
	struct progress *outermost = thread->progress;

	for (struct progress *inner = thread->last_progress; inner > trap->progress; inner--)
		enter(trap, inner, 0);
	thread->last_progress = trap->progress;
	/* User mode's registers tell whether its instruction is still to be done. */
	if (trap->progress != outermost)
		enter(trap, outermost, instruction_fingerprint(task_pt_regs(current)));
	enter(trap, trap->progress, instruction_fingerprint(trap->regs));
}

/* Returns whether @page was spared. */
static bool evict_or_spare(struct trap *trap, unsigned long page)
{
	for (struct progress *level = trap->thread->progress; level <= trap->progress; level++) {
		/* An inner access overtakes the instruction, as another thread's would. */
		level->overtaken |= level != trap->progress && progress_needs(level, page);
		if (progress_keeps(level, page) && progress_spare(level, page))
			return true;
	}
	evict(trap, page);
	return false;
}

static void note_overtaking(struct trap *trap)
{
	struct threads *threads = &trap->process->threads;

	if (threads->last_trapped != trap->thread && !trap->process->private_tlbs)
		for (struct progress *level = trap->thread->progress; level <= trap->progress; level++)
			level->overtaken = true;
	threads->last_trapped = trap->thread;
}

static enum emu_lookup model(struct trap *trap, bool evicts)
{
	struct tlbtrap_process *process = trap->process;
	struct emu_page evicted;
	enum emu_lookup lookup = trap_model(trap, &evicted);

	if (lookup == EMU_RESIDENT)
		return lookup;
	if (progress_needs(trap->progress, trap_page(trap)))
		process_count(process, REPEATED_MISSES);
	if (evicts && evicted.shift && evict_or_spare(trap, evicted.va))
		process_count(process, SPARED_EVICTIONS);
	progress_need(trap->progress, trap_page(trap));
	return lookup;
}

static bool is_unpoisoned(struct tlbtrap_process *process, unsigned long addr)
{
	struct tlbtrap_leaf leaf __uninitialized;

	return tlbtrap_find_leaf(process->mm, addr, &leaf) && leaf.raw == leaf.val && !leaf.covered;
}

/*
 * Whether this is the kernel's access to the rseq area. The scheduler decides when those
 * happen, so a seed could not repeat a run in which the sampler saw them.
 */
static bool is_for_rseq(const struct trap *trap)
{
#ifdef CONFIG_RSEQ
	return trap->miss.access == EMU_KERNEL &&
	       trap->miss.va - (unsigned long)current->rseq < current->rseq_len;
#else
	return false;
#endif
}

/*
 * A page is unpoisoned only while the sampler's FIFO holds it. In a sampling unit, and in the
 * precise stage of a warm-up, an L1 must hold it too.
 */
static noinline __flatten void sample(struct trap *trap)
{
	struct tlbtrap_process *process = trap->process;
	enum emu_lookup lookup = EMU_RESIDENT;
	enum emu_sample_use use;
	struct emu_page left;
	bool is_modelled;

	if (!emu_sampler_watches(process->emu, trap->miss.va, trap->miss.page_shift))
		return;
	if (is_for_rseq(trap) && progress_spare(trap->progress, trap_page(trap)))
		return;
	use = emu_sampler_enter(trap->thread->tlb, &trap->miss, &left);
	is_modelled = use == EMU_USE_ACCESS || use == EMU_USE_ORDER;
	if (is_modelled)
		lookup = model(trap, use == EMU_USE_ACCESS);
	else if (use == EMU_USE_WARM)
		trap_warm(trap);
	if (left.shift && (!is_modelled || is_unpoisoned(process, left.va)))
		evict_or_spare(trap, left.va);
	if (lookup == EMU_RESIDENT)
		progress_need(trap->progress, trap_page(trap));
	emu_sampler_leave(trap->thread->tlb, lookup);
	if (!process->counting)
		sampling_note_stopped_trap(process);
}

void residency_resolve(struct trap *trap)
{
	struct tlbtrap_process *process = trap->process;

	/* Note the overtaking first, so that entering a new instruction clears the flag. */
	note_overtaking(trap);
	residency_enter_instruction(trap);
	if (process->sampled)
		sample(trap);
	else if (model(trap, true) == EMU_RESIDENT)
		process_count(process, process->private_tlbs ? TRAPS_RELOADED : TRAPS_REWRITTEN);
}
