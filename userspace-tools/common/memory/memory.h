/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What tlbtrap-contiguity, tlbtrap-fragment and tlbtrap-unmovable share. A
 * failure ends the tool, through die().
 */
#ifndef TLBTRAP_MEMORY_H
#define TLBTRAP_MEMORY_H

#include <signal.h>
#include <stdio.h>

#include "../arguments.h"
#include "../clock.h"
#include "../pages.h"
#include "../random.h"
#include "internal.h"
#include "launch.h"

#define HUGE_ORDER	9
#define HUGE_PAGES	(1UL << HUGE_ORDER)
#define HUGE_BYTES	(HUGE_PAGES * PAGE_BYTES)

static inline uint64_t smaller(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

/* output.c: the "key value" lines. */

extern FILE *output;

/*
 * The lines go to @path, or to @stream if @path is NULL. If @supervised, an error message
 * goes there too, and not to stderr.
 */
void output_open(const char *path, FILE *stream, bool supervised);
void output_count(const char *key, uint64_t count);
void output_flush(void);
__attribute__((__format__(__printf__, 2, 3), __noreturn__))
void die_with(int status, const char *format, ...);
#define die(...)	die_with(EXIT_FAILURE, __VA_ARGS__)
#define misused(...)	die_with(STATUS_USAGE, __VA_ARGS__)
/* Like reallocarray(), but dies if memory is short. */
void *resize(void *array, size_t count, size_t size);
FILE *open_text(const char *path);

/* frames.c: pagemap and kpageflags, which both have a word for each page. */

#define PAGEMAP_PRESENT		(1ULL << 63)
#define PAGEMAP_FILE		(1ULL << 61)
#define PAGEMAP_EXCLUSIVE	(1ULL << 56)
#define PAGEMAP_FRAME		((1ULL << 55) - 1)

/* Returns how many words were read. */
size_t read_words(int fd, uint64_t first, uint64_t *words, size_t count);
/* The frame behind an address of this process, or 0. */
uint64_t own_frame(const void *address);
void require_frames(void);
int open_kpageflags(void);

/* zones.c: the page allocator's state, in pages. */

struct zones {
	uint64_t free;		/* on the free lists */
	uint64_t per_cpu;	/* free too, but on per-CPU lists */
	uint64_t reserved;	/* the part of @free that a program cannot take without reclaim */
	uint64_t end_frame;
	uint64_t present;
	uint64_t on_lru;	/* programs' pages and the page cache */
};

struct zones read_zones(void);
/* The free pages that are in blocks too small for a huge page. */
uint64_t free_in_small_blocks(void);
/* Returns false on a stock kernel, which has no way to drain the lists. */
bool drain_per_cpu_lists(void);
/* The fallback for a stock kernel: shrinks the lists to their lowest limit. */
void trim_per_cpu_lists(void);

/* command.c: a command that is forked early, and waits for tlbtrap_launch_go(). */

/* Blocks, and returns, SIGCHLD and the signals that ask a tool to stop. */
sigset_t block_signals(void);
/* For a tool with no command. The result leaves out SIGCHLD, which an inherited child may send. */
sigset_t block_ending_signals(void);
/*
 * @paging may be NULL. Call block_signals() afterwards, so that the command keeps the
 * original mask.
 */
struct tlbtrap_launch command_prepare(char **argv, const char *paging);
/* Call this once the command has ended. Dies if it never started, or returns the shell's status. */
int command_status(const struct tlbtrap_launch *command, int wait_status);

#endif /* TLBTRAP_MEMORY_H */
