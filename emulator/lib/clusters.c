// SPDX-License-Identifier: GPL-2.0
/* The lookup and the coalescing of a clustered TLB. */
#include "clusters.h"

struct emu_cluster {
	u64 physical;	/* the cluster's number */
	u8 perms;
	u8 valid;	/* a bit for each page, by its place in the cache line */
};

int emu_clusters_init(struct emu_clusters *clusters, u32 entries, u32 pages, u32 min_pages,
		      struct emu_pool *pool)
{
	clusters->shift = EMU_SHIFT_4K + emu_lowest_bit(pages);
	clusters->min_pages = min_pages;
	clusters->entries = emu_pool_alloc(pool, (entries + 1) * sizeof(*clusters->entries));
	return clusters->entries ? emu_lru_init(&clusters->lru, entries, pool) : -ENOMEM;
}
EMU_EXPORT(emu_clusters_init);

static u32 place_in_line(const struct emu_miss *miss)
{
	return (miss->va >> EMU_SHIFT_4K) % EMU_LINE_ENTRIES;
}

static u64 key_of(const struct emu_clusters *clusters, const struct emu_miss *miss)
{
	return emu_page_tag(miss->va >> clusters->shift, clusters->shift);
}

/* Returns the slot of the only entry that could translate the page correctly, or 0. */
static u32 find_cluster(const struct emu_clusters *clusters, const struct emu_miss *miss)
{
	u64 key = key_of(clusters, miss);
	u32 slot = 0;

	while ((slot = emu_lru_next(&clusters->lru, key, slot)))
		if (clusters->entries[slot].physical == miss->pa >> clusters->shift &&
		    clusters->entries[slot].perms == miss->perms)
			break;
	return slot;
}

bool emu_clusters_hit(struct emu_clusters *clusters, const struct emu_miss *miss)
{
	u32 slot = miss->page_shift == EMU_SHIFT_4K ? find_cluster(clusters, miss) : 0;

	if (!slot || !(clusters->entries[slot].valid >> place_in_line(miss) & 1))
		return false;
	emu_lru_touch(&clusters->lru, slot);
	return true;
}
EMU_EXPORT(emu_clusters_hit);

u32 emu_clusters_fill(struct emu_clusters *clusters, const struct emu_miss *miss)
{
	u32 pages = 1U << (clusters->shift - EMU_SHIFT_4K), first = place_in_line(miss) & -pages;
	u32 own_frame = (miss->pa >> EMU_SHIFT_4K) & (pages - 1), count = 0, slot;
	u8 valid = 0;

	if (miss->page_shift != EMU_SHIFT_4K)
		return 0;
	for (u32 i = first; i < first + pages; i++) {
		if (own_frame + miss->line[i] < pages) {
			valid |= 1U << i;
			count++;
		}
	}
	if (count < clusters->min_pages)
		return 0;

	slot = find_cluster(clusters, miss) ?: emu_lru_oldest(&clusters->lru);
	emu_lru_fill(&clusters->lru, slot, key_of(clusters, miss));
	clusters->entries[slot] = (struct emu_cluster){ miss->pa >> clusters->shift, miss->perms, valid };
	return count;
}
EMU_EXPORT(emu_clusters_fill);
