/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Contiguitas-HW: a machine whose last-level cache (LLC) moves a page that is in use.
 * See docs/models/migration.md. Each call is one atomic step, and the caller chooses
 * how steps interleave, so there are no locks. It is no part of the module.
 */
#ifndef TLBTRAP_MIGRATION_H
#define TLBTRAP_MIGRATION_H

#include "../platform.h"

#define EMU_MIG_ENTRIES		16
#define EMU_MIG_PAGE_LINES	64
#define EMU_MIG_LINE_WORDS	8
#define EMU_MIG_PAGE_WORDS	(EMU_MIG_PAGE_LINES * EMU_MIG_LINE_WORDS)
/* Core 0 starts each migration, and the others are its victims. */
#define EMU_MIG_MAX_CORES	65
#define EMU_MIG_MAX_SLICES	64
#define EMU_MIG_MAX_FRAMES	4096
/* The limit on each cost, so that a step's cycles fit in an int. */
#define EMU_MIG_MAX_COST	1000000

/* In cycles. */
struct emu_mig_costs {
	u32 invlpg;
	u32 copy;		/* of a page, by software */
	u32 table;
	u32 snoop;		/* a round trip to the private caches */
	u32 llc;		/* a round trip to the LLC; also a PTE write, command or IPI ack */
	u32 kernel_period;	/* between one core's entries to the kernel; not 0 */
	u32 hop;		/* a message from one slice to another */
	u32 ipi;		/* sending one IPI */
	u32 interrupt;		/* from the IPI's sending to its handler */
};

extern const struct emu_mig_costs emu_mig_default_costs;

/* Page N starts in frame N, and the other frames start free. Memory starts as zeros. */
struct emu_mig_config {
	bool cacheable;
	u32 cores;
	u32 slices;
	u32 pages;
	u32 pinned;		/* how many pages, from page 0, the device may use */
	u32 frames;
	u32 tlb_entries;
	u32 private_lines;
	u32 slice_lines;
	struct emu_mig_costs costs;
};

struct emu_mig_access {
	u32 agent;		/* a core, or the number of cores for the device */
	u32 word;		/* in the page */
	bool store;
	u64 value;		/* to store, or as loaded */
};

enum emu_mig_counter {
	EMU_MIG_PRIVATE_HITS,
	EMU_MIG_PRIVATE_WRITE_BACKS,
	EMU_MIG_LLC_WRITE_BACKS,
	EMU_MIG_REDIRECTED,	/* served from the other frame than the one asked for */
	EMU_MIG_FORWARDED,	/* passed from slice to slice */
	EMU_MIG_NACKS,
	EMU_MIG_ALIASES_DROPPED,
	EMU_MIG_LINES_COPIED,
	EMU_MIG_LINES_SKIPPED,
	EMU_MIG_TABLE_FULL,
	EMU_MIG_CLEARS,
	EMU_MIG_COUNTERS
};

struct emu_mig;

/* Returns 0, -EINVAL or -ENOMEM. */
int emu_mig_create(struct emu_mig **machine, const struct emu_mig_config *config);
void emu_mig_destroy(struct emu_mig *m);
u64 emu_mig_count(const struct emu_mig *m, enum emu_mig_counter counter);

/*
 * The hardware. Unless said otherwise, an int is the step's cycles or a negative errno.
 * Agents, pages, words and the frame of an access must exist.
 */

void emu_mig_access_frame(struct emu_mig *m, u32 frame, struct emu_mig_access *access);
/*
 * The Migrate command. Without @copy it only redirects, until it is given again with @copy. Fails
 * with -ENOSPC if the table is full, -EBUSY if a frame is in another entry, or -EINVAL.
 */
int emu_mig_migrate(struct emu_mig *m, u32 src, u32 dst, bool copy);
/*
 * The Clear command. The hardware cannot know whether a TLB still holds @src. Fails with
 * -ENOENT, or with -EBUSY until every line is copied.
 */
int emu_mig_clear(struct emu_mig *m, u32 src);
/* Copies the next line. -ENOENT if no copy of @src is under way. */
int emu_mig_copy_line(struct emu_mig *m, u32 src);
/* The flag that the kernel polls. */
bool emu_mig_copied(struct emu_mig *m, u32 src);

/* The kernel. */

/*
 * Returns 0, -EAGAIN while software has the page unmapped, or -EFAULT for DMA to an
 * unpinned page.
 */
int emu_mig_access_page(struct emu_mig *m, u32 page, struct emu_mig_access *access);
/* The frame that the page's PTE names. */
u32 emu_mig_frame_of(const struct emu_mig *m, u32 page);
bool emu_mig_frame_is_free(const struct emu_mig *m, u32 frame);
bool emu_mig_is_moving(const struct emu_mig *m, u32 page);

/* Fails as Migrate does, or with -EBUSY if @page is moving or @dst is not free. */
int emu_mig_start_hardware(struct emu_mig *m, u32 page, u32 dst);
/* A system call or context switch, in which @core does its part of every hardware migration. */
int emu_mig_enter_kernel(struct emu_mig *m, u32 core);
/* The device carries out the invalidations that cores have queued for it. */
void emu_mig_drain_device_queue(struct emu_mig *m);

/*
 * Unmaps @page. Fails with -EBUSY if @page is moving or @dst is not free, -EPERM if @page
 * is pinned, or -EINVAL.
 */
int emu_mig_start_software(struct emu_mig *m, u32 page, u32 dst);
/*
 * Takes one step: a core's invalidation, the copy or the new PTE. Fails with -ENOENT if
 * software is not moving @page.
 */
int emu_mig_step_software(struct emu_mig *m, u32 page);

/* One migration, timed. */

enum emu_mig_method {
	EMU_MIG_SOFTWARE,
	EMU_MIG_NONCACHEABLE,
	EMU_MIG_CACHEABLE,
	EMU_MIG_METHODS
};

struct emu_mig_cycles {
	u64 unavailable;	/* the longest that a core could not use the page */
	u64 line_held;		/* the longest that a slice held one line to copy it */
	u64 copy;
	u64 total;		/* until the source frame is free */
};

/* Moves a page that every core has read. Returns 0, -EINVAL or -ENOMEM. */
int emu_mig_measure(enum emu_mig_method method, u32 victims, u32 slices,
		    const struct emu_mig_costs *costs, struct emu_mig_cycles *cycles);

#endif /* TLBTRAP_MIGRATION_H */
