/* SPDX-License-Identifier: GPL-2.0 */
/* The costly fields of a miss, and the windows of ordered page tables. */
#ifndef TLBTRAP_DETAIL_H
#define TLBTRAP_DETAIL_H

#include "trap.h"

/* Fills in the fields that process->needs asks for. The miss must have its physical address. */
void detail_gather(struct trap *trap);

#endif /* TLBTRAP_DETAIL_H */
