/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the kernel offers to the module that consumes TLB miss traps.
 *
 * The kernel poisons the leaf entries of an armed mm and reports events. Which
 * entries to unpoison, and what to make of the misses, is up to the consumer.
 */
#ifndef _LINUX_TLBTRAP_CONSUMER_H
#define _LINUX_TLBTRAP_CONSUMER_H

#include <linux/ptrace.h>
#include <linux/tlbtrap.h>
#include <linux/tlbtrap_leaf.h>
#include <linux/uaccess.h>
#include <uapi/linux/tlbtrap.h>

/* Defined by the consumer: its state for one armed mm. */
struct tlbtrap_process;

#define TLBTRAP_ERROR_MAX	256

/**
 * struct tlbtrap_request - a tlbtrap_attach() call, copied in and authorized
 * @task: the target's thread group leader, which cannot exec meanwhile; NULL
 *	with TLBTRAP_BY_NAME
 * @mm: its address space
 * @flags: as in struct tlbtrap_attr, with no unknown bits
 * @engine: as the caller gave it, unchecked
 * @tlb: description of the TLB, or NULL for the default
 * @models: descriptions of the models, or NULL for the default
 * @names: for TLBTRAP_BY_NAME, or NULL
 * @sample: how to sample, or NULL
 * @stop_after: as in struct tlbtrap_attr
 * @error: where to say why the call failed
 */
struct tlbtrap_request {
	struct task_struct *task;
	struct mm_struct *mm;
	u32 flags;
	u32 engine;
	char *tlb;
	char *models;
	char *names;
	char *sample;
	u64 stop_after;
	char error[TLBTRAP_ERROR_MAX];
};

/**
 * struct tlbtrap_flush - a TLB flush that is about to happen
 * @start: first address whose entry may have changed
 * @end: end of those addresses
 * @stride_shift: the flush invalidates one address in each such stride
 * @everything: instead, it empties the TLB
 * @batch: if not 0, the number of a batch of pages, of which the hardware will learn
 *	by a single flush of everything
 * @skipped: there is no flush, because the entry that has changed was PROT_NONE
 */
struct tlbtrap_flush {
	unsigned long start;
	unsigned long end;
	unsigned int stride_shift;
	bool everything;
	unsigned long batch;
	bool skipped;
};

enum tlbtrap_outcome {
	TLBTRAP_RESOLVED,
	TLBTRAP_NOT_POISONED,
	TLBTRAP_DECLINED,	/* fail the access, as if the page were absent */
};

/**
 * struct tlbtrap_consumer - the callbacks, all mandatory
 *
 * The first group may sleep, and is about the current task. These callbacks look up the
 * task's process themselves, and may find it disarmed.
 *
 * @attach: Serves the system call, and returns its result.
 * @cloned: A task in an armed mm has made a thread or process, which has yet to
 *	run, and is not pinned.
 * @leaving: A task is done with its armed mm, at an exit or an exec. An exec calls this
 *	again once it has shut out any further attach.
 * @exec: Any process has loaded a new program. Only after tlbtrap_get().
 * @exit: The last thread of any process is exiting. Only after tlbtrap_get().
 * @control: Serves PR_TLBTRAP_CONTROL for a task in an armed mm.
 * @pause: Follows tlbtrap_request_pause(), on the way back to user mode.
 * @may_see: Whether the current task may know of this PID's folder, in a /proc
 *	that hides processes.
 *
 * The second group comes only between tlbtrap_arm() and tlbtrap_disarm().
 *
 * @watches: Whether a new entry for this page is to be poisoned. For TLBTRAP_ANY_PAGE,
 *	whether any page is. Under a page-table lock.
 * @trap: This CPU touched a poisoned entry of the current task's mm, and may hold
 *	any lock. Interrupts are off, and may be on for a while if tlbtrap_can_wait().
 * @flush: Called by any task, in atomic context. Every unlinked page table is
 *	flushed before it is freed, so a lock taken here also makes it safe
 *	to call tlbtrap_find_leaf() under that lock.
 * @resumed: A pinned task has got its CPU. Atomic context, interrupts on.
 * @mapped: A range was added to a VMA. Under the mmap write lock; may sleep.
 * @unmapping: A range is about to lose its pages. Its VMAs may have left the mm, and
 *	are in @vmas, by number. Under the mmap lock; may sleep.
 */
