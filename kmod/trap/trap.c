// SPDX-License-Identifier: GPL-2.0
/* What every engine does with a trap or a flush: locks, unpoisons, and feeds the emulator. */
#include <asm/tlbflush.h>
#include <asm/trap_pf.h>

#include "audit.h"
#include "detail.h"
#include "nested/nested.h"
#include "ranges.h"
#include "watching.h"

#define CREATE_TRACE_POINTS
#include "output/tracepoints.h"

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

static void complete_miss(struct trap *trap, bool walked)
{
	struct page_range range = range_of_leaf(&trap->leaf, trap->miss.va);
	struct leaf_reader reader = { .mm = trap->process->mm };
	struct emu_miss *miss = &trap->miss;

	/* A tracer may have stopped this CPU in the middle of a change to the VMAs. */
	reader.reads_hints = trap->can_flush || !rwsem_is_locked(&reader.mm->mmap_lock);
	range_complete(&reader, &trap->process->ranges, &range);
	trap->process->met_hints |= !!reader.vma;
	miss->pa = miss->va + range.offset;
	miss->range_start = range.start;
	miss->range_end = range.end;
	miss->thread = trap->thread->tid ?: current->pid;
	miss->perms = permissions(range.rights);
	if (trap->process->needs & EMU_NEEDS_DETAIL)
		detail_gather(trap);
	if (miss->nested)
		nested_complete(trap, walked);
}

static void record_miss(struct trap *trap)
{
	if (trap->process->ring)
		process_record(trap->process,
			       &(struct emu_event) { .type = EMU_EVENT_MISS, .miss = &trap->miss });
}

/* Gives emu_warm() a last-level miss of a sampled process, outside a burst's precise part. */
noinline void trap_warm(struct trap *trap)
{
	complete_miss(trap, false);
	emu_warm(trap->thread->tlb, &trap->miss);
	record_miss(trap);
}

/* Shows the access to the emulator. */
enum emu_lookup trap_model(struct trap *trap, struct emu_page *evicted)
{
	struct tlbtrap_process *process = trap->process;
	enum emu_lookup lookup = emu_access(trap->thread->tlb, &trap->miss, evicted);

	if (lookup == EMU_RESIDENT)
		return lookup;

	/* As a rule, only walks pay for the costly fields. */
	if (lookup == EMU_WALK || process->needs & EMU_NEEDS_L1_MISSES) {
		complete_miss(trap, lookup == EMU_WALK);
		emu_deliver(trap->thread->tlb, &trap->miss, lookup);
	}
	record_miss(trap);
	trace_tlbtrap_miss(process->pid, &trap->miss, lookup == EMU_WALK, process->counting);
	return lookup;
}

static bool lock_for_trap(struct tlbtrap_process *process, bool can_wait)
{
	if (this_cpu_read(trap_locks_held) || !in_task())
		return false;
	/*
	 * A task that had interrupts or softirqs off cannot wait, because an interrupt or softirq
	 * on the holder's CPU may need a lock that this task has. The task still tries the lock:
	 * its access must succeed in the end, because a PI futex keeps retrying it.
	 */
	if (process_trylock(process))
		return true;
	if (!can_wait)
		return false;
	local_irq_enable();
	process_lock(process);
	local_irq_disable();
	return true;
}

/* Returns true if the unpoisoned entries were another thread's. */
static bool take_turn(struct tlbtrap_process *process, struct thread *thread)
{
	struct threads *threads = &process->threads;

	if (!process_takes_turns(process) || thread == threads->active)
		return false;

	/*
	 * No thread is active at first. After that, the scheduler should have reported each
	 * switch.
	 */
	if (threads->active->task)
		process_count(process, THREAD_OVERLAPS);
	threads_activate(process, thread);
	return true;
}

static void run_engine(struct trap *trap)
{
	struct tlbtrap_process *process = trap->process;

	if (process->asleep || (process->nested && !nested_begin(trap)))
		return;
	if (process->hardware_engine)
		hardware_resolve(trap);
	else
		residency_resolve(trap);
	if (unlikely(process->att->setup->stop_after) && process_reaches_limit(process))
		attachment_detach_soon(process->att);
}

static noinline bool find_uncovered(struct trap *trap, unsigned long addr)
{
	watching_push_down(trap->process, addr);
	return tlbtrap_find_leaf(trap->process->mm, addr, &trap->leaf);
}

/* Flushes what this CPU can flush alone, and defers the rest until the return to user mode. */
static noinline void flush_without_waiting(struct trap *trap, bool flush_all)
{
	struct tlbtrap_process *process = trap->process;

	while (trap->nr_evicted)
		flush_all |= !tlbtrap_flush_here(process->mm, trap->evicted[--trap->nr_evicted]);
	if (flush_all) {
		process->flush_owed = true;
		tlbtrap_request_pause();
	}
}

