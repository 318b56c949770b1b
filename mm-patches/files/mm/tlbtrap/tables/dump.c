// SPDX-License-Identifier: GPL-2.0
/* /proc/PID/page_tables: where the PTE and PMD tables of any process are, and its windows. */
#include <linux/pagewalk.h>
#include <linux/ptrace.h>
#include <linux/sched/mm.h>
#include <linux/seq_file.h>

#include "tables.h"

/* Tables of one level, for neighbouring addresses and in neighbouring frames. */
struct table_run {
	const char *level;
	unsigned int shift;	/* of the bytes that one table maps */
	unsigned long start;
	unsigned long end;
	unsigned long pfn;
};

struct dump {
	struct seq_file *file;
	struct table_run ptes;
	struct table_run pmds;
};

static void show_run(struct seq_file *m, const struct table_run *run)
{
	if (run->end)
		seq_printf(m, "%s 0x%lx 0x%lx 0x%lx\n", run->level, run->start, run->end, run->pfn);
}

static void note_table(struct seq_file *m, struct table_run *run, unsigned long addr,
		       unsigned long pfn)
{
	addr = ALIGN_DOWN(addr, 1UL << run->shift);
	if (addr < run->end)
		return;
	if (!run->end || addr != run->end ||
	    pfn != run->pfn + ((run->end - run->start) >> run->shift)) {
		show_run(m, run);
		run->start = addr;
		run->pfn = pfn;
	}
	run->end = addr + (1UL << run->shift);
}

static int visit_pmd(pmd_t *pmdp, unsigned long addr, unsigned long end, struct mm_walk *walk)
{
	struct dump *dump = walk->private;
	pmd_t pmd = pmdp_get_lockless(pmdp);

	note_table(dump->file, &dump->pmds, addr, PHYS_PFN(__pa(pmdp)));
	if (pmd_present(pmd) && !pmd_leaf(pmd))
		note_table(dump->file, &dump->ptes, addr, pmd_pfn(pmd));
	cond_resched();
	return seq_has_overflowed(dump->file);
}

static void show_windows(struct seq_file *m, struct mm_struct *mm)
{
	const struct table_windows *windows;

	guard(rcu)();

	windows = ordered_tables_windows(mm);
	for (unsigned int i = 0; windows && i < windows->count; i++)
		seq_printf(m, "window 0x%lx 0x%lx 0x%lx 0x%lx\n", windows->at[i].start,
			   windows->at[i].end, windows->at[i].pte_pfn, windows->at[i].pmd_pfn);
}

int proc_pid_page_tables(struct seq_file *m, struct pid_namespace *ns, struct pid *pid,
			 struct task_struct *task)
{
	static const struct mm_walk_ops ops = { .pmd_entry = visit_pmd, .walk_lock = PGWALK_RDLOCK };
	struct dump dump = { m, { "pte", PMD_SHIFT }, { "pmd", PUD_SHIFT } };
	struct mm_struct *mm;
	int err;

	/* The frames of page tables would help an attack on the tables, so they need privilege. */
	if (!file_ns_capable(m->file, &init_user_ns, CAP_SYS_ADMIN))
		return -EPERM;
	mm = mm_access(task, PTRACE_MODE_READ_FSCREDS);
	if (IS_ERR_OR_NULL(mm))
		return PTR_ERR_OR_ZERO(mm);

	err = mmap_read_lock_killable(mm);
	if (!err) {
		show_windows(m, mm);
		walk_page_range(mm, 0, TASK_SIZE_MAX, &ops, &dump);
		show_run(m, &dump.ptes);
		show_run(m, &dump.pmds);
		mmap_read_unlock(mm);
	}
	mmput(mm);
	return err;
}