struct tlbtrap_consumer {
	int (*attach)(struct tlbtrap_request *request);
	void (*cloned)(struct task_struct *child, unsigned long clone_flags);
	void (*leaving)(struct mm_struct *mm);
	void (*exec)(const char *filename);
	void (*exit)(void);
	int (*control)(unsigned long action);
	void (*pause)(void);
	bool (*may_see)(pid_t pid);

	bool (*watches)(struct tlbtrap_process *process, unsigned long addr);
	enum tlbtrap_outcome (*trap)(struct tlbtrap_process *process,
				     struct pt_regs *regs,
				     unsigned long error_code, unsigned long addr);
	void (*flush)(struct tlbtrap_process *process,
		      const struct tlbtrap_flush *flush);
	void (*resumed)(struct tlbtrap_process *process);
	void (*mapped)(struct tlbtrap_process *process, struct vm_area_struct *vma,
		       enum tlbtrap_region_change change, unsigned long start,
		       unsigned long end);
	void (*unmapping)(struct tlbtrap_process *process, struct maple_tree *vmas,
			  unsigned long start, unsigned long end);
};

enum tlbtrap_marker {
	TLBTRAP_MARKER_RESERVED,	/* bit 51 is set */
	TLBTRAP_MARKER_ABSENT,		/* the present bit is clear */
	TLBTRAP_MARKER_ANY,		/* whichever works; in a guest, absent first */
};

int tlbtrap_register(const struct tlbtrap_consumer *consumer, enum tlbtrap_marker *marker);
void tlbtrap_unregister(void);

__printf(3, 4)
int tlbtrap_refuse(struct tlbtrap_request *request, int err, const char *format, ...);

void tlbtrap_get(void);
void tlbtrap_put(void);

int tlbtrap_arm(struct mm_struct *mm, struct tlbtrap_process *process);
void tlbtrap_disarm(struct mm_struct *mm);

void tlbtrap_cover(struct mm_struct *mm);
bool tlbtrap_is_running(struct mm_struct *mm);

void tlbtrap_pin(struct task_struct *task, unsigned int cpu);
void tlbtrap_unpin(struct task_struct *task);
void tlbtrap_request_pause(void);
void tlbtrap_split_huge(unsigned long addr);

struct proc_dir_entry *tlbtrap_proc_mkdir(void);
bool tlbtrap_may_inspect(pid_t pid);
bool tlbtrap_log_is_private(void);

/* Whether the code that trapped could have spun on a lock that is held with interrupts on. */
static inline bool tlbtrap_can_wait(struct pt_regs *regs)
{
	return user_mode(regs) || (!in_interrupt() && (regs->flags & X86_EFLAGS_IF));
}

/*
 * Whether the code that trapped could also have interrupted other CPUs. An access with page
 * faults disabled can be a tracer's, from anywhere in the kernel: even from inside a flush,
 * or from the sending of an IPI.
 */
static inline bool tlbtrap_can_flush(struct pt_regs *regs)
{
	return user_mode(regs) || (tlbtrap_can_wait(regs) && !pagefault_disabled());
}

void tlbtrap_flush(struct mm_struct *mm, unsigned long start, unsigned long end);
void tlbtrap_flush_in_trap(struct mm_struct *mm, unsigned long addr);
bool tlbtrap_flush_here(struct mm_struct *mm, unsigned long addr);

#endif /* _LINUX_TLBTRAP_CONSUMER_H */
