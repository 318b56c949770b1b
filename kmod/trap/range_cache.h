/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TLBTRAP_RANGE_CACHE_H
#define TLBTRAP_RANGE_CACHE_H

#include <linux/minmax.h>
#include <linux/rbtree.h>
#include <linux/types.h>

/* Virtual addresses [start, end) that all translate in the same way. */
struct page_range {
	unsigned long start;
	unsigned long end;
	unsigned long offset;	/* pa - va, modulo 2^64 */
	unsigned long rights;	/* the permission bits of the leaf entries */
};

static inline bool ranges_translate_alike(const struct page_range *a,
					  const struct page_range *b)
{
	return a->offset == b->offset && a->rights == b->rights;
}

/* @range may be NULL. */
static inline bool range_holds(const struct page_range *range, unsigned long addr)
{
	return range && addr >= range->start && addr < range->end;
}

static inline void range_join(struct page_range *range, const struct page_range *other)
{
	range->start = min(range->start, other->start);
	range->end = max(range->end, other->end);
}

/* Scanning fewer entries than this is as cheap as caching them. */
#define WORTH_CACHING	16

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

/* Extends @range by the cached range that holds @addr. Returns false if none translates alike. */
static inline bool range_cache_join(const struct range_cache *cache, struct page_range *range,
				    unsigned long addr)
{
	const struct page_range *cached = range_cache_from(cache, addr);

	/* The two ranges can differ for a moment, between a change and its flush. */
	if (!range_holds(cached, addr) || !ranges_translate_alike(range, cached))
		return false;
	range_join(range, cached);
	return true;
}

#endif /* TLBTRAP_RANGE_CACHE_H */
