// SPDX-License-Identifier: GPL-2.0
/* Tests the range cache against a plain array that has one slot for each address. */
#include <kunit/test.h>
#include <linux/prandom.h>

/* Include a private copy, so that the module need not export the cache's functions. */
#include "range_cache.c"

#define SPACE	200
#define ROUNDS	2000

/* With @complete, the cache must also know of every address that is stored. */
static void check(struct kunit *test, const struct range_cache *cache,
		  const unsigned long *offsets, bool complete)
{
	const struct page_range *last = NULL;

	for (unsigned long addr = 0; addr < SPACE; addr++) {
		const struct page_range *from = range_cache_from(cache, addr);

		if (from && from->start <= addr) {
			KUNIT_ASSERT_GT(test, from->end, addr);
			KUNIT_ASSERT_EQ(test, from->offset, offsets[addr]);
			last = from;
		} else {
			KUNIT_ASSERT_PTR_EQ(test, from, range_cache_from(cache, addr + 1));
			if (complete)
				KUNIT_ASSERT_EQ(test, offsets[addr], 0);
		}
		KUNIT_ASSERT_PTR_EQ(test, range_cache_upto(cache, addr), last);
	}
}

static void run_random_changes(struct kunit *test, unsigned int capacity)
{
	unsigned long *offsets = kunit_kcalloc(test, SPACE, sizeof(*offsets), GFP_KERNEL);
	struct range_cache cache;
	struct rnd_state random;

	KUNIT_ASSERT_NOT_NULL(test, offsets);
	KUNIT_ASSERT_EQ(test, range_cache_init(&cache, capacity), 0);
	prandom_seed_state(&random, capacity);

	for (unsigned long round = 1; round <= ROUNDS; round++) {
		unsigned long length = 1 + prandom_u32_state(&random) % 30;
		struct page_range range = { .start = prandom_u32_state(&random) % SPACE };

		range.end = min(range.start + length, SPACE);
		if (prandom_u32_state(&random) % 3) {
			range.offset = round;
			range_cache_store(&cache, &range);
			KUNIT_ASSERT_MEMEQ(test, range_cache_from(&cache, range.start),
					   &range, sizeof(range));
		} else {
			range_cache_forget(&cache, range.start, range.end);
		}
		for (unsigned long addr = range.start; addr < range.end; addr++)
			offsets[addr] = range.offset;
		check(test, &cache, offsets, capacity >= SPACE);
	}
	range_cache_destroy(&cache);
}

static void a_large_cache_knows_everything(struct kunit *test)
{
	run_random_changes(test, SPACE);
}

static void a_full_cache_is_never_wrong(struct kunit *test)
{
	run_random_changes(test, 1);
	run_random_changes(test, 5);
}

static struct kunit_case range_cache_cases[] = {
	KUNIT_CASE(a_large_cache_knows_everything),
	KUNIT_CASE(a_full_cache_is_never_wrong),
	{}
};

static struct kunit_suite range_cache_suite = {
	.name = "range_cache",
	.test_cases = range_cache_cases,
};
kunit_test_suite(range_cache_suite);

MODULE_DESCRIPTION("Tests of tlbtrap's data structures");
MODULE_LICENSE("GPL");
