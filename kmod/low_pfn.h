/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Under guard(low_pfn)(), allocations break the lowest free blocks first.
 *
 * The module takes its memory before the program has a placement. Aged free lists would
 * give it blocks from all over, and so cut up the very runs whose use it is to measure.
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
