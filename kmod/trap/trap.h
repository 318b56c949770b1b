/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A trap, and the engines that resolve it. They run under process->lock, which is all
 * that their page walks need: the kernel flushes, and so calls trap_flush(), before it
 * frees a page table.
 */
#ifndef TLBTRAP_TRAP_H
#define TLBTRAP_TRAP_H

#include "attach/process.h"

struct trap {
	struct tlbtrap_process *process;
	struct thread *thread;
	struct progress *progress;	/* the thread's, for this level */
	const struct pt_regs *regs;
	struct tlbtrap_leaf leaf;	/* just unpoisoned */
	struct emu_miss miss;
	bool write;
	bool can_flush;			/* see tlbtrap_can_flush() */
	/* Pages that were poisoned, and that the real TLBs may still hold. */
	unsigned int nr_evicted;
	unsigned long evicted[PROGRESS_LEVELS * PROGRESS_PAGES + 2];
	struct emu_nested nested;	/* what miss.nested points to, in a guest */
};

static inline unsigned long trap_page(const struct trap *trap)
{
	return trap->miss.va & (~0UL << trap->leaf.shift);
}

/* trap.c */
enum tlbtrap_outcome trap_resolve(struct tlbtrap_process *process, struct pt_regs *regs,
				  unsigned long error_code, unsigned long addr);
void trap_flush(struct tlbtrap_process *process, const struct tlbtrap_flush *flush);
void trap_invalidate(struct tlbtrap_process *process, const struct emu_invalidation *invalidation);
void trap_empty_tlbs(struct tlbtrap_process *process);
void trap_warm(struct trap *trap);
enum emu_lookup trap_model(struct trap *trap, struct emu_page *evicted);

/* residency.c */
void residency_resolve(struct trap *trap);
void residency_enter_instruction(struct trap *trap);
void residency_poison_page(void *process, struct emu_page page);
bool residency_poison_spared(struct tlbtrap_process *process, struct thread *thread);
void residency_poison_thread(struct tlbtrap_process *process, struct thread *thread);

/* hardware.c */
const char *hardware_obstacle(bool *probed);
void hardware_resolve(struct trap *trap);

#endif /* TLBTRAP_TRAP_H */
