// SPDX-License-Identifier: GPL-2.0
/*
 * Windows follow the VMAs: a window is made or extended when memory is mapped, and cut back
 * when it is unmapped. They are not kept by VMA, because neighbours share tables.
 *
 * Holding frames may sleep, so a change is prepared on a copy of the list, and is published
 * only if no other change has been published meanwhile.
 */
#include <linux/slab.h>

#include "tables.h"

/* Slots for PMD tables on each side of a new window. Each is a gigabyte of growth. */
#define PMD_ROOM	14
#define MAX_RACES	4

struct draft {
	struct mm_struct *mm;
	unsigned long basis;		/* the generation that was copied */
	struct table_windows *windows;
	struct frame_run held[2];	/* frames for the pools, if the draft is published */
};

static unsigned long generation_of(const struct table_windows *windows)
{
	return windows ? windows->generation : 0;
}

static bool draft_begin(struct draft *draft, struct mm_struct *mm)
{
	const struct table_windows *current_windows;

	*draft = (struct draft) { .mm = mm };
	draft->windows = pools_get(mm) ? kzalloc(sizeof(*draft->windows), GFP_KERNEL_ACCOUNT) : NULL;
	if (!draft->windows)
		return false;

	guard(rcu)();

	current_windows = ordered_tables_windows(mm);
	if (current_windows)
		*draft->windows = *current_windows;
	draft->basis = generation_of(current_windows);
	return true;
}

static void draft_abandon(struct draft *draft)
{
	for (int i = 0; i < ARRAY_SIZE(draft->held); i++)
		release_frames(draft->held[i].start, run_pages(&draft->held[i]));
	kfree(draft->windows);
}

/* Gives up the frames of @old that @windows has no use for. */
static void release_unused(struct table_pools *pools, const struct table_window *old,
			   const struct table_windows *windows)
{
	unsigned long first = old->pte_pfn, end = pte_slot(old, old->end);

	for (const struct table_window *new = windows->at; new < windows->at + windows->count; new++) {
		if (new->pmd_pool == old->pmd_pool && new->pmd_pool_end == old->pmd_pool_end &&
		    pte_slot(new, old->start) == first) {
			pool_remove(pools, first, max(first, new->pte_pfn));
			pool_remove(pools, min(end, pte_slot(new, new->end)), end);
			return;
		}
	}
	pool_remove(pools, first, end);
	pool_remove(pools, old->pmd_pool, old->pmd_pool_end);
}

/* Ends the draft. Returns false if another change was published first. */
static bool draft_publish(struct draft *draft)
{
	static atomic_long_t generations;
	struct table_pools *pools = draft->mm->table_pools;
	struct table_windows *old;

	guard(spinlock)(&pools->lock);

	old = locked_windows(draft->mm);
	if (generation_of(old) != draft->basis) {
		draft_abandon(draft);
		return false;
	}
	for (unsigned int i = 0; old && i < old->count; i++)
		release_unused(pools, &old->at[i], draft->windows);
	for (int i = 0; i < ARRAY_SIZE(draft->held); i++)
		pool_add(pools, draft->held[i].start, run_pages(&draft->held[i]));

	draft->windows->generation = atomic_long_inc_return(&generations);
	rcu_assign_pointer(draft->mm->table_windows, draft->windows);
	if (old)
		kfree_rcu(old, rcu);
	return true;
}

/* Reclaim may have freed frames that a window still counts as its own. */
static bool is_slot_of_any(const struct table_windows *windows, struct frame_run run)
{
	for (const struct table_window *w = windows->at; w < windows->at + windows->count; w++)
		if ((run.start < pte_slot(w, w->end) && run.end > w->pte_pfn) ||
		    (run.start < w->pmd_pool_end && run.end > w->pmd_pool))
			return true;
	return false;
}

