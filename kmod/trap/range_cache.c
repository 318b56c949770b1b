// SPDX-License-Identifier: GPL-2.0
/*
 * A cache of contiguous ranges, which saves a trap from scanning page tables.
 *
 * A trap cannot allocate, so the nodes come from a fixed pool. When that runs out
 * some range is forgotten, which costs a scan later and never a wrong answer.
 */
#include <linux/slab.h>

#include "range_cache.h"

struct cached_range {
	union {
		struct rb_node node;
		struct cached_range *next_free;
	};
	struct page_range range;
};

#define to_cached(rb) rb_entry_safe(rb, struct cached_range, node)

int range_cache_init(struct range_cache *cache, unsigned int capacity)
{
	*cache = (struct range_cache) { .tree = RB_ROOT, .capacity = capacity };
	cache->pool = kvmalloc_array(capacity, sizeof(*cache->pool), GFP_KERNEL);
	return cache->pool ? 0 : -ENOMEM;
}

void range_cache_destroy(struct range_cache *cache)
{
	kvfree(cache->pool);
	cache->pool = NULL;
}

/* The range that holds @addr, or else the nearest one above or below it. */
static struct cached_range *nearest(const struct range_cache *cache,
				    unsigned long addr, bool above)
{
	struct cached_range *cached = to_cached(cache->tree.rb_node), *best = NULL;

	while (cached) {
		bool is_above = addr < cached->range.start;

		if (!is_above && addr < cached->range.end)
			return cached;
		if (is_above == above)
			best = cached;
		cached = to_cached(is_above ? cached->node.rb_left : cached->node.rb_right);
	}
	return best;
}

/* The range that holds @addr, or else the first one above it, or NULL. */
const struct page_range *range_cache_from(const struct range_cache *cache, unsigned long addr)
{
	struct cached_range *cached = nearest(cache, addr, true);

	return cached ? &cached->range : NULL;
}

/* The range that holds @addr, or else the last one below it, or NULL. */
const struct page_range *range_cache_upto(const struct range_cache *cache, unsigned long addr)
{
	struct cached_range *cached = nearest(cache, addr, false);

	return cached ? &cached->range : NULL;
}

static void erase(struct range_cache *cache, struct cached_range *cached)
{
	rb_erase(&cached->node, &cache->tree);
	cached->next_free = cache->free;
	cache->free = cached;
}

static bool starts_before(struct rb_node *a, const struct rb_node *b)
{
	return rb_entry(a, struct cached_range, node)->range.start <
	       rb_entry(b, struct cached_range, node)->range.start;
}

static void insert(struct range_cache *cache, struct page_range range)
{
	struct cached_range *cached;

	if (!cache->free && cache->used == cache->capacity) {
		erase(cache, &cache->pool[cache->victim]);
		cache->victim = (cache->victim + 1) % cache->capacity;
	}

	cached = cache->free;
	if (cached)
		cache->free = cached->next_free;
	else
		cached = &cache->pool[cache->used++];

	cached->range = range;
	rb_add(&cached->node, &cache->tree, starts_before);
}

void range_cache_forget(struct range_cache *cache, unsigned long start, unsigned long end)
{
	struct cached_range *cached;

	if (start >= end)
		return;

	while ((cached = nearest(cache, start, true)) && cached->range.start < end) {
		struct page_range tail = cached->range;

		if (cached->range.start < start)
			cached->range.end = start;
		else
			erase(cache, cached);

		if (tail.end > end) {
			tail.start = end;
			insert(cache, tail);
		}
	}
}

/* Replaces whatever was cached for the same addresses. */
void range_cache_store(struct range_cache *cache, const struct page_range *range)
{
	range_cache_forget(cache, range->start, range->end);
	insert(cache, *range);
}
