/* SPDX-License-Identifier: GPL-2.0 */
/* The TLB hierarchy, which decides what is a page walk. */
#ifndef TLBTRAP_TLB_H
#define TLBTRAP_TLB_H

#include "emulator.h"
#include "halves.h"
#include "page_array.h"
#include "spec.h"

#define EMU_DEFAULT_TLB	"broadwell"

/* The levels of one kind have consecutive values, in order of page size. */
enum emu_tlb_level {
	EMU_L1_4K,
	EMU_L1_2M,
	EMU_L1_1G,
	EMU_ITLB_4K,
	EMU_ITLB_2M,
	EMU_L2,		/* the levels before this one are the L1s */
	EMU_L2_2M,
	EMU_L2_1G,
	EMU_ITLB_L2,
	EMU_NR_LEVELS,
	EMU_NO_LEVEL = EMU_NR_LEVELS
};

/* Each level's geometry is the parameter with that level's number. */
enum emu_tlb_param {
	EMU_TLB_L1_POLICY = EMU_NR_LEVELS,
	EMU_TLB_SEED,
	EMU_TLB_SCALE,
	EMU_NR_TLB_PARAMS
};

/* The replacement policy of the resident levels, whether they are the L1s or the L2s. */
enum emu_l1_policy {
	EMU_L1_FIFO,
	EMU_L1_RANDOM,
	EMU_L1_LRU,
};

struct emu_tlb_config {
	const char *preset;
	struct emu_settings settings;	/* already scaled */
	enum emu_resident resident;
	bool sees_hits;
	u8 table_levels;	/* the most page-table levels that the preset's CPU has */
};

int emu_tlb_config_parse(struct emu_tlb_config *config, const struct emu_config *wanted,
			 struct emu_text *error);

/* Where pages of one size are held. An L2 may be EMU_NO_LEVEL. */
struct emu_tlb_levels {
	u8 data_l1;
	u8 fetch_l1;
	u8 l2;
	u8 fetch_l2;
};

/* @size is 0 for 4 KiB, 1 for 2 MiB and 2 for 1 GiB. */
struct emu_tlb_levels emu_tlb_levels_of(const struct emu_tlb_config *config, u32 size);
bool emu_tlb_is_resident(const struct emu_tlb_config *config, enum emu_tlb_level level);

/* Whether some pages may take only half of the ways of EMU_L2. */
bool emu_tlb_is_halved(const struct emu_tlb_config *config);
/* The ways of EMU_L2 that a page of @size may take, if that level holds it. */
struct emu_way_range emu_tlb_l2_ways(const struct emu_tlb_config *config, u32 size);

enum emu_tlb_counter {
	EMU_TLB_L1_MISSES,
	EMU_TLB_WALKS,
	EMU_TLB_WALKS_4K,
	EMU_TLB_WALKS_2M,
	EMU_TLB_WALKS_1G,
	EMU_TLB_ITLB_MISSES,
	EMU_TLB_ITLB_WALKS,
	EMU_TLB_KERNEL_MISSES,
	EMU_TLB_KERNEL_WALKS,
	EMU_TLB_INVALIDATIONS,
	EMU_TLB_FLUSHES,
	EMU_NR_TLB_COUNTERS
};

/* Returns NULL for a counter that is unknown under @config. */
const char *emu_tlb_counter_name(const struct emu_tlb_config *config, enum emu_tlb_counter counter);

/* The levels that pages of one size pass through. NULL stands for none. */
struct emu_tlb_route {
	struct emu_assoc *data;		/* resident */
	struct emu_assoc *fetch;	/* resident; may equal @data */
	struct emu_assoc *behind[2];	/* the simulated L2s: for data, and for fetches */
};

struct emu_tlb {
	struct emu_tlb_route routes[EMU_NR_PAGE_SIZES];
	struct emu_assoc levels[EMU_NR_LEVELS];
	u64 *counters;		/* shared by all threads */
	u64 fetched_zones;	/* a filter that spares most data accesses an ITLB search */
	u64 random_state;
	u16 resident_levels;	/* a bit for each resident level */
	u8 policy;		/* enum emu_l1_policy */
	bool sees_hits;
	/* The state of EMU_L2 if it is halved. Otherwise @halved is NULL. */
	struct emu_assoc *halved;
	u64 *stamps;		/* one for each of its tags */
	u64 clock;
	struct emu_way_range ways[EMU_NR_PAGE_SIZES];
};

/* @tlb starts zeroed. Returns 0 or -ENOMEM. */
int emu_tlb_init(struct emu_tlb *tlb, const struct emu_tlb_config *config, u64 *counters,
		 struct emu_pool *pool);

/* As emu_access(). */
enum emu_lookup emu_tlb_access(struct emu_tlb *tlb, const struct emu_miss *miss,
			       struct emu_page *evicted);

/* Counts nothing. @dropped, unless NULL, gets the resident pages that are lost. */
void emu_tlb_invalidate(struct emu_tlb *tlb, const struct emu_invalidation *inval,
			const struct emu_page_visitor *dropped);

/* Puts the page into the level behind the resident ones, and counts nothing. */
void emu_tlb_warm(struct emu_tlb *tlb, const struct emu_miss *miss);

void emu_tlb_empty_resident(struct emu_tlb *tlb);
void emu_tlb_visit_resident(struct emu_tlb *tlb, const struct emu_page_visitor *visitor);

#endif /* TLBTRAP_TLB_H */
