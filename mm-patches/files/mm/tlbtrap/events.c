// SPDX-License-Identifier: GPL-2.0
/*
 * Passes an armed mm's traps, flushes and region changes to the consumer.
 *
 * mm->tlbtrap changes under the mmap write lock, followed by a grace period,
 * so either RCU or the mmap lock keeps an attachment alive.
 */
#include <linux/bits.h>
#include <linux/mm.h>
#include <linux/sched.h>
#include <asm/extable.h>
#include <asm/tlbflush.h>
#include <asm/trapnr.h>

#include "poison.h"

static bool has_other_reserved_bits(const struct tlbtrap_leaf *leaf)
{
	pteval_t reserved = ~__supported_pte_mask;

	reserved |= PTE_PFN_MASK & ~(BIT_ULL(boot_cpu_data.x86_phys_bits) - 1);
	/* A huge page's low frame bits, but for the one that holds PAT. */
	reserved |= (BIT_ULL(leaf->shift) - 1) & PAGE_MASK & ~_PAGE_PAT_LARGE;
	return leaf->val & reserved;
}

/*
 * Called, and returns, with interrupts off. Returning true retries the access,
 * which is always safe: the entry may have changed since the CPU read it.
 */
bool __tlbtrap_fault(struct pt_regs *regs, unsigned long error_code,
		     unsigned long addr)
{
	struct mm_struct *mm = current->mm;
	struct tlbtrap_attachment *att;
	struct tlbtrap_leaf leaf;

	if (tlbtrap_no_marker || !mm || addr >= TASK_SIZE_MAX)
		return false;

	guard(rcu)();

	att = rcu_dereference(mm->tlbtrap);
	if (att) {
		enum tlbtrap_outcome outcome;

		if (in_task() && (regs->flags & X86_EFLAGS_IF))
			local_irq_enable();
		outcome = tlbtrap_consumer->trap(att, regs, error_code, addr);
		local_irq_disable();

		if (outcome == TLBTRAP_RESOLVED)
			return true;
		if (outcome == TLBTRAP_DECLINED)
			return fixup_exception(regs, X86_TRAP_PF, error_code, addr);
	}

	if (!tlbtrap_find_leaf(mm, addr, &leaf))
		return true;
	/* A detach has not swept this far yet. */
	if (!att && !rcu_access_pointer(mm->tlbtrap))
		tlbtrap_set_poison(&leaf, false);
	return !has_other_reserved_bits(&leaf);
}

static void report_flush(struct mm_struct *mm, const struct tlbtrap_flush *flush)
{
	struct tlbtrap_attachment *att;

	guard(rcu)();

	att = rcu_dereference(mm->tlbtrap);
	if (att)
		tlbtrap_consumer->flush(att, flush);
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

/* The caller holds the entry's page-table lock, which keeps its table. */
void __tlbtrap_upgraded(struct mm_struct *mm, unsigned long addr)
{
	struct tlbtrap_flush flush = {};
	struct tlbtrap_leaf leaf;

	if (!tlbtrap_armed(mm) || !tlbtrap_find_leaf(mm, addr, &leaf))
		return;

	flush.start = ALIGN_DOWN(addr, 1UL << leaf.shift);
	flush.end = flush.start + (1UL << leaf.shift);
	flush.stride_shift = leaf.shift;
	report_flush(mm, &flush);
}

void __tlbtrap_fork(struct mm_struct *mm, unsigned long clone_flags)
{
	struct tlbtrap_attachment *att;

	guard(rcu)();

	att = rcu_dereference(mm->tlbtrap);
	if (att && !(clone_flags & CLONE_THREAD))
		tlbtrap_consumer->forked(att);
}

static struct tlbtrap_attachment *locked_attachment(struct mm_struct *mm)
{
	return rcu_dereference_protected(mm->tlbtrap,
					 lockdep_is_held(&mm->mmap_lock));
}

void __tlbtrap_mapped(struct vm_area_struct *vma,
		      enum tlbtrap_region_change change, unsigned long start,
		      unsigned long end)
{
	struct tlbtrap_attachment *att = locked_attachment(vma->vm_mm);

	if (att)
		tlbtrap_consumer->mapped(att, vma, change, start, end);
}

void __tlbtrap_unmapping(struct mm_struct *mm, unsigned long start,
			 unsigned long end)
{
	struct tlbtrap_attachment *att = locked_attachment(mm);

	if (att)
		tlbtrap_consumer->unmapping(att, start, end);
}
