/* SPDX-License-Identifier: GPL-2.0 */
/* The second dimension of a trap, for a process with @nested set. */
#ifndef TLBTRAP_NESTED_H
#define TLBTRAP_NESTED_H

#include "host_map.h"
#include "trap/trap.h"

/* Returns true if the modelled TLBs were emptied, and so the real ones must be. */
bool nested_follow_host(struct trap *trap);

/* Sets the miss's page size. Returns false if the access is to trap again, after a split. */
bool nested_begin(struct trap *trap);

/* Turns a miss that has the guest's translation into the translation that the TLB would get. */
void nested_complete(struct trap *trap, bool walked);

/* Splits the huge page that a trap asked for. Called on the task's way back to user mode. */
void nested_split(struct tlbtrap_process *process);

#endif /* TLBTRAP_NESTED_H */
