/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The records that feed the emulator. Each is self-contained: a model never
 * looks at a page table, so it runs the same in the kernel and on a host.
 */
#ifndef TLBTRAP_RECORD_H
#define TLBTRAP_RECORD_H

#include "platform.h"

#define EMU_SHIFT_4K	12
#define EMU_SHIFT_2M	21
#define EMU_SHIFT_1G	30

struct emu_page {
	u64 va;		/* aligned to the page's size */
	u8 shift;
};

struct emu_thread;

/* Receives resident pages of @thread. */
struct emu_page_visitor {
	struct emu_thread *thread;
	void (*visit)(void *context, struct emu_page page);
	void *context;
};

enum emu_access {
	EMU_READ,
	EMU_WRITE,
	EMU_FETCH,
	EMU_KERNEL,	/* the kernel read or wrote user memory */
};

/* Permission bits. The bits from EMU_PERM_KEY_SHIFT up hold the protection key. */
#define EMU_PERM_WRITE		0x1
#define EMU_PERM_EXEC		0x2
#define EMU_PERM_KEY_SHIFT	2

/* The levels of the page table. PL1, at index 0, has the PTEs. */
#define EMU_LEVELS		5
#define EMU_LEVEL_BITS		9
#define EMU_ENTRY_BYTES		8

#define EMU_LINE_ENTRIES	8
#define EMU_LINE_ABSENT		(-128)	/* maps no page of this size */
#define EMU_LINE_FAR		(-127)	/* has other permissions, or a frame too far away */

/* The fields of a miss that cost something to gather, and that some traces lack. */
#define EMU_NEEDS_PHYSICAL	0x01	/* pa, the range and perms */
#define EMU_NEEDS_TABLES	0x02	/* entries, and the windows */
#define EMU_NEEDS_LINE		0x04
#define EMU_NEEDS_MARK		0x08	/* miss->reserved */
#define EMU_NEEDS_DETAIL	(EMU_NEEDS_TABLES | EMU_NEEDS_LINE | EMU_NEEDS_MARK)
/* The model needs every L1 miss filled in, and not only the walks. */
#define EMU_NEEDS_L1_MISSES	0x10
/* The model makes sense only in a guest, and so may rely on miss->nested. */
#define EMU_NEEDS_HOST		0x20

/* Where a guest-physical address is in the host. All zeros if the host did not say. */
struct emu_host_page {
	u64 pa;
	u64 entries[EMU_LEVELS];	/* of the nested table, with EMU_NEEDS_TABLES */
	u8 shift;
};

/* The two halves of a guest's translation. */
struct emu_nested {
	u64 guest_pa;
	u64 guest_range_start;		/* virtual addresses that share guest_pa - va */
	u64 guest_range_end;
	u64 host_range_start;		/* guest-physical addresses that share pa - guest_pa */
	u64 host_range_end;
	u8 guest_shift;
	struct emu_host_page data;
	struct emu_host_page tables[EMU_LEVELS];	/* for each of the miss's entries */
};

/*
 * In a guest, this is the translation that the TLB gets: pa is the host's, the range is the
 * intersection of the two ranges, and the page is the smaller of the guest's and the
 * host's. Only @entries are guest-physical.
 */
struct emu_miss {
	u64 pc;
	u64 va;
	u64 pa;
	/*
	 * The longest [start, end) of virtual addresses around the page that
	 * shares its pa - va and its permissions.
	 */
	u64 range_start;
	u64 range_end;
	u32 thread;
	u8 page_shift;
	u8 access;	/* enum emu_access */
	u8 perms;	/* EMU_PERM_* */
	bool reserved;	/* the OS handed the page out of a reservation */
	/*
	 * For each leaf entry in the same cache line as this page's entry: how many pages
	 * its frame lies above this page's frame, or EMU_LINE_*.
	 */
	s8 line[EMU_LINE_ENTRIES];
	/* The physical address of the entry at each level; 0 where the walk has none. */
	u64 entries[EMU_LEVELS];
	const struct emu_nested *nested;	/* NULL unless the miss is a guest's */
};

static inline u32 emu_level_shift(u32 level)
{
	return EMU_SHIFT_4K + level * EMU_LEVEL_BITS;
}

/* A table at 0 stands for a level that the page table does not have. */
static inline u64 emu_entry_in(u64 table, u64 address, u32 level)
{
	u64 index = address >> emu_level_shift(level) & ((1U << EMU_LEVEL_BITS) - 1);

	return table ? table + index * EMU_ENTRY_BYTES : 0;
}

