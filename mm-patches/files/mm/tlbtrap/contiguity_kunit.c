// SPDX-License-Identifier: GPL-2.0
/* Tests of the contiguity map and of alloc_pages_at(), on the live allocator. */
#include <kunit/test.h>
#include <linux/contiguity_map.h>
#include <linux/highmem.h>
#include <linux/mm.h>
#include <linux/prandom.h>

#define BLOCK		MAX_ORDER_NR_PAGES
#define RUN_BLOCKS	16

struct fixture {
	struct zone *zone;
	struct frame_run run;	/* RUN_BLOCKS free blocks */
};

static struct page *take(unsigned long pfn, unsigned int order, gfp_t extra,
			 enum frame_failure *failure)
{
	return alloc_pages_at(GFP_HIGHUSER_MOVABLE | extra, order, pfn, NULL, failure);
}

static bool map_shows_free(struct zone *zone, unsigned long pfn)
{
	unsigned long end = ALIGN(pfn + 1, BLOCK);
	struct frame_run run;

	return contiguity_map_run_below(zone, end, &run) && run.end == end;
}

static int find_free_run(struct kunit *test)
{
	struct fixture *fixture = kunit_kzalloc(test, sizeof(*fixture), GFP_KERNEL);
	struct page *page = alloc_page(GFP_HIGHUSER_MOVABLE);
	struct frame_run run = { .start = ULONG_MAX };

	KUNIT_ASSERT_NOT_NULL(test, fixture);
	KUNIT_ASSERT_NOT_NULL(test, page);
	fixture->zone = page_zone(page);
	__free_page(page);

	do {
		KUNIT_ASSERT_TRUE(test, contiguity_map_run_below(fixture->zone, run.start, &run));
	} while (run.end - run.start < RUN_BLOCKS * BLOCK);

	fixture->run.start = run.end - RUN_BLOCKS * BLOCK;
	fixture->run.end = run.end;
	test->priv = fixture;

	/* Keeps other allocations away from the run. */
	contiguity_map_get();
	return 0;
}

static void release_map(struct kunit *test)
{
	if (test->priv)
		contiguity_map_put();
}

static void map_equals_the_free_list(struct kunit *test)
{
	struct zone *zone = ((struct fixture *)test->priv)->zone;
	struct list_head *list = &zone->free_area[MAX_PAGE_ORDER].free_list[MIGRATE_MOVABLE];
	struct frame_run run = { .start = ULONG_MAX };
	unsigned long listed = 0, unmapped = 0, mapped = 0;
	struct page *block;

	scoped_guard(spinlock_irqsave, &zone->lock) {
		list_for_each_entry(block, list, buddy_list) {
			listed++;
			unmapped += !map_shows_free(zone, page_to_pfn(block));
		}
		while (contiguity_map_run_below(zone, run.start, &run))
			mapped += (run.end - run.start) / BLOCK;
	}
	KUNIT_EXPECT_GE(test, listed, RUN_BLOCKS);
	KUNIT_EXPECT_EQ(test, unmapped, 0);
	KUNIT_EXPECT_EQ(test, mapped, listed);
}

static void a_taken_block_cuts_its_run(struct kunit *test)
{
	struct fixture *fixture = test->priv;
	unsigned long pfn = fixture->run.start + 5 * BLOCK;
	enum frame_failure failure;
	struct page *page = take(pfn, MAX_PAGE_ORDER, 0, &failure);
	struct frame_run run;

	KUNIT_ASSERT_PTR_EQ(test, page, pfn_to_page(pfn));
	contiguity_map_run_below(fixture->zone, fixture->run.end, &run);
	KUNIT_EXPECT_EQ(test, run.start, pfn + BLOCK);

	__free_pages(page, MAX_PAGE_ORDER);
	contiguity_map_run_below(fixture->zone, fixture->run.end, &run);
	KUNIT_EXPECT_LE(test, run.start, fixture->run.start);
}

