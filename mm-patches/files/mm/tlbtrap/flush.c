// SPDX-License-Identifier: GPL-2.0
/*
 * The consumer's own TLB flushes which, unlike all others, are not reported to it.
 *
 * Linux's shootdown spins until every other CPU has answered. In a VM whose CPUs compete
 * for the host's, that takes one of the host's time slices, and nearly every trap evicts
 * a page. An eviction frees no memory, so it needs no answer: a CPU that is not running
 * hits on nothing, and it takes the interrupt before it goes on with the program.
 */
#include <linux/hardirq.h>
#include <linux/smp.h>
#include <linux/timekeeping.h>
#include <asm/tlbflush.h>

#include "poison.h"

/*
 * Several times what an interrupt takes to reach a CPU that is running. Waiting that long
 * keeps the trapped thread from telling another thread to use the page before the page has
 * left that thread's TLB.
 */
#define DELIVERY_NS	(20 * NSEC_PER_USEC)

struct eviction {
	u64 ctx_id;		/* names the mm; unlike its address, never reused */
	u64 generation;
	unsigned long addr;
};

/* The interrupt that is on its way to a CPU. It stands for all later evictions too. */
struct mailbox {
	call_single_data_t call;
	raw_spinlock_t lock;	/* serializes senders, so a pending call has been sent */
	int pending;		/* the fields below are the receiver's while this is set */
	struct eviction first;
	u64 due_ns;
};

static void receive(void *unused);

static DEFINE_PER_CPU_ALIGNED(struct mailbox, mailboxes) = {
	.call = { .func = receive },
	.lock = __RAW_SPIN_LOCK_UNLOCKED(mailboxes.lock),
};

DEFINE_PER_CPU(bool, tlbtrap_evicting);

/**
 * tlbtrap_flush - drop pages of any size from the real TLBs
 * @mm: the address space
 * @start: an address in the first page
 * @end: an address after it, or TLB_FLUSH_ALL
 *
 * Needs interrupts on.
 */
void tlbtrap_flush(struct mm_struct *mm, unsigned long start, unsigned long end)
{
	guard(preempt)();

	__this_cpu_write(tlbtrap_evicting, true);
	flush_tlb_mm_range(mm, start, end, PAGE_SHIFT, false);
	__this_cpu_write(tlbtrap_evicting, false);
}
EXPORT_SYMBOL_GPL(tlbtrap_flush);

/*
 * Brings this CPU's TLB up to the loaded mm's generation. Linux's own flushes are then
 * skipped up to that generation, so flushing one page is enough only if @eviction is the
 * only flush that this CPU has missed.
 */
static __always_inline void catch_up(const struct eviction *eviction)
{
	struct mm_struct *mm = this_cpu_read(cpu_tlbstate.loaded_mm);
	u16 asid = this_cpu_read(cpu_tlbstate.loaded_mm_asid);
	u64 flushed = this_cpu_read(cpu_tlbstate.ctxs[asid].tlb_gen);
	u64 generation = atomic64_read(&mm->context.tlb_gen);

	if (mm == &init_mm || flushed == generation)
		return;
	if (mm->context.ctx_id == eviction->ctx_id && generation == eviction->generation &&
	    generation == flushed + 1)
		flush_tlb_one_user(eviction->addr);
	else
		flush_tlb_local();
	this_cpu_write(cpu_tlbstate.ctxs[asid].tlb_gen, generation);
}

static void receive(void *unused)
{
	struct mailbox *mailbox = this_cpu_ptr(&mailboxes);
	struct eviction first = mailbox->first;

	inc_irq_stat(irq_tlb_count);
	/* A full barrier: if a sender still saw @pending set, catch_up() sees its generation. */
	xchg(&mailbox->pending, 0);
	catch_up(&first);
}

