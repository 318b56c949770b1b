// SPDX-License-Identifier: GPL-2.0
/*
 * Changes which pages are watched, at a cost that does not grow with the footprint. A
 * change only sets a cover on the table entry of each GiB. A table's entries are brought up
 * to date when a trap first comes below it.
 */
#include "watching.h"

bool watching_new_entry(struct tlbtrap_process *process, unsigned long addr)
{
	/*
	 * An entry based on a stale answer could be written after a change, and is
	 * corrected only if its table is pushed down later. So only small pages that the
	 * process maps itself are spared their first trap.
	 */
	if (addr == TLBTRAP_ANY_PAGE || current->mm != process->mm)
		return !READ_ONCE(process->asleep);
	return watching_page(process, addr, PAGE_SHIFT);
}

void watching_changed(struct tlbtrap_process *process)
{
	struct mm_struct *mm = READ_ONCE(process->mm);

	guard(rcu)();

	/*
	 * Skip an mm that is not armed: arming poisons what is watched at that time, and a
	 * cover must not outlast disarming.
	 */
	if (!mm || rcu_access_pointer(mm->tlbtrap) != process)
		return;
	tlbtrap_cover(mm);
	process->flush_owed = true;
}

/* In a guest the TLB's page may be smaller than a huge leaf, so such a leaf must always trap. */
static bool watching_leaf(const struct tlbtrap_process *process, unsigned long addr,
			  unsigned int shift)
{
	if (process->nested && shift != PAGE_SHIFT)
		return !process->asleep;
	return watching_page(process, addr, shift);
}

/* Flattened, because pushing down is a burst's main cost apart from its traps. */
static __flatten void push_down_to(struct tlbtrap_process *process, struct tlbtrap_leaf *above,
				   unsigned long addr, unsigned int shift)
{
	addr &= ~0UL << above->shift;
	for (unsigned int i = 0; i < PTRS_PER_PTE; i++, addr += 1UL << shift) {
		struct tlbtrap_leaf at = *above;

		tlbtrap_step_down(&at, addr, shift);
		if (at.raw && (shift == PAGE_SHIFT || !tlbtrap_set_cover(&at, true)))
			tlbtrap_set_poison(&at, watching_leaf(process, addr, shift));
	}
	tlbtrap_set_cover(above, false);
	atomic_inc(&process->watchdog.push_downs);
}

static bool is_covered_table(const struct tlbtrap_leaf *at)
{
	return at->raw != at->val && tlbtrap_is_table(at);
}

/* Setting the cover flushed the real TLBs, so they hold no entry that this poisons. */
void watching_push_down(struct tlbtrap_process *process, unsigned long addr)
{
	struct tlbtrap_leaf at = tlbtrap_root(process->mm);

	if (!tlbtrap_step_to_p4d(&at, addr) || !tlbtrap_step_down(&at, addr, PUD_SHIFT))
		return;
	if (is_covered_table(&at))
		push_down_to(process, &at, addr, PMD_SHIFT);
	if (tlbtrap_is_table(&at) && tlbtrap_step_down(&at, addr, PMD_SHIFT) && is_covered_table(&at))
		push_down_to(process, &at, addr, PAGE_SHIFT);
}

static void finish_waking(struct tlbtrap_process *process)
{
	scoped_guard(process, process) {
		if (!process->waking)
			return;
		process->waking = false;
		watching_changed(process);
	}
	process_pay_flush(process);
}

void watching_wake_all(struct attachment *att)
{
	struct tlbtrap_process *process;
	bool any = false;

	list_for_each_entry(process, &att->live, live_node) {
		guard(process)(process);

		process->starting = true;
		if (!process->asleep)
			continue;
		if (process->sampled)
			sampling_resume(process);
		WRITE_ONCE(process->asleep, false);
		process->waking = true;
		any = true;
	}
	if (!any)
		return;

	/* Wait until no writer of an entry still believes that the process is asleep. */
	synchronize_rcu_expedited();
	list_for_each_entry(process, &att->live, live_node)
		finish_waking(process);
}
