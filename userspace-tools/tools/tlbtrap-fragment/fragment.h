/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The parts of tlbtrap-fragment. It takes nearly all free memory into pools,
 * marks what it is to hold, and releases the rest.
 */
#ifndef TLBTRAP_FRAGMENT_H
#define TLBTRAP_FRAGMENT_H

#include "../../common/memory/memory.h"

struct settings {
	uint64_t percent;
	uint64_t piece_pages;	/* 1 for --fine */
	uint64_t seed;
	bool age;
	bool kernel;
	uint64_t spread;
	unsigned int kinds;
	char **command;		/* or NULL */
};

/* hog.c */

/* Does what @settings ask, and writes the report. */
void fragment(const struct settings *settings);
void release_held_pages(void);

/* pool.c: memory that is taken, and not cleared until it is touched. */

struct pool {
	int fd;
	char *base;
	uint64_t unit_pages;	/* 1, or HUGE_PAGES */
	uint64_t units;
	bool *kept;		/* for each unit */
};

/* Returns the root of an unmounted tmpfs, which lasts while the root or a file in it is open. */
int private_tmpfs(bool huge);
struct pool pool_take(uint64_t unit_pages, uint64_t units);
/* Frees a range, and splits a huge page that is partly in it. */
void pool_punch(const struct pool *pool, uint64_t first_page, uint64_t pages);
/*
 * Frees all that is neither kept nor pinned: in seeded random order, or last unit first if
 * @seed is NULL. Kept units stay ordinary, movable memory until pool->fd closes.
 */
void pool_release(struct pool *pool, uint64_t *seed);
/* The numbers below @count, in seeded random order. The caller frees them. */
uint32_t *shuffled(uint64_t count, uint64_t *seed);

/* budget.c */

/* The pages that can be taken with no reclaim, and so with no risk of the OOM killer. */
uint64_t pages_to_take(const struct zones *zones);

/* tunables.c */

/* If others use up the remaining memory, the kernel should kill this process and not them. */
void volunteer_for_oom_killer(void);
void stop_volunteering_in_test_vm(void);

struct pause {
	pid_t keeper;		/* or 0 */
	int link;
};

/* Stops the machine's proactive compaction until resume_compaction(), or this process's end. */
struct pause pause_compaction(void);
void resume_compaction(struct pause pause);

/* pins.c */

void raise_file_limit(void);
/* Makes room for @count pins. Call this while there is still free memory. */
void pins_prepare(uint64_t count);
/* Holds the page at @address in its frame, from the next pins_flush() at the latest. */
void pin(void *address);
void pins_flush(void);
void pins_release(void);

/* choice.c: which pages to hold. Both return how many they have kept or pinned. */

uint64_t hold_pieces(const struct pool *huge, uint64_t piece_pages, uint64_t wanted_pages,
		     uint64_t end_frame, uint64_t *seed);
uint64_t hold_scattered(const struct pool *pool, uint64_t wanted_pages, uint64_t *seed);

/* objects.c: things that make the kernel allocate, and that last until this process ends. */

/* A mask of the kinds in a list such as "pipes,pins". */
unsigned int parse_kinds(const char *list);
/* Makes about 256 KiB of objects of one of @kinds, or of any kind if @kinds is 0. */
void make_objects(unsigned int kinds, uint64_t *seed);
/* The user pages that make_objects() has pinned, which Linux still counts as LRU pages. */
uint64_t pinned_by_objects(void);
void output_objects(void);

/* scatter.c */

/* All pages that are not free, on an LRU list or in hugetlb, plus pinned_by_objects(). */
uint64_t unmovable_pages(void);
/* Raises unmovable memory to @percent of all, in holes all over @spread% of the free memory. */
void scatter_objects(uint64_t percent, uint64_t spread, unsigned int kinds, uint64_t seed);

#endif /* TLBTRAP_FRAGMENT_H */