static inline u32 emu_level_of(u8 page_shift)
{
	return (page_shift >= EMU_SHIFT_2M) + (page_shift >= EMU_SHIFT_1G);
}

/* The page-table level that matches the size of the page in the TLB. */
static inline u32 emu_leaf_level(const struct emu_miss *miss)
{
	return emu_level_of(miss->page_shift);
}

/* The level of the leaf in miss->entries. In a guest it may be above emu_leaf_level(). */
static inline u32 emu_last_level(const struct emu_miss *miss)
{
	return emu_level_of(miss->nested ? miss->nested->guest_shift : miss->page_shift);
}

/* Whether @miss is a user-mode read or write, which is what tlb.l1_misses counts. */
static inline bool emu_miss_is_data(const struct emu_miss *miss)
{
	return miss->access <= EMU_WRITE;
}

#define EMU_MAX_WINDOWS		32
#define EMU_ORDERED_LEVELS	2

enum { EMU_GUEST, EMU_HOST, EMU_DIMENSIONS };

/*
 * Addresses whose PL1 and PL2 tables the OS tries to keep in order. Empty if start is end.
 * In a guest the bases are the host's, and indexes from EMU_MAX_WINDOWS up are for windows
 * of guest-physical addresses, in the nested table.
 */
struct emu_window {
	u64 start;
	u64 end;
	u64 bases[EMU_ORDERED_LEVELS];	/* where the entries for @start belong */
	u32 index;			/* replaces any earlier window with this index */
};

/*
 * Translations in [start, end) may have changed. The hardware is told so by an
 * INVLPG at start and at each stride after it or, if @everything, by a flush
 * of all its TLB entries.
 */
struct emu_invalidation {
	u64 start;
	u64 end;
	u8 stride_shift;
	bool everything;
};

/* The host has taken a translation away, and so emptied the TLB. No guest address changed. */
static inline bool emu_is_host_flush(const struct emu_invalidation *inval)
{
	return inval->everything && !inval->start && !inval->end;
}

enum emu_region_change {
	EMU_REGION_NEW,		/* memory was mapped, over whatever was there */
	EMU_REGION_GROWN,	/* likewise, extending a region that ends at start */
	EMU_REGION_GONE,	/* whatever was there was unmapped */
};

enum emu_region_kind {
	EMU_REGION_ANONYMOUS,	/* private, including hugetlb */
	EMU_REGION_HEAP,
	EMU_REGION_STACK,	/* with the room into which it may grow */
	EMU_REGION_NAMED,	/* a file, shared memory, or the likes of [vdso] */
};

/* The maximum size of a region's name, including the NUL. */
#define EMU_NAME_MAX	1024

struct emu_region {
	u64 start;
	u64 end;
	u64 time_ns;
	/* For EMU_REGION_NAMED only. The name lasts no longer than the call. */
	u64 file_offset;
	const char *name;
	u8 change;	/* enum emu_region_change */
	u8 kind;	/* enum emu_region_kind; unused once gone */
};

enum emu_control {
	EMU_START,
	EMU_STOP,
	EMU_RESET,
};

/* Events in a sampled run's schedule. Traces store these numbers, so they must not change. */
enum emu_mark_kind {
	EMU_MARK_TICK,		/* a ticking set missed, which stands for about @value misses */
	/* The phases. A new emulator is counting, with a weight of 1. */
	EMU_MARK_GAP,		/* the L1s are emptied, and misses go to emu_warm() */
	EMU_MARK_WARMING,	/* misses go to emu_access(), and are not counted */
	EMU_MARK_COUNTING,	/* misses count, and a walk stands for about @value walks */
	/* Closes a sampling unit: the counts since the last such mark, worth @value ticks. */
	EMU_MARK_CLOSE,
	EMU_MARK_START,		/* @value seeds the deviations' signs */
	/* The ticks have all but stopped. If @value is 1, the last unit is now provisional. */
	EMU_MARK_QUIET,
	EMU_MARK_BLIND,		/* up to @value walks fell outside the ticking sets meanwhile */
	EMU_NR_MARKS
};

#define EMU_MARK_LIMIT	(1ULL << 48)

struct emu_mark {
	u8 kind;	/* enum emu_mark_kind */
	u64 value;	/* below EMU_MARK_LIMIT; 0 if the kind takes no value */
};

#endif /* TLBTRAP_RECORD_H */
