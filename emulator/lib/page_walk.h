/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The latency of a page walk: split page-walk caches, and then three levels of data cache
 * over the real addresses of the entries. Their sizes and latencies are Table 5 of the ASAP paper.
 *
 * In a guest, the address of each entry is translated first, by the nested TLB or by a walk
 * of the host's table, and the address of the data is translated at the end.
 */
#ifndef TLBTRAP_PAGE_WALK_H
#define TLBTRAP_PAGE_WALK_H

#include "cache.h"
#include "model.h"

/* Where an entry can come from. The three data caches must have consecutive values. */
enum emu_source {
	EMU_FROM_PWC,
	EMU_FROM_L1,
	EMU_FROM_L2,
	EMU_FROM_L3,
	EMU_FROM_MEMORY,
	EMU_NR_SOURCES
};

#define EMU_NR_CACHES	(EMU_FROM_MEMORY - EMU_FROM_L1)

/* A model's table of parameters starts with these, and then has its own. */
enum {
	EMU_WALK_PWCS,		/* for PL2, PL3 and PL4; PL5's is like PL4's */
	EMU_WALK_KIB = EMU_WALK_PWCS + 3,
	EMU_WALK_WAYS = EMU_WALK_KIB + EMU_NR_CACHES,
	EMU_WALK_CYCLES = EMU_WALK_WAYS + EMU_NR_CACHES,
	EMU_WALK_FILLS = EMU_WALK_CYCLES + EMU_NR_SOURCES,
	EMU_WALK_CORUNNER = EMU_WALK_FILLS + EMU_NR_CACHES,
	EMU_WALK_LEVELS,
	EMU_WALK_SCALE,
	EMU_WALK_SEED,
	EMU_WALK_NTLB,
	EMU_NR_WALK_PARAMS
};

#define EMU_MAX_CACHE_KIB	(512 << 10)
#define EMU_MAX_FILLS		(10000 * EMU_DECIMAL_ONE)

enum { EMU_WALK_REAL_LEVELS, EMU_WALK_FOUR_LEVELS };

extern const char *const emu_walk_levels[];

/* The default for "levels": walk no more levels than the CPU that @tlb models has. */
u64 emu_walk_levels_for(const struct emu_tlb_config *tlb);

#define EMU_WALK_LEVELS_PARAM	{ .key = "levels", .type = EMU_CHOICE, .choices = emu_walk_levels, \
				  .initial_for = emu_walk_levels_for }

/* The index of the top level, for the value @choice of the parameter "levels". */
static inline u32 emu_walk_top_level(u64 choice)
{
	return choice == EMU_WALK_FOUR_LEVELS ? 3 : EMU_LEVELS - 1;
}

#define EMU_WALK_PWC(name, entries, ways) \
	{ .key = name, .type = EMU_GEOMETRY, .initial = entries, .initial_ways = ways }
#define EMU_WALK_NUMBER(name, value, most) { .key = name, .initial = value, .min = 1, .max = most }
#define EMU_WALK_RATE(name, tenths) \
	{ .key = name, .type = EMU_DECIMAL, .initial = (tenths) * EMU_DECIMAL_ONE / 10, .max = EMU_MAX_FILLS }

/* The default fills are median rates under cachegrind, from `make models PARTS=fills`. */
#define EMU_WALK_PARAMS									\
	[EMU_WALK_PWCS] = EMU_WALK_PWC("pwc_pl2", 32, 4),				\
	EMU_WALK_PWC("pwc_pl3", 4, 0),							\
	EMU_WALK_PWC("pwc_pl4", 2, 0),							\
	[EMU_WALK_KIB] = EMU_WALK_NUMBER("l1_kib", 32, EMU_MAX_CACHE_KIB),		\
	EMU_WALK_NUMBER("l2_kib", 256, EMU_MAX_CACHE_KIB),				\
	EMU_WALK_NUMBER("l3_kib", 20480, EMU_MAX_CACHE_KIB),				\
	[EMU_WALK_WAYS] = EMU_WALK_NUMBER("l1_ways", 8, 64),				\
	EMU_WALK_NUMBER("l2_ways", 8, 64),						\
	EMU_WALK_NUMBER("l3_ways", 20, 64),						\
	[EMU_WALK_CYCLES] = EMU_WALK_NUMBER("pwc_cycles", 2, 100000),			\
	EMU_WALK_NUMBER("l1_cycles", 4, 100000),					\
	EMU_WALK_NUMBER("l2_cycles", 12, 100000),					\
	EMU_WALK_NUMBER("l3_cycles", 40, 100000),					\
	EMU_WALK_NUMBER("memory_cycles", 191, 100000),					\
	[EMU_WALK_FILLS] = EMU_WALK_RATE("l1_fills", 117),				\
	EMU_WALK_RATE("l2_fills", 64),							\
	EMU_WALK_RATE("l3_fills", 19),							\
	[EMU_WALK_CORUNNER] = EMU_WALK_RATE("corunner", 0),				\
	[EMU_WALK_LEVELS] = EMU_WALK_LEVELS_PARAM,					\
	[EMU_WALK_SCALE] = { .key = "scale", .type = EMU_DECIMAL, .initial = EMU_DECIMAL_ONE,	\
			     .min = 1, .max = EMU_DECIMAL_ONE },			\
	[EMU_WALK_SEED] = { .key = "seed", .initial = 1, .max = ~0ULL },		\
	[EMU_WALK_NTLB] = EMU_WALK_PWC("ntlb", 16, 0)

