/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A tracer can read user memory from inside any lock, even from the code that takes or
 * drops it. That read traps, and must not then wait for a lock that its own CPU holds or is
 * queued on. So every lock that a trap may take is bracketed by traps_forbid() and
 * traps_allow(), and a trap between them is declined.
 */
#ifndef TLBTRAP_REENTRY_H
#define TLBTRAP_REENTRY_H

#include <linux/cleanup.h>
#include <linux/percpu.h>
#include <linux/preempt.h>

DECLARE_PER_CPU(unsigned int, trap_locks_held);

static __always_inline void traps_forbid(void)
{
	preempt_disable();
	this_cpu_inc(trap_locks_held);
}

static __always_inline void traps_allow(void)
{
	this_cpu_dec(trap_locks_held);
	preempt_enable();
}

DEFINE_LOCK_GUARD_0(no_traps, traps_forbid(), traps_allow())

#endif /* TLBTRAP_REENTRY_H */
