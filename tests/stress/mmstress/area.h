/* SPDX-License-Identifier: GPL-2.0 */
/* Memory in which every word has a known value, and what pagemap says about it. */
#ifndef MMSTRESS_AREA_H
#define MMSTRESS_AREA_H

#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "support.h"

#define PAGE		(1UL << 12)
#define HUGE_PAGE	(1UL << 21)
#define GIANT_PAGE	(1UL << 30)

/* The usual sizes of an area of small pages, and of one of huge pages. */
#define SMALL_AREA	(128 * PAGE)
#define HUGE_AREA	(2 * HUGE_PAGE)

#define READ_WRITE	(PROT_READ | PROT_WRITE)

#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE	25
#endif

#define PM_PRESENT	(1UL << 63)
#define PM_SWAPPED	(1UL << 62)
#define PM_FILE		(1UL << 61)
#define PM_UFFD_WP	(1UL << 57)
#define PM_EXCLUSIVE	(1UL << 56)
#define PM_SOFT_DIRTY	(1UL << 55)
#define PM_FRAME	(PM_SOFT_DIRTY - 1)

/* The word at offset N holds tag + N; with a tag of 0, every word is 0. */
struct area {
	char *start;
	size_t size;
	uint64_t tag;
};

#define for_each_page(page, area) \
	for (char *page = (area).start; page < (area).start + (area).size; page += PAGE)

/* Addresses that are aligned to the largest page that fits, with unused ones around them. */
char *reserve(size_t size);
/* Readable and writable, and not yet touched. */
struct area map(size_t size, int flags, int fd);
/* Private and filled, in pages of @page_size. */
struct area anonymous(size_t size, size_t page_size);
int memory_file(size_t size, unsigned int flags);

struct area part(struct area whole, size_t offset, size_t size);
void advise(struct area area, int advice);
void protect(struct area area, int protection);
void move_to(struct area *area, char *start);
void unmap(struct area area);

/* Gives the area a tag that no other has had. */
void fill(struct area *area);
void write_pattern(struct area area);

#define check(area)	check_at(__FILE_NAME__, __LINE__, area)
void check_at(const char *file, int line, struct area area);

uint64_t pagemap(const char *page);
/* The size of the pages whose pagemap entry has @flag. */
size_t bytes_with(struct area area, uint64_t flag);
uint64_t *frames_of(struct area area);
/* The size of the pages that are present, but not where frames_of() found them. */
size_t bytes_moved(struct area area, const uint64_t *frames);

/*
 * A thread that keeps adding to the first word of each page, and fails if a sum is ever
 * lost. The area is as it was once the thread has been stopped.
 */
struct racer {
	struct area area;
	pthread_t thread;
	atomic_ulong laps;
	atomic_bool stop;
};

struct racer *start_racer(struct area area);
/* Returns once it has been over every page again. */
void await_lap(struct racer *racer);
void stop_racer(struct racer *racer);

#endif /* MMSTRESS_AREA_H */
