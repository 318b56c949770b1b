/* SPDX-License-Identifier: GPL-2.0 */
/* Attaching, and the proof that an area's entries are still poisoned. */
#ifndef MMSTRESS_TRAPPING_H
#define MMSTRESS_TRAPPING_H

#include <linux/tlbtrap.h>

#include "area.h"

/* Returns the descriptor, or -1 with errno set. The TLB is the one that sweeps rely on. */
int attach(pid_t pid, unsigned int engine, unsigned int flags, const char *names);
/* Returns the final stats, as read_descriptor() does. */
const char *detach(int fd);
void control(unsigned int action);

/* The counts of all of an attachment for its first process, and else its own; or NULL. */
const char *stats_of(pid_t pid);
/* A TLBTRAP_VIEW_* of an attachment, as read_descriptor() gives it. */
const char *read_view(int fd, int view);
long counter(const char *stats, const char *key);

/* Pushes all other 4 KiB pages out of the modelled TLBs, and 2 MiB pages out of the L2. */
void evict(void);

/* With counting stopped: reads one byte of each page, and counts only meanwhile. */
void counted_pass(struct area area, size_t page_size);

/*
 * Reads each page in turn, through TLBs that cannot keep it until the next pass, and fails
 * unless each read is counted as one walk of @page_size. An entry that has lost its poison
 * never traps again, and so leaves the count short.
 *
 * Huge pages must be at least two. Nothing else that stats_of() covers may be running.
 */
#define sweep(area, page_size)	sweep_at(__FILE_NAME__, __LINE__, area, page_size)
void sweep_at(const char *file, int line, struct area area, size_t page_size);

#endif /* MMSTRESS_TRAPPING_H */
