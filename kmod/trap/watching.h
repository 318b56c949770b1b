/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Which of a process's pages are poisoned unless they are resident: all of them, none while it
 * is asleep, or those that the sampler asks for.
 */
#ifndef TLBTRAP_WATCHING_H
#define TLBTRAP_WATCHING_H

#include "attach/process.h"
#include "sampling/sampler.h"

static inline bool watching_page(const struct tlbtrap_process *process, unsigned long addr,
				 unsigned int shift)
{
	return !READ_ONCE(process->asleep) &&
	       (!process->sampled || emu_sampler_watches(process->emu, addr, shift));
}

bool watching_new_entry(struct tlbtrap_process *process, unsigned long addr);

/* These two need process->lock. watching_changed() leaves a flush owed. */
void watching_changed(struct tlbtrap_process *process);
void watching_push_down(struct tlbtrap_process *process, unsigned long addr);

/* Needs att->lock. */
void watching_wake_all(struct attachment *att);

#endif /* TLBTRAP_WATCHING_H */
