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

enum emu_access {
	EMU_READ,
	EMU_WRITE,
	EMU_FETCH,
	EMU_KERNEL,	/* the kernel read or wrote user memory */
};

/* The bits above these hold the protection key. */
#define EMU_PERM_WRITE		0x1
#define EMU_PERM_EXEC		0x2
#define EMU_PERM_KEY_SHIFT	2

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

/* The longest name of a region, with its NUL. */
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

#endif /* TLBTRAP_RECORD_H */
