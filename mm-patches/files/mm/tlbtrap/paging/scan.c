// SPDX-License-Identifier: GPL-2.0
/*
 * Background passes over a process's anonymous memory, for the policies that mend
 * it after the faults. Faults start the passes, so an idle process costs nothing.
 * Processes take turns on one worker, a few regions at a time.
 */
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include <linux/wait_bit.h>
#include <linux/workqueue.h>

#include "paging.h"

/* In mm->paging_scan. */
#define SCAN_EXISTS	BIT(0)
#define SCAN_WANTED	BIT(1)	/* there have been faults since the latest pass began */

/* The pass after a fault may come before its page is mapped, or find it locked. */
#define PASSES_AFTER_FAULT	3

/* The most regions of 2 MiB that one turn looks at, and the most that it works on. */
#define TURN_REGIONS	512
#define TURN_WORK	16

/* 0 leaves only the passes that scan_now() asks for. */
unsigned int paging_scan_ms = 100;

struct scan {
	struct delayed_work work;
	struct mm_struct *mm;		/* held by mmgrab(), not by mmget() */
	unsigned long cursor;
	unsigned int passes_left;
};

static struct workqueue_struct *scan_queue __ro_after_init;

/* The mm on which the worker may hold mm_users. Other tasks only compare the pointer. */
static struct mm_struct *in_turn;

static bool has_passes(unsigned int policy)
{
	return policy == PAGING_POLICY_RANGER || policy == PAGING_POLICY_PROMOTE ||
	       policy == PAGING_POLICY_RESERVE || policy == PAGING_POLICY_CA_RESERVE;
}

static bool step(struct vm_area_struct *vma, unsigned long start, unsigned long end)
{
	unsigned int policy = paging_policy_of(vma->vm_mm);

	if (policy == PAGING_POLICY_RANGER)
		return ranger_step(vma, start, end);
	return promote_step(vma, start, end, policy != PAGING_POLICY_PROMOTE);
}

/* Returns the next VMA with a page mapped at or after the cursor, and moves the cursor there. */
static struct vm_area_struct *next_in_use(struct scan *scan)
{
	VMA_ITERATOR(vmi, scan->mm, scan->cursor);
	struct vm_area_struct *vma;

	for_each_vma(vmi, vma) {
		unsigned long start = max(scan->cursor, vma->vm_start), addr;

		if (vma_is_anonymous(vma) && vma->anon_vma && vma_pages(vma) >= HUGE_PAGES &&
		    !vma_is_temporary_stack(vma) && first_mapped(vma, start, vma->vm_end, &addr)) {
			scan->cursor = max(addr & PMD_MASK, start);
			return vma;
		}
	}
	return NULL;
}

/* Returns whether the pass is over. */
static bool scan_regions(struct scan *scan)
{
	struct mm_struct *mm = scan->mm;

	for (int regions = 0, work = 0; regions < TURN_REGIONS && work < TURN_WORK; regions++) {
		struct vm_area_struct *vma;
		unsigned long start;

		/* Do not keep the memory of a process that has exited. */
		if (atomic_read(&mm->mm_users) == 1 || test_bit(MMF_UNSTABLE, &mm->flags))
			return true;

		mmap_read_lock(mm);
		vma = next_in_use(scan);
		if (!vma) {
			mmap_read_unlock(mm);
			return true;
		}
		start = scan->cursor;
		scan->cursor = pmd_addr_end(start, vma->vm_end);
		work += step(vma, start, scan->cursor);
		cond_resched();
	}
	return false;
}

/* Returns whether the pass is over, as it is for a process that has exited. */
static bool take_turn(struct scan *scan)
{
	bool over = true;

	/* A successful mmget_not_zero() is a barrier, which pairs with the one in mmput(). */
	WRITE_ONCE(in_turn, scan->mm);
	if (mmget_not_zero(scan->mm)) {
		over = scan_regions(scan);
		mmput(scan->mm);
	}
	/* wake_up_var() looks for waiters without a lock, so the store must come first. */
	smp_store_mb(in_turn, NULL);
	wake_up_var(&in_turn);
	return over;
}

/*
 * If the worker is left as the last user, it frees the memory. Wait for that: until then
 * the pages stay charged, and the next program in the same cgroup could be killed for them.
 */
void __paging_policy_mmput(struct mm_struct *mm)
{
	mmgrab(mm);
	mmput(mm);
	wait_var_event(&in_turn, READ_ONCE(in_turn) != mm || atomic_read(&mm->mm_users) > 1);
	mmdrop(mm);
}

static void queue_pass(struct scan *scan)
{
	scan->cursor = 0;
	queue_delayed_work(scan_queue, &scan->work, msecs_to_jiffies(READ_ONCE(paging_scan_ms)));
}

static void scan_work(struct work_struct *work)
{
	struct scan *scan = container_of(to_delayed_work(work), struct scan, work);
	struct mm_struct *mm = scan->mm;

	if (!atomic_read(&mm->mm_users))
		goto end;
	if (!scan->cursor && (atomic_fetch_andnot(SCAN_WANTED, &mm->paging_scan) & SCAN_WANTED))
		scan->passes_left = PASSES_AFTER_FAULT;
	if (!take_turn(scan)) {
		queue_delayed_work(scan_queue, &scan->work, 0);
		return;
	}
	if (--scan->passes_left || atomic_cmpxchg(&mm->paging_scan, SCAN_EXISTS, 0) != SCAN_EXISTS) {
		queue_pass(scan);
		return;
	}
end:
	mmdrop(mm);
	kfree(scan);
}

void scan_soon(struct mm_struct *mm)
{
	struct scan *scan;

	if ((atomic_read(&mm->paging_scan) & SCAN_WANTED) || !READ_ONCE(paging_scan_ms) ||
	    (atomic_fetch_or(SCAN_EXISTS | SCAN_WANTED, &mm->paging_scan) & SCAN_EXISTS))
		return;

	scan = scan_queue ? kzalloc(sizeof(*scan), GFP_NOWAIT | __GFP_ACCOUNT) : NULL;
	if (!scan) {
		atomic_set(&mm->paging_scan, 0);
		return;
	}
	mmgrab(mm);
	scan->mm = mm;
	INIT_DELAYED_WORK(&scan->work, scan_work);
	queue_pass(scan);
}

static void whole_pass_work(struct work_struct *work)
{
	struct scan *scan = container_of(to_delayed_work(work), struct scan, work);

	while (!take_turn(scan))
		cond_resched();
}

/*
 * Makes one whole pass over a process, and waits. It runs on the worker, which alone adds
 * anchors.
 */
int scan_now(pid_t pid)
{
	struct task_struct *task = find_get_task_by_vpid(pid);
	struct scan scan = {};
	int err = 0;

	if (task) {
		scan.mm = get_task_mm(task);
		put_task_struct(task);
	}
	if (!scan.mm)
		return -ESRCH;
	mmgrab(scan.mm);
	mmput(scan.mm);

	if (scan_queue && has_passes(paging_policy_of(scan.mm))) {
		INIT_DELAYED_WORK_ONSTACK(&scan.work, whole_pass_work);
		queue_delayed_work(scan_queue, &scan.work, 0);
		flush_delayed_work(&scan.work);
		destroy_delayed_work_on_stack(&scan.work);
	} else {
		err = -EINVAL;
	}
	mmdrop(scan.mm);
	return err;
}

static int __init scan_init(void)
{
	scan_queue = alloc_ordered_workqueue("paging_scan", WQ_FREEZABLE);
	return scan_queue ? 0 : -ENOMEM;
}
subsys_initcall(scan_init);
