/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A trace: every call that a live run made to its emulators, in order, as a
 * compact stream of bytes. docs/formats.md has the format.
 */
#ifndef TLBTRAP_TRACE_H
#define TLBTRAP_TRACE_H

#include "record.h"

enum emu_event_type {
	EMU_EVENT_MISS,		/* emu_access() found it not resident; every field is filled */
	EMU_EVENT_INVALIDATION,
	EMU_EVENT_REGION,
	EMU_EVENT_CONTROL,	/* for process 0: a reset of the processes that have ended */
	EMU_EVENT_PROCESS_START, /* emu_create(); the ID of an ended process may be reused */
	EMU_EVENT_PROCESS_END,	/* the last emu_read(), at exactly this time */
	EMU_EVENT_THREAD_START,	/* this thread's misses go to an emu_thread of its own */
	EMU_EVENT_THREAD_END,	/* this thread's emu_thread is destroyed */
	EMU_EVENT_WINDOW,	/* emu_set_window() */
	EMU_EVENT_MARK,		/* emu_mark(); in a gap, a miss is one for emu_warm() */
};

struct emu_event {
	enum emu_event_type type;
	u32 process;
	/*
	 * Since the attachment began. Misses and invalidations have the time of the
	 * last timer tick, which may lie before that of the event before them.
	 */
	u64 time_ns;
	union {
		const struct emu_miss *miss;
		const struct emu_invalidation *invalidation;
		const struct emu_region *region;	/* whose time is the event's */
		const struct emu_window *window;
		const struct emu_mark *mark;
		enum emu_control control;
		u32 parent;				/* 0 for the first process */
		u32 thread;
	};
};

/* The most bytes that one event takes. */
#define EMU_EVENT_MAX	(EMU_NAME_MAX + 128)

/* The fields of a miss that its neighbours in memory share. */
struct emu_translation {
	u64 offset;	/* pa - va */
	u64 range_start;
	u64 range_end;
	u8 page_shift;
	u8 perms;
};

/* The last miss of one instruction, from which its next is predicted. */
struct emu_site {
	u64 pc;
	u64 va;
	u64 stride;
	struct emu_translation translation;
	u8 access;
	u8 next;	/* the site of the miss that last followed this site's */
};

/* How the host maps a guest page: a struct emu_host_page, less the place in the page. */
struct emu_host_path {
	u64 offset;
	u64 tables[EMU_LEVELS];
	u8 shift;
};

/* The host's range and path that the trace last gave for a 2 MiB block of guest-physical data. */
struct emu_host_block {
	u64 range_start;
	u64 range_end;
	struct emu_host_path path;
};

/* These sizes are part of the format. */
#define EMU_CODEC_SITES		256
#define EMU_CODEC_SMALL		2048
#define EMU_CODEC_LARGE		1024
#define EMU_CODEC_PL1_TABLES	4096
#define EMU_CODEC_UPPER_TABLES	16

/*
 * What the two ends remember of the events so far. All zeros at the start.
 * It takes 369 KiB, so keep it off the stack.
 */
struct emu_codec {
	u64 time_ns;
	u64 address;	/* the start of the last invalidation or region */
	u32 process;
	u32 thread;
	u8 site;
	struct emu_site sites[EMU_CODEC_SITES];
	/* The translations that were last spelt out, by 4 KiB and by 2 MiB of address. */
	struct emu_translation small[EMU_CODEC_SMALL];
	struct emu_translation large[EMU_CODEC_LARGE];
	/* The last table of each level, by the addresses that it maps; and the last mark there. */
	u64 upper_tables[EMU_LEVELS - 1][EMU_CODEC_UPPER_TABLES];
	u64 pl1_tables[EMU_CODEC_PL1_TABLES];
	bool marks[EMU_CODEC_PL1_TABLES];
	/* For a guest. */
	struct emu_translation guest[EMU_CODEC_LARGE];
	struct emu_host_block host_blocks[EMU_CODEC_LARGE];
	struct emu_host_path upper_paths[EMU_LEVELS - 1][EMU_CODEC_UPPER_TABLES];
	struct emu_host_path pl1_paths[EMU_CODEC_SMALL];
};

/*
 * Writes @event to @bytes, and returns how many bytes it took; the rest of @bytes may be
 * overwritten. Later events build on this one, so no event may be dropped once it is
 * encoded. Bounded time; no allocation.
 */
size_t emu_encode(struct emu_codec *codec, const struct emu_event *event,
		  u8 bytes[EMU_EVENT_MAX]);

#endif /* TLBTRAP_TRACE_H */
