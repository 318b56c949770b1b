/* SPDX-License-Identifier: GPL-2.0 */
/* The machine's state, and what its parts ask of each other. A line is a physical line's number. */
#ifndef TLBTRAP_MIGRATION_MACHINE_H
#define TLBTRAP_MIGRATION_MACHINE_H

#include "lru.h"
#include "migration.h"

#define EMU_MIG_NO_FRAME	(~0U)

struct emu_mig_data {
	u64 words[EMU_MIG_LINE_WORDS];
};

struct emu_mig_cached {
	struct emu_mig_data data;
	bool dirty;		/* in a private cache, also the right to write */
};

struct emu_mig_cache {
	struct emu_lru lru;
	struct emu_mig_cached *slots;
};

/* A core, or the device, which has only the TLB. */
struct emu_mig_agent {
	struct emu_lru tlb;
	u32 *tlb_frames;
	u64 invlpg_cycles;
	/* Tagged by the mapping that was used, wherever the data came from. */
	struct emu_mig_cache cache;
	/* The source frames that this core must not cache, by their place in the table. */
	u32 noncacheable[EMU_MIG_ENTRIES];
};

/* An entry has the same place in every slice's table. */
struct emu_mig_entry {
	bool valid;
	bool copying;		/* it is this slice's turn */
	u8 place;
	u8 ptr;			/* the next line to copy; covers only this slice's lines */
	u32 src;
	u32 dst;
};

struct emu_mig_slice {
	struct emu_mig_cache cache;
	struct emu_mig_entry table[EMU_MIG_ENTRIES];
};

enum emu_mig_phase {
	EMU_MIG_AT_REST,
	EMU_MIG_HW_COPY,
	EMU_MIG_HW_INVALIDATE,
	EMU_MIG_SW_SHOOT_DOWN,
	EMU_MIG_SW_COPY,
	EMU_MIG_SW_REMAP,
};

struct emu_mig_page {
	u32 pte;		/* a frame, or EMU_MIG_NO_FRAME while unmapped */
	enum emu_mig_phase phase;
	u32 src;
	u32 dst;
	/* Hardware migration: the agents whose TLBs may still hold @src. */
	bool stale[EMU_MIG_MAX_CORES + 1];
	bool queued_for_device;
	/* Software migration. */
	u32 next_victim;
};

struct emu_mig {
	struct emu_mig_config config;
	struct emu_mig_agent *agents;
	struct emu_mig_slice *slices;
	struct emu_mig_data *memory;
	struct emu_mig_page *pages;
	bool *frame_in_use;
	u64 counters[EMU_MIG_COUNTERS];
	struct emu_pool pool;
};

static inline u32 emu_mig_line(u32 frame, u32 index)
{
	return frame * EMU_MIG_PAGE_LINES + index;
}

/* The frame's bits take part, so that a line and its copy tend to lie in different slices. */
static inline struct emu_mig_slice *emu_mig_slice_of(const struct emu_mig *m, u32 line)
{
	return &m->slices[((line ^ line >> 6 ^ line >> 12) & 63) % m->config.slices];
}

/* An emu_lru has no key 0. */
static inline u64 emu_mig_key(u32 number)
{
	return number + 1ULL;
}

static inline u32 emu_mig_line_in(const struct emu_mig_cache *cache, u32 slot)
{
	return cache->lru.slots[slot].key - 1;
}

/* llc.c. Neither function redirects. The result of a read is valid until the next call. */
struct emu_mig_cached *emu_mig_llc_read(struct emu_mig *m, u32 line);
void emu_mig_llc_write(struct emu_mig *m, u32 line, struct emu_mig_data data);

/* table.c */
/* The entry that has @frame as its source or its destination, or NULL. */
struct emu_mig_entry *emu_mig_find(struct emu_mig_slice *slice, u32 frame);
/* The line whose place in the LLC and in memory holds the data of @line. */
u32 emu_mig_redirect(struct emu_mig *m, u32 line);

/* coherence.c */
/* Takes @line from every private cache, and returns how many had it. */
u32 emu_mig_bus_rdx(struct emu_mig *m, u32 line);
bool emu_mig_is_modified(struct emu_mig *m, u32 line);
/* Tells the cores that hold @line to cache @entry's source no more. */
void emu_mig_notify_holders(struct emu_mig *m, u32 line, const struct emu_mig_entry *entry);

/* paging.c */
int emu_mig_invlpg(struct emu_mig *m, u32 core, u32 page);
void emu_mig_drop_translation(struct emu_mig_agent *agent, u32 page);
/* Returns 0 if @page may start to move to frame @dst. */
int emu_mig_check_move(const struct emu_mig *m, u32 page, u32 dst);
void emu_mig_begin_move(struct emu_mig *m, struct emu_mig_page *page, u32 dst);
void emu_mig_end_move(struct emu_mig *m, struct emu_mig_page *page);

#endif /* TLBTRAP_MIGRATION_MACHINE_H */
