/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Ordered page tables, the OS side of ASAP: a process's PTE and PMD tables lie in
 * contiguous frames, in the order of the addresses that they map.
 */
#ifndef _LINUX_ORDERED_TABLES_H
#define _LINUX_ORDERED_TABLES_H

#include <linux/mm_types.h>
#include <linux/pgtable.h>
#include <linux/rcupdate.h>
#include <linux/sched.h>
#include <uapi/linux/paging_policy.h>

struct pid_namespace;
struct seq_file;

#define MAX_TABLE_WINDOWS	32

/* Addresses whose tables have slots. They are whole gigabytes: one PMD table's worth. */
struct table_window {
	unsigned long start;
	unsigned long end;
	unsigned long pte_pfn;		/* the slots for @start */
	unsigned long pmd_pfn;
	unsigned long pmd_pool;		/* the frames for PMD tables, with room to grow */
	unsigned long pmd_pool_end;
};

/* Never changed once published. */
struct table_windows {
	struct rcu_head rcu;
	unsigned long generation;	/* unique in the system, and never 0 */
	unsigned int count;
	struct table_window at[MAX_TABLE_WINDOWS];	/* disjoint, in no order */
};

#ifdef CONFIG_TLBTRAP_ORDERED_TABLES

static __always_inline bool tables_are_ordered(struct mm_struct *mm)
{
	return unlikely(READ_ONCE(mm->orders_tables));
}

static inline void ordered_tables_mm_init(struct mm_struct *mm)
{
	mm->orders_tables = current->mm && tables_are_ordered(current->mm);
	mm->table_pools = NULL;
	RCU_INIT_POINTER(mm->table_windows, NULL);
}

/* Needs RCU. Returns NULL if @mm has no windows. */
static inline const struct table_windows *ordered_tables_windows(struct mm_struct *mm)
{
	return rcu_dereference(mm->table_windows);
}

int ordered_tables_prctl(int option, unsigned long arg2, unsigned long unused);
void ordered_tables_exit(struct mm_struct *mm);
void __ordered_tables_unmapped(struct mm_struct *mm, unsigned long start, unsigned long end);

/* Called under the mmap lock, after the tables are freed. The option may be off again by then. */
static inline void ordered_tables_unmapped(struct mm_struct *mm, unsigned long start,
					   unsigned long end)
{
	if (unlikely(READ_ONCE(mm->table_pools)))
		__ordered_tables_unmapped(mm, start, end);
}

#else

static __always_inline bool tables_are_ordered(struct mm_struct *mm)
{
	return false;
}

static inline void ordered_tables_mm_init(struct mm_struct *mm)
{
}

static inline const struct table_windows *ordered_tables_windows(struct mm_struct *mm)
{
	return NULL;
}

static inline int ordered_tables_prctl(int option, unsigned long arg2, unsigned long unused)
{
	return -EINVAL;
}

static inline void ordered_tables_exit(struct mm_struct *mm)
{
}

static inline void ordered_tables_unmapped(struct mm_struct *mm, unsigned long start,
					   unsigned long end)
{
}

#endif /* CONFIG_TLBTRAP_ORDERED_TABLES */

void __ordered_tables_cover(struct mm_struct *mm, unsigned long start, unsigned long end,
			    bool may_evict);
void __ordered_tables_fork(struct mm_struct *mm, struct mm_struct *parent);
void __ordered_tables_install(struct mm_struct *mm, pmd_t *pmd, unsigned long addr,
			      pgtable_t *spare);
pmd_t *__ordered_tables_place_pmd(struct mm_struct *mm, pmd_t *table, unsigned long addr);
pgtable_t __ordered_tables_withdraw(struct mm_struct *mm, pmd_t *pmd, unsigned long addr);
int proc_pid_page_tables(struct seq_file *m, struct pid_namespace *ns, struct pid *pid,
			 struct task_struct *task);

/* For KVM. */
struct mm_struct *nested_tables_create(void);
void nested_tables_cover(struct mm_struct *space, unsigned long start, unsigned long end);
void *nested_tables_place(struct mm_struct *space, void *table, bool upper, unsigned long addr);

/* A VMA has come to hold these addresses. Under the mmap write lock. */
static __always_inline void ordered_tables_mapped(struct mm_struct *mm, unsigned long start,
						  unsigned long end)
{
	if (tables_are_ordered(mm))
		__ordered_tables_cover(mm, start, end, true);
}

/* Called before fork copies any table. */
static __always_inline void ordered_tables_fork(struct mm_struct *mm, struct mm_struct *parent)
{
	if (tables_are_ordered(mm))
		__ordered_tables_fork(mm, parent);
}

/* A PMD table is needed, perhaps for a stack, whose growth is never announced. May sleep. */
static __always_inline void ordered_tables_need_pmd(struct mm_struct *mm, unsigned long addr)
{
	if (tables_are_ordered(mm))
		__ordered_tables_cover(mm, addr, addr + 1, false);
}

/* Returns the table to use in place of the new @table. Under the PUD's lock. */
static __always_inline pmd_t *ordered_tables_place_pmd(struct mm_struct *mm, pmd_t *table,
						       unsigned long addr)
{
	return tables_are_ordered(mm) ? __ordered_tables_place_pmd(mm, table, addr) : table;
}

/* Called before pte_alloc(), which then has nothing to do unless memory is short. */
static __always_inline void ordered_tables_alloc(struct mm_struct *mm, pmd_t *pmd,
						 unsigned long addr)
{
	if (tables_are_ordered(mm))
		__ordered_tables_install(mm, pmd, addr, NULL);
}

/* Called before pmd_install(), and never sleeps. May use up *@spare, which may be NULL. */
static __always_inline void ordered_tables_install(struct mm_struct *mm, pmd_t *pmd,
						   unsigned long addr, pgtable_t *spare)
{
	if (tables_are_ordered(mm) && *spare)
		__ordered_tables_install(mm, pmd, addr, spare);
}

#ifdef CONFIG_TRANSPARENT_HUGEPAGE
/* The table for splitting the huge page at @addr. Under the PMD's lock. */
static __always_inline pgtable_t ordered_tables_withdraw(struct mm_struct *mm, pmd_t *pmd,
							 unsigned long addr)
{
	return tables_are_ordered(mm) ? __ordered_tables_withdraw(mm, pmd, addr) :
					pgtable_trans_huge_withdraw(mm, pmd);
}
#endif

#endif /* _LINUX_ORDERED_TABLES_H */