/* Extends @window over [@start, @end), which lies next to it. */
static bool extend(struct draft *draft, struct table_window *window, unsigned long start,
		   unsigned long end, bool may_evict)
{
	struct frame_run run = { pte_slot(window, start), pte_slot(window, end) };

	if (run.start > run.end || pmd_slot(window, start) > pmd_slot(window, end) ||
	    pmd_slot(window, start) < window->pmd_pool ||
	    pmd_slot(window, end) > window->pmd_pool_end || is_slot_of_any(draft->windows, run) ||
	    !pool_hold_at(run.start, run_pages(&run), may_evict))
		return false;

	draft->held[0] = run;
	if (start < window->start) {
		window->pmd_pfn = pmd_slot(window, start);
		window->pte_pfn = run.start;
		window->start = start;
	} else {
		window->end = end;
	}
	return true;
}

static bool hold_pool(struct draft *draft, struct frame_run *run, unsigned long pages,
		      bool with_room)
{
	unsigned long pfn;

	if (!pool_hold_anywhere(pages, with_room, &pfn))
		return false;
	*run = (struct frame_run) { pfn, pfn + pages };
	return !is_slot_of_any(draft->windows, *run);
}

static bool add_window(struct draft *draft, unsigned long start, unsigned long end)
{
	struct frame_run *ptes = &draft->held[0], *pmds = &draft->held[1];
	unsigned long gigabytes = (end - start) >> PUD_SHIFT;

	if (!hold_pool(draft, ptes, gigabytes * PTRS_PER_PMD, true) ||
	    !hold_pool(draft, pmds, roundup_pow_of_two(gigabytes + 2 * PMD_ROOM), false))
		return false;

	draft->windows->at[draft->windows->count++] = (struct table_window) {
		.start = start,
		.end = end,
		.pte_pfn = ptes->start,
		.pmd_pfn = pmds->start + (run_pages(pmds) - gigabytes) / 2,
		.pmd_pool = pmds->start,
		.pmd_pool_end = pmds->end,
	};
	return true;
}

/* Puts the addresses from @start up to the next window, or up to @end, into a window. */
static enum paging_stat fill_gap(struct draft *draft, unsigned long start, unsigned long end,
				 bool may_evict)
{
	struct table_window *first = draft->windows->at, *last = first + draft->windows->count;

	for (struct table_window *window = first; window < last; window++)
		if (window->end > start)
			end = min(end, max(start, window->start));
	/*
	 * Another thread has filled the gap. The caller sees that when it drops this draft
	 * and retries.
	 */
	if (start == end)
		return TABLES_EXTENSIONS;
	if (!pool_may_grow((end - start) >> PMD_SHIFT))
		return TABLES_SKIP_NO_ROOM;

	for (struct table_window *window = first; window < last; window++)
		if ((window->end == start || window->start == end) &&
		    extend(draft, window, start, end, may_evict))
			return TABLES_EXTENSIONS;
	if (draft->windows->count == MAX_TABLE_WINDOWS)
		return TABLES_SKIP_TOO_MANY;
	return add_window(draft, start, end) ? TABLES_WINDOWS : TABLES_SKIP_NO_RUN;
}

static unsigned long first_uncovered(struct mm_struct *mm, unsigned long addr)
{
	const struct table_window *window;

	guard(rcu)();

	while ((window = window_at(ordered_tables_windows(mm), addr)))
		addr = window->end;
	return addr;
}

void __ordered_tables_cover(struct mm_struct *mm, unsigned long start, unsigned long end,
			    bool may_evict)
{
	struct draft draft;
	int races = 0;

	start = ALIGN_DOWN(start, PUD_SIZE);
	end = ALIGN(min(end, TASK_SIZE_MAX), PUD_SIZE);
	while ((start = first_uncovered(mm, start)) < end && races < MAX_RACES &&
	       draft_begin(&draft, mm)) {
		enum paging_stat outcome = fill_gap(&draft, start, end, may_evict);

		if (outcome != TABLES_EXTENSIONS && outcome != TABLES_WINDOWS) {
			paging_count(outcome);
			draft_abandon(&draft);
			return;
		}
		if (!run_pages(&draft.held[0])) {
			draft_abandon(&draft);
			races++;
		} else if (draft_publish(&draft)) {
			paging_count(outcome);
			nested_tables_gather(mm, start);
		} else {
			races++;
		}
	}
}