/* trap_path.c explains why this function is flattened. */
__flatten enum tlbtrap_outcome trap_resolve(struct tlbtrap_process *process, struct pt_regs *regs,
					    unsigned long error_code, unsigned long addr)
{
	bool flush_all, is_mapped, was_poisoned;
	/* @trap is large and mostly unused, so CONFIG_INIT_STACK_ALL_ZERO must not clear it. */
	struct trap trap __uninitialized;

	trap.can_flush = tlbtrap_can_flush(regs);
	if (!lock_for_trap(process, trap.can_flush || tlbtrap_can_wait(regs))) {
		if (READ_ONCE(process->counting))
			atomic64_inc(&process->untrappable);
		return TLBTRAP_DECLINED;
	}

	trap.process = process;
	trap.thread = threads_find(&process->threads, current);
	trap.progress = trap.thread->progress;
	if (!user_mode(regs))
		trap.progress += min(1 + current->pagefault_disabled, PROGRESS_LEVELS - 1);
	trap.regs = regs;
	trap.write = error_code & X86_PF_WRITE;
	trap.nr_evicted = 0;

	process_count(process, TRAPS);
	flush_all = take_turn(process, trap.thread);
	if (process->nested)
		flush_all |= nested_follow_host(&trap);
	is_mapped = tlbtrap_find_leaf(process->mm, addr, &trap.leaf);
	if (unlikely(trap.leaf.covered))
		is_mapped = find_uncovered(&trap, addr);
	was_poisoned = is_mapped && tlbtrap_set_poison(&trap.leaf, false);
	if (was_poisoned) {
		trap.miss = (struct emu_miss) {
			.pc = regs->ip,
			.va = addr,
			.page_shift = trap.leaf.shift,
			.access = access_kind(regs, error_code),
		};
		run_engine(&trap);
	} else if (!process->sampled) {
		process_count(process, TRAPS_RACED);
	}
	flush_all |= process->flush_owed;
	process->flush_owed = false;
	if (unlikely(!trap.can_flush)) {
		flush_without_waiting(&trap, flush_all);
		flush_all = false;
	}
	if (audit_is_due(process))
		tlbtrap_request_pause();
	process_unlock(process);

	/* Flush outside the lock, because a flush waits for other CPUs. */
	if (flush_all) {
		local_irq_enable();
		tlbtrap_flush(process->mm, 0, TLB_FLUSH_ALL);
		local_irq_disable();
	}
	for (unsigned int i = 0; i < trap.nr_evicted; i++)
		tlbtrap_flush_in_trap(process->mm, trap.evicted[i]);
	return was_poisoned ? TLBTRAP_RESOLVED : TLBTRAP_NOT_POISONED;
}

/* The caller must flush the pages that this poisons from the real TLBs. */
void trap_invalidate(struct tlbtrap_process *process, const struct emu_invalidation *invalidation)
{
	struct emu_event event = { .type = EMU_EVENT_INVALIDATION, .invalidation = invalidation };
	struct emu_page_visitor dropped = {
		process->threads.active->tlb, residency_poison_page, process
	};

	emu_invalidate(process->emu, invalidation, process->asleep ? NULL : &dropped);
	process_record(process, &event);
	trace_tlbtrap_invalidation(process->pid, invalidation);
}

/* Empties the modelled TLBs with no change of address, as a host does to its guest. */
void trap_empty_tlbs(struct tlbtrap_process *process)
{
	static const struct emu_invalidation everything = {
		.stride_shift = PAGE_SHIFT,
		.everything = true,
	};

	trap_invalidate(process, &everything);
}

void trap_flush(struct tlbtrap_process *process, const struct tlbtrap_flush *flush)
{
	struct emu_invalidation invalidation = {
		.start = flush->start,
		.end = flush->end,
		.stride_shift = flush->stride_shift,
		.everything = flush->everything,
	};

	guard(process)(process);

	/* A skipped flush matters only if a cached range may hold a hinting entry. */
	if (flush->skipped && !process->met_hints)
		return;
	/*
	 * A batch's first page empties the TLB. Its other pages are still needed to trim
	 * the ranges.
	 */
	if (flush->batch && flush->batch != process->last_batch) {
		process->last_batch = flush->batch;
		invalidation.everything = true;
	}
	ranges_forget(process->mm, &process->ranges, flush->start, flush->end);
	trap_invalidate(process, &invalidation);
}
