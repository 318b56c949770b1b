/* SPDX-License-Identifier: GPL-2.0 */
/* The storage of host_map.c's copy of the nested table: a block for each 2 MiB of memory. */
#ifndef TLBTRAP_HOST_BLOCKS_H
#define TLBTRAP_HOST_BLOCKS_H

#include <linux/kvm_frames.h>
#include <linux/xarray.h>

/* Starts zeroed. host_map.c's map_lock guards all but the pointer @frames, which is constant. */
struct host_block {
	struct kvm_frames_block known;
	u64 *frames;
	unsigned long epoch;	/* if not the map's epoch, translations may be gone */
	unsigned long growth;	/* if not the map's growth, translations may be new */
};

/* Indexed by block number. Blocks stay until the module is unloaded, so lookups need no lock. */
extern struct xarray host_blocks;

static inline struct host_block *host_block_of(u64 gpa)
{
	return xa_load(&host_blocks, gpa >> PMD_SHIFT);
}

void host_blocks_init(void);
void host_blocks_exit(void);

/* Allocates blocks for the online memory, and for memory added later. Returns 0 or -ENOMEM. */
int host_blocks_cover(void);

#endif /* TLBTRAP_HOST_BLOCKS_H */