static void every_frame_of_a_block_is_taken_once(struct kunit *test)
{
	struct fixture *fixture = test->priv;
	unsigned long base = fixture->run.start + BLOCK;
	unsigned long *taken = kunit_kzalloc(test, bitmap_size(BLOCK), GFP_KERNEL);
	struct rnd_state random;
	unsigned long i;

	KUNIT_ASSERT_NOT_NULL(test, taken);
	prandom_seed_state(&random, 1);

	while (!bitmap_full(taken, BLOCK)) {
		unsigned int order = prandom_u32_state(&random) % 5;
		unsigned long size = 1UL << order;
		unsigned long first = ALIGN_DOWN(prandom_u32_state(&random) % BLOCK, size);
		bool free = find_next_bit(taken, first + size, first) == first + size;
		enum frame_failure failure;
		struct page *page = take(base + first, order, 0, &failure);

		if (!free) {
			KUNIT_ASSERT_NULL(test, page);
			KUNIT_ASSERT_EQ(test, failure, FRAME_BUSY);
			continue;
		}
		KUNIT_ASSERT_PTR_EQ(test, page, pfn_to_page(base + first));
		split_page(page, order);
		bitmap_set(taken, first, size);
	}
	KUNIT_EXPECT_FALSE(test, map_shows_free(fixture->zone, base));

	for_each_set_bit(i, taken, BLOCK)
		__free_page(pfn_to_page(base + i));
}

static void pages_are_zeroed_on_request(struct kunit *test)
{
	unsigned long pfn = ((struct fixture *)test->priv)->run.start;
	enum frame_failure failure;
	struct page *page = take(pfn, MAX_PAGE_ORDER, 0, &failure);

	KUNIT_ASSERT_NOT_NULL(test, page);
	memset(page_address(page), 0xa5, BLOCK * PAGE_SIZE);
	__free_pages(page, MAX_PAGE_ORDER);

	page = take(pfn, MAX_PAGE_ORDER, __GFP_ZERO, &failure);
	KUNIT_ASSERT_NOT_NULL(test, page);
	KUNIT_EXPECT_NULL(test, memchr_inv(page_address(page), 0, BLOCK * PAGE_SIZE));
	__free_pages(page, MAX_PAGE_ORDER);
}

static void bad_requests_give_their_reason(struct kunit *test)
{
	unsigned long pfn = ((struct fixture *)test->priv)->run.start;
	nodemask_t no_nodes = NODE_MASK_NONE;
	enum frame_failure failure;

	KUNIT_EXPECT_NULL(test, take(ULONG_MAX, 0, 0, &failure));
	KUNIT_EXPECT_EQ(test, failure, FRAME_INVALID);
	KUNIT_EXPECT_NULL(test, take(pfn + 1, 1, 0, &failure));
	KUNIT_EXPECT_EQ(test, failure, FRAME_INVALID);
	KUNIT_EXPECT_NULL(test, take(0, MAX_PAGE_ORDER + 1, 0, &failure));
	KUNIT_EXPECT_EQ(test, failure, FRAME_INVALID);
	KUNIT_EXPECT_NULL(test, alloc_pages_at(GFP_KERNEL, 0, pfn, NULL, &failure));
	KUNIT_EXPECT_EQ(test, failure, FRAME_FORBIDDEN);
	KUNIT_EXPECT_NULL(test, alloc_pages_at(GFP_HIGHUSER_MOVABLE, 0, pfn, &no_nodes, &failure));
	KUNIT_EXPECT_EQ(test, failure, FRAME_FORBIDDEN);
}

static void the_allocator_breaks_the_lowest_block(struct kunit *test)
{
	struct fixture *fixture = test->priv;
	enum frame_failure failure;
	struct page *page = take(fixture->run.start + BLOCK, MAX_PAGE_ORDER, 0, &failure);
	unsigned long lowest;

	/* Puts a high block at the head of the free list. */
	KUNIT_ASSERT_NOT_NULL(test, page);
	__free_pages(page, MAX_PAGE_ORDER);

	KUNIT_ASSERT_TRUE(test, contiguity_map_lowest(fixture->zone, &lowest));
	page = alloc_pages_node(zone_to_nid(fixture->zone), GFP_HIGHUSER_MOVABLE, MAX_PAGE_ORDER);
	KUNIT_ASSERT_NOT_NULL(test, page);
	KUNIT_EXPECT_EQ(test, page_to_pfn(page), lowest);
	__free_pages(page, MAX_PAGE_ORDER);
}

static struct kunit_case contiguity_cases[] = {
	KUNIT_CASE(map_equals_the_free_list),
	KUNIT_CASE(a_taken_block_cuts_its_run),
	KUNIT_CASE(every_frame_of_a_block_is_taken_once),
	KUNIT_CASE(pages_are_zeroed_on_request),
	KUNIT_CASE(bad_requests_give_their_reason),
	KUNIT_CASE(the_allocator_breaks_the_lowest_block),
	{}
};

static struct kunit_suite contiguity_suite = {
	.name = "contiguity",
	.init = find_free_run,
	.exit = release_map,
	.test_cases = contiguity_cases,
};
kunit_test_suite(contiguity_suite);

MODULE_DESCRIPTION("Tests of the contiguity map and the frame allocator");
MODULE_LICENSE("GPL");