static noinline void send(unsigned int cpu, const struct eviction *eviction)
{
	struct mailbox *mailbox = per_cpu_ptr(&mailboxes, cpu);

	guard(raw_spinlock)(&mailbox->lock);

	/* Pairs with the barrier in receive(), which has then read the last eviction. */
	if (smp_load_acquire(&mailbox->pending))
		return;
	mailbox->first = *eviction;
	WRITE_ONCE(mailbox->due_ns, ktime_get_mono_fast_ns() + DELIVERY_NS);
	WRITE_ONCE(mailbox->pending, 1);
	if (smp_call_function_single_async(cpu, &mailbox->call))
		WRITE_ONCE(mailbox->pending, 0);	/* the CPU is offline */
}

static void await_delivery(unsigned int cpu)
{
	struct mailbox *mailbox = per_cpu_ptr(&mailboxes, cpu);
	u64 due_ns = READ_ONCE(mailbox->due_ns);

	/* Avoid cpu_relax(): at a PAUSE, single-threaded TCG gives another vCPU a whole turn. */
	while (READ_ONCE(mailbox->pending) && ktime_get_mono_fast_ns() < due_ns)
		barrier();
}

/* A lazy CPU compares generations, and flushes, before it uses the mm again. */
static __always_inline bool needs_interrupt(unsigned int cpu)
{
	return cpu != smp_processor_id() && !per_cpu(cpu_tlbstate_shared.is_lazy, cpu);
}

static __always_inline bool runs_elsewhere(struct mm_struct *mm)
{
	unsigned int cpu;

	for_each_cpu(cpu, mm_cpumask(mm))
		if (needs_interrupt(cpu))
			return true;
	return false;
}

static noinline void evict_everywhere(struct mm_struct *mm, const struct eviction *eviction)
{
	unsigned int cpu;

	for_each_cpu(cpu, mm_cpumask(mm))
		if (needs_interrupt(cpu))
			send(cpu, eviction);
	catch_up(eviction);

	/* Wait with interrupts on, because the other CPUs may be waiting for this CPU too. */
	local_irq_enable();
	for_each_cpu(cpu, mm_cpumask(mm))
		await_delivery(cpu);
	local_irq_disable();
}

/**
 * tlbtrap_flush_in_trap - drop one page of any size from the real TLBs
 * @mm: the address space
 * @addr: an address in the page
 *
 * For the trap callback, if tlbtrap_can_flush(): it may turn interrupts on for a while.
 * Another CPU may not have flushed yet on return, so the page must stay mapped.
 */
void tlbtrap_flush_in_trap(struct mm_struct *mm, unsigned long addr)
{
	/* The increment is a full barrier, which pairs with those in switch_mm_irqs_off(). */
	struct eviction eviction = { mm->context.ctx_id, inc_mm_tlb_gen(mm), addr };

	if (runs_elsewhere(mm))
		evict_everywhere(mm, &eviction);
	else
		catch_up(&eviction);
}
EXPORT_SYMBOL_GPL(tlbtrap_flush_in_trap);

/**
 * tlbtrap_flush_here - drop one page of any size from this CPU's real TLB
 * @mm: the loaded address space
 * @addr: an address in the page
 *
 * Safe in any context, even inside another flush, as it leaves this CPU's record of what it
 * has flushed alone. A CPU that is not running @mm will flush before it does so again.
 *
 * Return: false if another CPU is running @mm, and so may still hold the page.
 */
bool tlbtrap_flush_here(struct mm_struct *mm, unsigned long addr)
{
	flush_tlb_one_user(addr);
	/* A full barrier, which pairs with those in switch_mm_irqs_off(). */
	inc_mm_tlb_gen(mm);
	return !runs_elsewhere(mm);
}
EXPORT_SYMBOL_GPL(tlbtrap_flush_here);

/* Whether any CPU is running a task of @mm just now. Safe in any context. */
bool tlbtrap_is_running(struct mm_struct *mm)
{
	unsigned int cpu;

	for_each_cpu(cpu, mm_cpumask(mm))
		if (!per_cpu(cpu_tlbstate_shared.is_lazy, cpu))
			return true;
	return false;
}
EXPORT_SYMBOL_GPL(tlbtrap_is_running);
