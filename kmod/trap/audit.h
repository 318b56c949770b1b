/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TLBTRAP_AUDIT_H
#define TLBTRAP_AUDIT_H

#include "attach/process.h"

/* The traps between two audits of a whole process. An audit costs about one trap for each 2 MiB. */
#define TRAPS_PER_AUDIT	16384

void audit_range(struct tlbtrap_process *process, unsigned long start, unsigned long end);
void audit_if_due(struct tlbtrap_process *process);

/* Counts a trap. Needs process->lock. */
static inline bool audit_is_due(struct tlbtrap_process *process)
{
	return IS_ENABLED(CONFIG_DEBUG_VM) && ++process->traps_unaudited >= TRAPS_PER_AUDIT;
}

#endif /* TLBTRAP_AUDIT_H */
