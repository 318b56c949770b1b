// SPDX-License-Identifier: GPL-2.0
/* Gathers the fields that only some models need. Runs in a trap, under process->lock and RCU. */
#include <linux/ordered_tables.h>
#include <linux/paging_policy.h>

#include "detail.h"
#include "nested/host_map.h"
#include "ranges.h"

static_assert(MAX_TABLE_WINDOWS <= EMU_MAX_WINDOWS && KVM_FRAMES_MAX_WINDOWS <= EMU_MAX_WINDOWS);

static s8 neighbour(const struct tlbtrap_leaf *leaf, pteval_t val)
{
	pteval_t frame = PTE_PFN_MASK & (~0UL << leaf->shift);
	long pages = (long)((val & frame) - (leaf->val & frame)) >> leaf->shift;

	if (!tlbtrap_is_user_page(val) || (leaf->shift != PAGE_SHIFT && !(val & _PAGE_PSE)))
		return EMU_LINE_ABSENT;
	if ((val ^ leaf->val) & RANGE_RIGHTS || pages <= EMU_LINE_FAR || pages > S8_MAX)
		return EMU_LINE_FAR;
	return pages;
}

/* @val with the host's frame in it, or 0 if the host has no page as large as the guest's. */
static pteval_t in_host(const struct tlbtrap_leaf *leaf, pteval_t val)
{
	pteval_t frame = PTE_PFN_MASK & (~0UL << leaf->shift);
	struct emu_host_page page;

	if (!tlbtrap_is_user_page(val) || !host_map_find(val & frame, 0, &page, NULL) ||
	    page.shift < leaf->shift)
		return 0;
	return (val & ~frame) | page.pa;
}

static void read_line(struct trap *trap)
{
	struct tlbtrap_leaf leaf = trap->leaf;
	const pteval_t *entries = PTR_ALIGN_DOWN(leaf.entry, EMU_LINE_ENTRIES * sizeof(*entries));

	if (trap->miss.nested)
		leaf.val = in_host(&leaf, leaf.val);
	for (unsigned int i = 0; i < EMU_LINE_ENTRIES; i++) {
		pteval_t val = tlbtrap_hide(READ_ONCE(entries[i]));

		trap->miss.line[i] = neighbour(&leaf, trap->miss.nested ? in_host(&leaf, val) : val);
	}
}

static void report_window(struct tlbtrap_process *process, const struct emu_window *window)
{
	struct emu_event event = { .type = EMU_EVENT_WINDOW, .window = window };

	emu_set_window(process->emu, window);
	process_record(process, &event);
}

static void report_host_windows(struct tlbtrap_process *process)
{
	struct kvm_frames_window host;

	for (unsigned int i = 0; i < KVM_FRAMES_MAX_WINDOWS && host_map_window(i, &host); i++) {
		struct emu_window window = {
			host.start, host.end, { host.pl1_tables, host.pl2_tables }, EMU_MAX_WINDOWS + i
		};

		report_window(process, &window);
	}
}

/* The hardware prefetches from host addresses. */
static u64 base_of(struct tlbtrap_process *process, unsigned long pfn)
{
	struct emu_host_page page = { .pa = PFN_PHYS(pfn) };

	if (process->nested)
		host_map_find(page.pa, HOST_MAP_TOUCH, &page, NULL);
	return page.pa;
}

static noinline void report_windows(struct tlbtrap_process *process,
				    const struct table_windows *windows)
{
	unsigned int count = windows ? windows->count : 0;

	for (unsigned int i = 0; i < max(count, process->nr_windows); i++) {
		struct emu_window window = { .index = i };

		if (i < count) {
			window.start = windows->at[i].start;
			window.end = windows->at[i].end;
			window.bases[0] = base_of(process, windows->at[i].pte_pfn);
			window.bases[1] = base_of(process, windows->at[i].pmd_pfn);
		}
		report_window(process, &window);
	}
	process->nr_windows = count;
	if (process->nested)
		report_host_windows(process);
}

/* The range registers matter only to a miss, so they are brought up to date just before one. */
static void follow_windows(struct tlbtrap_process *process)
{
	const struct table_windows *windows = ordered_tables_windows(process->mm);
	unsigned long generation = windows ? windows->generation : 0;

	if (generation != process->windows_generation)
		report_windows(process, windows);
	process->windows_generation = generation;
}

noinline void detail_gather(struct trap *trap)
{
	struct tlbtrap_process *process = trap->process;
	struct emu_miss *miss = &trap->miss;

	if (process->needs & EMU_NEEDS_TABLES) {
		tlbtrap_find_path(process->mm, miss->va, miss->entries);
		/*
		 * The tables may have changed since the leaf was found, and a trace has no
		 * entries below the leaf.
		 */
		for (unsigned int level = 0; level < emu_leaf_level(miss); level++)
			miss->entries[level] = 0;
		follow_windows(process);
	}
	if (process->needs & EMU_NEEDS_LINE)
		read_line(trap);
	if (process->needs & EMU_NEEDS_MARK)
		miss->reserved = miss->page_shift == PAGE_SHIFT &&
				 paging_policy_marked(PHYS_PFN(miss->pa));
}
