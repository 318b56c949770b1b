/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the kernel offers to the module that consumes TLB miss traps.
 *
 * The kernel poisons every leaf entry of an armed mm and reports events. Which
 * entries to unpoison, and what to make of the misses, is up to the consumer.
 */
#ifndef _LINUX_TLBTRAP_CONSUMER_H
#define _LINUX_TLBTRAP_CONSUMER_H

#include <linux/tlbtrap.h>
#include <uapi/linux/tlbtrap.h>

/* Defined by the consumer. */
struct tlbtrap_attachment;

#define TLBTRAP_ERROR_MAX	256

/**
 * struct tlbtrap_request - a tlbtrap_attach() call, copied in and authorized
 * @task: the target's thread group leader, which cannot exec meanwhile
 * @mm: its address space
 * @flags: TLBTRAP_ON_EXEC, TLBTRAP_PERSIST
 * @engine: as the caller gave it, unchecked
 * @tlb: description of the TLB, or NULL for the default
 * @models: descriptions of the models, or NULL for the default
 * @error: where to say why the call failed
 */
struct tlbtrap_request {
	struct task_struct *task;
	struct mm_struct *mm;
	u32 flags;
	u32 engine;
	char *tlb;
	char *models;
	char error[TLBTRAP_ERROR_MAX];
};

/**
 * struct tlbtrap_flush - a TLB flush that is about to happen
 * @start: first address whose entry may have changed
 * @end: end of those addresses
 * @stride_shift: the flush invalidates one address in each such stride
 * @everything: instead, it empties the TLB
 */
struct tlbtrap_flush {
	unsigned long start;
	unsigned long end;
	unsigned int stride_shift;
	bool everything;
};

enum tlbtrap_outcome {
	TLBTRAP_RESOLVED,
	TLBTRAP_NOT_POISONED,
	TLBTRAP_DECLINED,	/* fail the access, as if the page were absent */
};

/**
 * struct tlbtrap_consumer - the callbacks, all mandatory
 * @attach: Serves the system call, and returns its result. May sleep.
 * @exec: Any process has just switched to its new mm. May sleep.
 * @exit: The last thread of any process is exiting. May sleep.
 * @trap: This CPU touched a poisoned entry, and may hold any lock. Interrupts
 *	are on, unless it had them off or is serving an interrupt.
 * @flush: Called by any task, in atomic context. Every unlinked page table is
 *	flushed before it is freed, so a lock taken here also makes it safe
 *	to call tlbtrap_find_leaf() under that lock.
 * @forked: The mm's owner started a child process. Atomic context.
 * @mapped: A range was added to a VMA. Under the mmap lock; may sleep.
 * @unmapping: A range is about to lose its pages. Likewise.
 *
 * Callbacks that take an attachment come only between tlbtrap_arm() and
 * tlbtrap_disarm(); @exec and @exit only between tlbtrap_get() and
 * tlbtrap_put().
 */
struct tlbtrap_consumer {
	int (*attach)(struct tlbtrap_request *request);
	void (*exec)(void);
	void (*exit)(void);
	enum tlbtrap_outcome (*trap)(struct tlbtrap_attachment *att,
				     struct pt_regs *regs,
				     unsigned long error_code, unsigned long addr);
	void (*flush)(struct tlbtrap_attachment *att,
		      const struct tlbtrap_flush *flush);
	void (*forked)(struct tlbtrap_attachment *att);
	void (*mapped)(struct tlbtrap_attachment *att, struct vm_area_struct *vma,
		       enum tlbtrap_region_change change, unsigned long start,
		       unsigned long end);
	void (*unmapping)(struct tlbtrap_attachment *att, unsigned long start,
			  unsigned long end);
};

int tlbtrap_register(const struct tlbtrap_consumer *consumer);
void tlbtrap_unregister(void);

__printf(3, 4)
int tlbtrap_refuse(struct tlbtrap_request *request, int err, const char *format, ...);

void tlbtrap_get(void);
void tlbtrap_put(void);

int tlbtrap_arm(struct mm_struct *mm, struct tlbtrap_attachment *att);
void tlbtrap_disarm(struct mm_struct *mm);

/**
 * struct tlbtrap_leaf - the entry at which a page walk ended
 * @entry: the entry, in its table
 * @val: its value when it was read, marker included
 * @shift: log2 of the bytes that it maps, or fails to map
 */
struct tlbtrap_leaf {
	pteval_t *entry;
	pteval_t val;
	unsigned int shift;
};

/* ldt.c puts kernel pages in user page tables, hence _PAGE_USER. */
static inline bool tlbtrap_is_user_page(pteval_t leaf)
{
	return (leaf & (_PAGE_PRESENT | _PAGE_USER)) ==
	       (_PAGE_PRESENT | _PAGE_USER);
}

bool tlbtrap_find_leaf(struct mm_struct *mm, unsigned long addr,
		       struct tlbtrap_leaf *leaf);
bool tlbtrap_set_poison(struct tlbtrap_leaf *leaf, bool poison);
void tlbtrap_flush_page(struct mm_struct *mm, unsigned long addr);

#endif /* _LINUX_TLBTRAP_CONSUMER_H */
