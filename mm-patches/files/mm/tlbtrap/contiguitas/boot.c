// SPDX-License-Identifier: GPL-2.0
/* The boot argument, the first boundary of each node, and where boot's allocations go. */
#define pr_fmt(fmt) "contiguitas: " fmt

#include <linux/sizes.h>

#include <asm/dma.h>

#include "contiguitas.h"

/* The Contiguitas paper's servers start with 4 GiB of 64. */
#define DEFAULT_SHARE		16
/* The free memory that the rest of the boot needs, until the resizer runs. */
#define LEAST_FREE_PAGES	PHYS_PFN(SZ_128M)

bool contiguitas_enabled __ro_after_init;
struct contiguitas_node contiguitas_nodes[MAX_NUMNODES];
nodemask_t contiguitas_split __ro_after_init;

static unsigned long asked_pages __initdata;
static unsigned long *boundaries __initdata;

static int __init parse_argument(char *text)
{
	char *end = text;

	if (!text)
		return -EINVAL;
	asked_pages = PHYS_PFN(memparse(text, &end));
	contiguitas_enabled = !strcmp(text, "on") || (asked_pages && !*end);
	if (!contiguitas_enabled && strcmp(text, "off"))
		pr_warn("'%s' is none of on, off and a size such as 512M, so it stays off\n", text);
	/*
	 * Allocate bottom-up, as movable_node does. That lasts until the nodes are known,
	 * and so covers the direct map's tables.
	 */
	memblock_set_bottom_up(contiguitas_enabled);
	return 0;
}
early_param("contiguitas", parse_argument);

/* Devices need memory below 4 GiB, so boot may fill only half of that. */
static bool __init fits_low(phys_addr_t size)
{
	phys_addr_t start, end, all = 0, free = 0;
	u64 i;

	for_each_mem_range(i, &start, &end)
		all += min_t(u64, end, SZ_4G) - min_t(u64, start, SZ_4G);
	for_each_free_mem_range(i, NUMA_NO_NODE, MEMBLOCK_NONE, &start, &end, NULL)
		free += min_t(u64, end, SZ_4G) - min_t(u64, start, SZ_4G);
	return free >= size + all / 2;
}

static phys_addr_t __init lowest_fit(phys_addr_t size, phys_addr_t align, phys_addr_t least,
				     phys_addr_t limit, int nid, enum memblock_flags flags)
{
	phys_addr_t start, end;
	int node;
	u64 i;

	/* Above ZONE_DMA. */
	least = max_t(u64, least, fits_low(size) ? SZ_16M : SZ_4G);
	for_each_free_mem_range(i, nid, flags, &start, &end, &node) {
		start = round_up(max(start, least), align);
		end = min(end, limit);
		if (boundaries && numa_valid_node(node) && boundaries[node])
			end = min(end, PFN_PHYS(boundaries[node]));
		if (start < end && end - start >= size)
			return start;
	}
	return 0;
}

/*
 * Linux would put the memory map and its hash tables at the top, in the movable region.
 * Returns a low address instead, or 0 to leave the choice to Linux: for a gigantic page,
 * and for what the unmovable region cannot hold.
 */
phys_addr_t __ref contiguitas_place_at_boot(phys_addr_t size, phys_addr_t align, phys_addr_t start,
					    phys_addr_t end, int nid, enum memblock_flags flags)
{
	if (!contiguitas_enabled || slab_is_available() || memblock_bottom_up() || align >= SZ_1G)
		return 0;
	return lowest_fit(size, align, start, end, nid, flags);
}

/* The frame below which @nid has @pages pages, or with @free that many free pages. */
static unsigned long __init pfn_after(int nid, unsigned long pages, bool free)
{
	phys_addr_t start, end = 0;
	u64 i;

	__for_each_mem_range(i, &memblock.memory, free ? &memblock.reserved : NULL, nid,
			     MEMBLOCK_NONE, &start, &end, NULL) {
		if (PHYS_PFN(end - start) >= pages)
			return PHYS_PFN(start) + pages;
		pages -= PHYS_PFN(end - start);
	}
	return PHYS_PFN(end);
}

static unsigned long __init pages_of(int nid)
{
	unsigned long start, end, pages = 0;
	int i;

	for_each_mem_pfn_range(i, nid, &start, &end, NULL)
		pages += end - start;
	return pages;
}

/* Returns 0 if there would be no movable region. */
static unsigned long __init split_node(int nid, unsigned long lowest_pfn)
{
	unsigned long all = pages_of(MAX_NUMNODES), block = block_pages(), start, end, floor, pfn;
	unsigned long share = mult_frac(min(asked_pages ?: all / DEFAULT_SHARE, all), pages_of(nid), all);

	get_pfn_range_for_nid(nid, &start, &end);
	floor = max(lowest_pfn, start + 1);
	/* Round to the nearest block, as the memory below 4 GiB is just short of whole blocks. */
	pfn = pfn_after(nid, share - min(share, block / 2), false);
	pfn = ALIGN(max3(pfn, floor, pfn_after(nid, LEAST_FREE_PAGES, true)), block);
	while (pfn < end && memblock_is_region_reserved(PFN_PHYS(pfn), PFN_PHYS(block)))
		pfn += block;
	if (pfn + block > end) {
		pr_warn("node %d has no room for a movable region\n", nid);
		return 0;
	}
	contiguitas_nodes[nid].floor_pfn = ALIGN(floor, block);
	node_set(nid, contiguitas_split);
	if (start < MAX_DMA32_PFN)
		contiguitas_choose_far_zone(nid);
	return pfn;
}

/**
 * contiguitas_split_nodes - choose where ZONE_MOVABLE starts, in place of kernelcore=
 * @movable_pfns: set for each node
 * @lowest_pfn: the start of the highest zone, the only zone from which ZONE_MOVABLE can be
 *	carved
 *
 * Return: false if Contiguitas is off.
 */
bool __init contiguitas_split_nodes(unsigned long *movable_pfns, unsigned long lowest_pfn)
{
	int nid;

	if (contiguitas_enabled && (movable_node_is_enabled() || mirrored_kernelcore)) {
		pr_warn("movable_node and kernelcore=mirror fix the zones, so it stays off\n");
		contiguitas_enabled = false;
	}
	if (!contiguitas_enabled)
		return false;

	pressure_init();
	for_each_node_state(nid, N_MEMORY)
		movable_pfns[nid] = split_node(nid, lowest_pfn);
	boundaries = movable_pfns;
	return true;
}