/* Both mmap locks are held for writing, but the parent's faults may still add windows. */
void __ordered_tables_fork(struct mm_struct *mm, struct mm_struct *parent)
{
	struct draft parents;

	if (!draft_begin(&parents, parent))
		return;
	for (unsigned int i = 0; i < parents.windows->count; i++)
		__ordered_tables_cover(mm, parents.windows->at[i].start, parents.windows->at[i].end,
				       false);
	draft_abandon(&parents);
}

/* @window without the gigabytes at its ends that no VMA reaches into. */
static struct table_window trimmed(struct mm_struct *mm, struct table_window window)
{
	VMA_ITERATOR(vmi, mm, window.end);
	struct vm_area_struct *first = find_vma_intersection(mm, window.start, window.end);
	struct vm_area_struct *last = vma_lookup(mm, window.end - 1) ?: vma_prev(&vmi);
	unsigned long start;

	if (!first)
		return (struct table_window) {};
	start = max(window.start, ALIGN_DOWN(first->vm_start, PUD_SIZE));
	window.pte_pfn = pte_slot(&window, start);
	window.pmd_pfn = pmd_slot(&window, start);
	window.start = start;
	window.end = min(window.end, ALIGN(last->vm_end, PUD_SIZE));
	return window;
}

static bool needs_trimming(struct mm_struct *mm)
{
	const struct table_windows *windows;

	guard(rcu)();

	windows = ordered_tables_windows(mm);
	for (unsigned int i = 0; windows && i < windows->count; i++) {
		struct table_window window = trimmed(mm, windows->at[i]);

		if (window.start != windows->at[i].start || window.end != windows->at[i].end)
			return true;
	}
	return false;
}

/* If this loses a race or finds no memory, the next unmap trims instead. */
static void trim(struct mm_struct *mm)
{
	unsigned int kept = 0;
	struct draft draft;

	if (!needs_trimming(mm) || !draft_begin(&draft, mm))
		return;
	for (unsigned int i = 0; i < draft.windows->count; i++) {
		struct table_window window = trimmed(mm, draft.windows->at[i]);

		if (window.end)
			draft.windows->at[kept++] = window;
	}
	draft.windows->count = kept;
	draft_publish(&draft);
}

static void collect(struct mm_struct *mm, unsigned long start, unsigned long end)
{
	struct table_pools *pools = mm->table_pools;
	const struct table_windows *windows;

	guard(spinlock)(&pools->lock);

	windows = locked_windows(mm);
	for (unsigned int i = 0; windows && i < windows->count; i++) {
		const struct table_window *window = &windows->at[i];
		unsigned long first = max(start, window->start), last = min(end, window->end) - 1;

		if (first <= last) {
			pool_collect(pools, pte_slot(window, first), pte_slot(window, last));
			pool_collect(pools, pmd_slot(window, first), pmd_slot(window, last));
		}
	}
}

void __ordered_tables_unmapped(struct mm_struct *mm, unsigned long start, unsigned long end)
{
	trim(mm);
	collect(mm, start, end);
}

int ordered_tables_prctl(int option, unsigned long arg2, unsigned long unused)
{
	if (unused || arg2 > (option == PR_SET_ORDERED_TABLES))
		return -EINVAL;
	if (option == PR_GET_ORDERED_TABLES)
		return tables_are_ordered(current->mm);

	/* Enable the paging hooks, because isolation must break the pools' reservations. */
	if (arg2)
		static_branch_enable(&paging_policy_key);
	WRITE_ONCE(current->mm->orders_tables, arg2);
	return 0;
}
