// SPDX-License-Identifier: GPL-2.0
/*
 * Passes an armed mm's traps, flushes and region changes to the consumer.
 *
 * mm->tlbtrap changes under the mmap write lock, followed by a grace period,
 * so either RCU or the mmap lock keeps the consumer's state alive.
 */
#include <linux/bits.h>
#include <linux/mm.h>
#include <linux/sched.h>
#include <asm/extable.h>
#include <asm/tlbflush.h>
#include <asm/trap_pf.h>
#include <asm/trapnr.h>

#include "poison.h"

static bool has_other_reserved_bits(const struct tlbtrap_leaf *leaf)
{
	pteval_t reserved = ~__supported_pte_mask;

	reserved |= PTE_PFN_MASK & ~(BIT_ULL(boot_cpu_data.x86_phys_bits) - 1);
	/* A huge page's low frame bits are reserved too, except the PAT bit. */
	reserved |= (BIT_ULL(leaf->shift) - 1) & PAGE_MASK & ~_PAGE_PAT_LARGE;
	return leaf->val & reserved;
}

/* Whether the CPU found no page only because the absent marker hides it. */
static __flatten bool is_absent_by_poison(struct mm_struct *mm, unsigned long error_code,
					  unsigned long addr)
{
	struct tlbtrap_leaf leaf __uninitialized;

	return tlbtrap_marker_bits == TLBTRAP_ABSENT_BITS && !(error_code & X86_PF_PROT) &&
	       tlbtrap_find_leaf(mm, addr, &leaf);
}

/* Fails a kernel access as if the page were absent. Returns false if it has no way to fail. */
static bool decline(struct pt_regs *regs, unsigned long error_code, unsigned long addr)
{
	return !user_mode(regs) && fixup_exception(regs, X86_TRAP_PF, error_code, addr);
}

/* Handles a fault that the consumer did not resolve. Returns whether to retry the access. */
static noinline bool clear_leftover(struct mm_struct *mm, unsigned long addr, bool was_armed)
{
	/* A detach has not swept this far yet, or this is the probe. */
	bool is_disarmed = !was_armed && !rcu_access_pointer(mm->tlbtrap);
	struct tlbtrap_leaf leaf;

	if (is_disarmed)
		tlbtrap_uncover_path(mm, addr);
	if (!tlbtrap_find_leaf(mm, addr, &leaf))
		return true;
	if (is_disarmed)
		tlbtrap_set_poison(&leaf, false);
	return !has_other_reserved_bits(&leaf);
}

/*
 * Called, and returns, with interrupts off. Returning true retries the access,
 * which is always safe: the entry may have changed since the CPU read it.
 */
bool __tlbtrap_fault(struct pt_regs *regs, unsigned long error_code,
		     unsigned long addr)
{
	struct mm_struct *mm = current->mm;
	struct tlbtrap_process *process;

	if (!tlbtrap_marker_bits || addr >= TASK_SIZE_MAX)
		return false;
	/*
	 * A kernel thread, a task that is exiting, and one in the middle of a switch all run
	 * on tables that are not their own. Only a tracer reads user memory there.
	 */
	if (unlikely(this_cpu_read(cpu_tlbstate.loaded_mm) != mm))
		return (error_code & X86_PF_RSVD) && decline(regs, error_code, addr);
	if (!(error_code & X86_PF_RSVD) && !is_absent_by_poison(mm, error_code, addr))
		return false;

	guard(rcu)();

	process = rcu_dereference(mm->tlbtrap);
	if (process) {
		enum tlbtrap_outcome outcome;

		outcome = tlbtrap_consumer->trap(process, regs, error_code, addr);
		if (outcome == TLBTRAP_RESOLVED)
			return true;
		if (outcome == TLBTRAP_DECLINED)
			return decline(regs, error_code, addr);
	}
	return clear_leftover(mm, addr, process);
}

static void report_flush(struct mm_struct *mm, const struct tlbtrap_flush *flush)
{
	struct tlbtrap_process *process;

	guard(rcu)();

	process = rcu_dereference(mm->tlbtrap);
	if (process)
		tlbtrap_consumer->flush(process, flush);
}

void __tlbtrap_flushing(struct mm_struct *mm, unsigned long start,
			unsigned long end, unsigned int stride_shift,
			unsigned long ceiling)
{
	struct tlbtrap_flush flush = {
		.start = start,
		.end = end,
		.stride_shift = stride_shift,
		.everything = end == TLB_FLUSH_ALL ||
			      (end - start) >> stride_shift > ceiling,
	};

	if (!this_cpu_read(tlbtrap_evicting))
		report_flush(mm, &flush);
}

static void report_page(struct mm_struct *mm, unsigned long addr, unsigned int shift,
			struct tlbtrap_flush flush)
{
	flush.start = ALIGN_DOWN(addr, 1UL << shift);
	flush.end = flush.start + (1UL << shift);
	flush.stride_shift = shift;
	report_flush(mm, &flush);
}

/* A batch does not record its mms, so batches get global numbers. Concurrent batches share one. */
static atomic_long_t batch_number = ATOMIC_LONG_INIT(1);

void __tlbtrap_batching(struct mm_struct *mm, unsigned long addr)
{
	report_page(mm, addr, PAGE_SHIFT,
		    (struct tlbtrap_flush) { .batch = atomic_long_read(&batch_number) });
}

void __tlbtrap_batch_flushed(void)
{
	atomic_long_inc(&batch_number);
}

/* The caller holds the entry's page-table lock, which keeps its table. */
void __tlbtrap_upgraded(struct mm_struct *mm, unsigned long addr)
{
	struct tlbtrap_leaf leaf;

	if (tlbtrap_armed(mm) && tlbtrap_find_leaf(mm, addr, &leaf))
		report_page(mm, addr, leaf.shift, (struct tlbtrap_flush) {});
}

void __tlbtrap_unflushed(struct mm_struct *mm, unsigned long addr, unsigned int shift)
{
	report_page(mm, addr, shift, (struct tlbtrap_flush) { .skipped = true });
}

void __tlbtrap_resumed(void)
{
	struct tlbtrap_process *process;

	guard(rcu)();

	process = current->mm ? rcu_dereference(current->mm->tlbtrap) : NULL;
	if (process)
		tlbtrap_consumer->resumed(process);
}

static struct tlbtrap_process *locked_process(struct mm_struct *mm)
{
	return rcu_dereference_protected(mm->tlbtrap,
					 lockdep_is_held(&mm->mmap_lock));
}

void __tlbtrap_mapped(struct vm_area_struct *vma,
		      enum tlbtrap_region_change change, unsigned long start,
		      unsigned long end)
{
	struct tlbtrap_process *process = locked_process(vma->vm_mm);

	if (process)
		tlbtrap_consumer->mapped(process, vma, change, start, end);
}

void __tlbtrap_unmapping(struct mm_struct *mm, struct maple_tree *vmas,
			 unsigned long start, unsigned long end)
{
	struct tlbtrap_process *process = locked_process(mm);

	if (process)
		tlbtrap_consumer->unmapping(process, vmas, start, end);
}
