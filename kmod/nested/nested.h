/* SPDX-License-Identifier: GPL-2.0 */
/* The second dimension of a trap, for a process with @nested set. */
#ifndef TLBTRAP_NESTED_H
#define TLBTRAP_NESTED_H

#include "host_map.h"
#include "trap/trap.h"

/* Returns true if the modelled TLBs were emptied, and so the real ones must be. */
bool nested_follow_host(struct trap *trap);

/* Gives the miss its size. Returns false if the access is to trap again, after a split. */
bool nested_begin(struct trap *trap);

/* The miss has all of the guest's side. Makes it the translation that the TLB would get. */
void nested_complete(struct trap *trap, bool walked);

/* On the current task's way back to user mode. */
void nested_split(struct tlbtrap_process *process);

#endif /* TLBTRAP_NESTED_H */