/* The counters of where each level was served from: the guest's, then the host's. */
#define EMU_SERVED_NAMES \
	"pl1_pwc", "pl1_l1", "pl1_l2", "pl1_l3", "pl1_memory", \
	"pl2_pwc", "pl2_l1", "pl2_l2", "pl2_l3", "pl2_memory", \
	"pl3_pwc", "pl3_l1", "pl3_l2", "pl3_l3", "pl3_memory", \
	"pl4_pwc", "pl4_l1", "pl4_l2", "pl4_l3", "pl4_memory", \
	"pl5_pwc", "pl5_l1", "pl5_l2", "pl5_l3", "pl5_memory", \
	"host_pl1_pwc", "host_pl1_l1", "host_pl1_l2", "host_pl1_l3", "host_pl1_memory", \
	"host_pl2_pwc", "host_pl2_l1", "host_pl2_l2", "host_pl2_l3", "host_pl2_memory", \
	"host_pl3_pwc", "host_pl3_l1", "host_pl3_l2", "host_pl3_l3", "host_pl3_memory", \
	"host_pl4_pwc", "host_pl4_l1", "host_pl4_l2", "host_pl4_l3", "host_pl4_memory", \
	"host_pl5_pwc", "host_pl5_l1", "host_pl5_l2", "host_pl5_l3", "host_pl5_memory", \
	"ntlb_hits", "accesses"

enum {
	EMU_SERVED_HOST = EMU_LEVELS * EMU_NR_SOURCES,
	EMU_SERVED_NTLB = 2 * EMU_SERVED_HOST,
	EMU_SERVED_ACCESSES,
	EMU_NR_SERVED
};

struct emu_walker {
	struct emu_walk_side {
		struct emu_assoc pwcs[EMU_LEVELS];	/* PL1 has none */
		/* Prefetches for this side's next walk, by level. @pa is 0 if there is none. */
		struct emu_prefetch {
			u64 pa;
			u32 done;	/* in cycles from the start of the miss */
			u8 source;
		} prefetches[EMU_ORDERED_LEVELS];
	} sides[EMU_DIMENSIONS];
	struct emu_assoc ntlb;
	struct emu_cache caches[EMU_NR_CACHES];
	u32 cycles[EMU_NR_SOURCES];
	u32 top_level;
	u32 elapsed;	/* cycles so far in this miss */
	u64 now;
	/* Optional. Called as each walk of the host's table starts. */
	void (*on_host_walk)(void *context, u64 gpa, const struct emu_host_page *page);
	void *context;
};

/* @values are those of EMU_WALK_PARAMS. Returns 0, -ENOMEM or emu_refuse(). */
int emu_walker_init(struct emu_walker *walker, const struct emu_value *values,
		    struct emu_pool *pool, struct emu_text *error);

/* Returns how many walks it takes for data and unseen lines to refill the slowest cache to fill. */
u64 emu_walker_warm_up(const struct emu_value *values);

/* Brings a line into every cache that lacks it, and returns where it was. */
enum emu_source emu_walker_load(struct emu_walker *walker, u64 pa);

/* Starts the load of an entry at the same time as the coming walk in that dimension. */
void emu_walker_prefetch(struct emu_walker *walker, u32 dimension, u32 level, u64 pa);

/* Returns the walk's cycles. Adds to the EMU_NR_SERVED counters at @served. */
u32 emu_walker_walk(struct emu_walker *walker, const struct emu_miss *miss, u64 *served);

/* Ends a miss, walked or not: its data is loaded, and unseen lines follow. */
void emu_walker_finish(struct emu_walker *walker, const struct emu_miss *miss);

/*
 * Any INVLPG empties the guest's page-walk caches. A host flush also empties the host's and
 * the nested TLB.
 */
void emu_walker_invalidate(struct emu_walker *walker, const struct emu_invalidation *inval);

#endif /* TLBTRAP_PAGE_WALK_H */
