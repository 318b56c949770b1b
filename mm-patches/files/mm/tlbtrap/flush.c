// SPDX-License-Identifier: GPL-2.0
/* The consumer's own TLB flushes which, unlike all others, are not reported to it. */
#include <asm/tlbflush.h>

#include "poison.h"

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

/* A lazy CPU compares generations, and flushes, before it uses the mm again. */
static __always_inline bool runs_elsewhere(struct mm_struct *mm)
{
	unsigned int cpu;

	for_each_cpu(cpu, mm_cpumask(mm))
		if (cpu != smp_processor_id() && !per_cpu(cpu_tlbstate_shared.is_lazy, cpu))
			return true;
	return false;
}

/* Most traps need no other CPU, and then flush_tlb_mm_range() would be most of their cost. */
static __always_inline bool flush_alone(struct mm_struct *mm, unsigned long addr)
{
	u16 asid = this_cpu_read(cpu_tlbstate.loaded_mm_asid);
	u64 generation;

	/* A generation that is then left unflushed costs every CPU a full flush. */
	if (this_cpu_read(cpu_tlbstate.loaded_mm) != mm || runs_elsewhere(mm))
		return false;

	/* A full barrier, which pairs with those in switch_mm_irqs_off(). */
	generation = inc_mm_tlb_gen(mm);
	if (runs_elsewhere(mm) || this_cpu_read(cpu_tlbstate.ctxs[asid].tlb_gen) != generation - 1)
		return false;

	flush_tlb_one_user(addr);
	this_cpu_write(cpu_tlbstate.ctxs[asid].tlb_gen, generation);
	return true;
}

/**
 * tlbtrap_flush_in_trap - drop one page of any size from the real TLBs
 * @mm: the address space
 * @addr: an address in the page
 *
 * For the trap callback, if tlbtrap_can_flush(): it may turn interrupts on for a while.
 */
void tlbtrap_flush_in_trap(struct mm_struct *mm, unsigned long addr)
{
	if (flush_alone(mm, addr))
		return;
	local_irq_enable();
	tlbtrap_flush(mm, addr, addr + PAGE_SIZE);
	local_irq_disable();
}
EXPORT_SYMBOL_GPL(tlbtrap_flush_in_trap);
