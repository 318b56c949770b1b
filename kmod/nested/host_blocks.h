/* SPDX-License-Identifier: GPL-2.0 */
/* The storage of host_map.c's copy of the nested table: a block for each 2 MiB of memory. */
#ifndef TLBTRAP_HOST_BLOCKS_H
#define TLBTRAP_HOST_BLOCKS_H

#include <linux/kvm_frames.h>
#include <linux/xarray.h>

/* Zeros at first. Under host_map.c's lock, but for the pointer. */
struct host_block {
	struct kvm_frames_block known;
	u64 *frames;
	unsigned long epoch;	/* unless it is the map's, translations may be gone */
	unsigned long growth;	/* likewise, some may be new */
};

/* By number. A block stays until the module goes, so a lookup needs no lock. */
extern struct xarray host_blocks;

static inline struct host_block *host_block_of(u64 gpa)
{
	return xa_load(&host_blocks, gpa >> PMD_SHIFT);
}

void host_blocks_init(void);
void host_blocks_exit(void);

/* Gives blocks to the online memory, and to all that comes later. Returns 0 or -ENOMEM. */
int host_blocks_cover(void);

#endif /* TLBTRAP_HOST_BLOCKS_H */
