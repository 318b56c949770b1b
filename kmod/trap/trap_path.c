// SPDX-License-Identifier: GPL-2.0
/*
 * The files that a trap runs through, compiled as one so that they can be inlined into
 * trap_resolve(). Under TCG a call and its return cost as much as dozens of plain
 * instructions. Kbuild reads this list, and does not compile them again.
 */
#include "../../emulator/emulator.c"
#include "../../emulator/sampling/sampler.c"
#include "../../emulator/tlb/tlb.c"
#include "range_cache.c"
#include "ranges.c"
#include "residency.c"
#include "trap.c"
