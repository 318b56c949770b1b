/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A process for others to attach to at any moment. Its threads rewrite page tables, fork, exec
 * and start threads, in short steps, and check every byte after each.
 */
#ifndef MMSTRESS_LOAD_H
#define MMSTRESS_LOAD_H

#include "area.h"

/* Returns once its threads are at work. */
pid_t start_load(void);
/* Fails if the load has died. */
long load_steps(void);
/* Lets each thread take every kind of step once more, and fails if one finds a wrong byte. */
void finish_load(void);

#endif /* MMSTRESS_LOAD_H */
