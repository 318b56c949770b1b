/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Under guard(low_pfn)(), allocations break the lowest free blocks first.
 *
 * The module allocates its memory before the program's pages are placed. Aged free lists
 * would give the module blocks from all over, and so break up the free runs that the
 * measured program is about to use.
 */
#ifndef TLBTRAP_LOW_PFN_H
#define TLBTRAP_LOW_PFN_H

#include <linux/cleanup.h>
#include <linux/contiguity_map.h>

#ifdef CONFIG_TLBTRAP_CONTIGUITY
DEFINE_LOCK_GUARD_0(low_pfn, contiguity_map_get(), contiguity_map_put())
#else
DEFINE_LOCK_GUARD_0(low_pfn, (void)0, (void)0)
#endif

#endif /* TLBTRAP_LOW_PFN_H */
