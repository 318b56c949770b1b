/* SPDX-License-Identifier: GPL-2.0 */
/* docs/commands.md has these formats. */
#ifndef REPLAY_WALKS_H
#define REPLAY_WALKS_H

#include "replay.h"

void walks_add(FILE *output, const struct emu_miss *miss);
void regions_add(FILE *output, const struct emu_region *region);
void flushes_add(FILE *output, const struct emu_invalidation *inval, u64 walks);

#endif /* REPLAY_WALKS_H */
