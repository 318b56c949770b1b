// SPDX-License-Identifier: GPL-2.0
/* --walks, --regions and --flushes: a trace's raw material, for analyses that are not models. */
#include "walks.h"

#include "model.h"

static u64 levels_in(const u64 entries[EMU_LEVELS])
{
	u64 count = 0;

	for (u32 level = 0; level < EMU_LEVELS; level++)
		count += !!entries[level];
	return count;
}

void walks_add(FILE *output, const struct emu_miss *miss)
{
	u64 word = miss->va >> EMU_SHIFT_4K << EMU_SHIFT_4K | emu_leaf_level(miss) |
		   emu_last_level(miss) << 3 | levels_in(miss->entries) << 6 |
		   (miss->nested ? levels_in(miss->nested->data.entries) : 0) << 9;

	fwrite_unlocked(&word, sizeof(word), 1, output);
}

void regions_add(FILE *output, const struct emu_region *region)
{
	const char *what = region->change == EMU_REGION_GONE ? "gone" :
			   region->kind == EMU_REGION_STACK ? "stack" : "mapped";

	fprintf(output, "%s %#llx %#llx\n", what, region->start, region->end);
}

void flushes_add(FILE *output, const struct emu_invalidation *inval, u64 walks)
{
	if (!emu_is_host_flush(inval))
		fwrite_unlocked(&walks, sizeof(walks), 1, output);
}
