/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A clustered TLB (Pham et al., HPCA 2014). An entry holds those 4 KiB pages of an aligned
 * virtual cluster that lie, in any order, in one aligned physical cluster. A walk finds
 * them in the cache line of its own leaf entry, at no cost.
 */
#ifndef TLBTRAP_CLUSTERS_H
#define TLBTRAP_CLUSTERS_H

#include "lru.h"

/* Pham et al. keep a lone page out, so that it cannot evict a cluster. */
#define EMU_CLUSTER_THRESHOLD	2

struct emu_clusters {
	struct emu_lru lru;		/* keyed by virtual cluster; keys may repeat */
	struct emu_cluster *entries;
	u32 shift;			/* log2 of a cluster's size in bytes */
	u32 min_pages;
};

/* @pages is 2, 4 or 8. Returns 0 or -ENOMEM. */
int emu_clusters_init(struct emu_clusters *clusters, u32 entries, u32 pages, u32 min_pages,
		      struct emu_pool *pool);

bool emu_clusters_hit(struct emu_clusters *clusters, const struct emu_miss *miss);

/* Call this after a miss. Returns the number of pages in the entry that it filled, or 0. */
u32 emu_clusters_fill(struct emu_clusters *clusters, const struct emu_miss *miss);

static inline void emu_clusters_invalidate(struct emu_clusters *clusters,
					   const struct emu_invalidation *inval)
{
	emu_lru_invalidate(&clusters->lru, clusters->shift, inval);
}

#endif /* TLBTRAP_CLUSTERS_H */
