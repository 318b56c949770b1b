/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TLBTRAP_RANGE_CACHE_H
#define TLBTRAP_RANGE_CACHE_H

#include <linux/rbtree.h>
#include <linux/types.h>

/* Virtual addresses [start, end) that all translate in the same way. */
struct page_range {
	unsigned long start;
	unsigned long end;
	unsigned long offset;	/* pa - va, modulo 2^64 */
	unsigned long rights;	/* the permission bits of the leaf entries */
};

struct cached_range;

/* Disjoint ranges, sorted. The user provides the locking. */
struct range_cache {
	struct rb_root tree;
	struct cached_range *pool;
	struct cached_range *free;
	unsigned int capacity;
	unsigned int used;	/* pool entries that have ever been handed out */
	unsigned int victim;
};

int range_cache_init(struct range_cache *cache, unsigned int capacity);
void range_cache_destroy(struct range_cache *cache);

const struct page_range *range_cache_from(const struct range_cache *cache, unsigned long addr);
const struct page_range *range_cache_upto(const struct range_cache *cache, unsigned long addr);
void range_cache_store(struct range_cache *cache, const struct page_range *range);
void range_cache_forget(struct range_cache *cache, unsigned long start, unsigned long end);

#endif /* TLBTRAP_RANGE_CACHE_H */
