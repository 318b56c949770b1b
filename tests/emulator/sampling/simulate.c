// SPDX-License-Identifier: GPL-2.0
/*
 * simulate PATTERN STEPS SEEDS THREADS REMAP_EVERY TLB MODELS SAMPLE
 *
 * Gives one stream of accesses to an exact emulator, and its L1 misses to a sampled one for each
 * seed. Prints the counters of each under a heading. Only the lower half of the small pages is
 * contiguous.
 */
#include "bursts.h"
#include "reading.h"
#include "patterns.h"

#define BASE		(1ULL << 32)
#define MOST_SEEDS	64
#define MOST_THREADS	4
#define TIME_SLICE	5000
#define REMAPPED_PAGES	1024

static struct run {
	struct emu *emu;
	struct emu_thread *threads[MOST_THREADS];
	struct bursts bursts;
} runs[1 + MOST_SEEDS];

void note(const char *format, ...)
{
	fputs(format, stderr);
}

static struct emu_miss miss_at(u64 page)
{
	struct emu_miss miss = { .va = BASE + (page << EMU_SHIFT_4K), .pc = 0x1000 + page / 4096 };
	bool is_contiguous = page < SMALL_PAGES / 2;

	miss.page_shift = page < SMALL_PAGES ? EMU_SHIFT_4K : EMU_SHIFT_2M;
	miss.range_start = is_contiguous ? BASE : miss.va >> miss.page_shift << miss.page_shift;
	miss.range_end = miss.range_start + ((is_contiguous ? SMALL_PAGES / 2ULL : 1) << miss.page_shift);
	miss.pa = miss.va + (is_contiguous ? 0 : miss.range_start);
	miss.entries[0] = page < SMALL_PAGES ? 4096 + page * EMU_ENTRY_BYTES : 0;
	for (u32 level = 1; level < 4; level++)
		miss.entries[level] = emu_entry_in(level << 30, miss.va, level);
	return miss;
}

static void map(struct emu *emu, u64 first, u64 pages)
{
	struct emu_region region = { BASE + (first << EMU_SHIFT_4K), .change = EMU_REGION_NEW };
	struct emu_invalidation flush = { region.start, .stride_shift = EMU_SHIFT_4K, true };

	region.end = flush.end = region.start + (pages << EMU_SHIFT_4K);
	emu_invalidate(emu, &flush, NULL);
	emu_region(emu, &region);
}

static void start(struct run *run, struct emu_config config, u32 threads)
{
	char error[256];

	if (emu_create(&run->emu, &config, error, sizeof(error))) {
		fprintf(stderr, "%s\n", error);
		exit(2);
	}
	if (config.sample)
		bursts_start(&run->bursts, run->emu, run - runs);
	map(run->emu, 0, ALL_PAGES);
	run->threads[0] = emu_shared_thread(run->emu);
	for (u32 i = 1; i < threads; i++) {
		run->threads[i] = emu_thread_create(run->emu);
		emu_thread_join(run->threads[i]);
	}
}

static void finish(struct run *run, u32 threads)
{
	struct emu_keys keys;
	u64 *values;

	emu_keys_init(&keys, run->emu, run != runs);
	values = counters_alloc(&keys);
	counters_add_all(&keys, values, run->emu, 0);
	printf("[run]\ntraps %llu\n", run->bursts.traps);
	counters_print_with_facts(&keys, values, "", stdout);
	counters_print_deviations(&keys, values, stdout);
	free(values);
	emu_keys_free(&keys);
	for (u32 i = 1; i < threads; i++) {
		emu_thread_leave(run->threads[i]);
		emu_thread_destroy(run->threads[i]);
	}
	bursts_end(&run->bursts);
	emu_destroy(run->emu);
}

int main(int argc, char **argv)
{
	pattern_fn *pattern = argc == 9 ? pattern_named(argv[1]) : NULL;
	uint64_t steps, seeds, threads, remap_every, state = 1;

	if (!pattern)
		return 2;
	steps = atoll(argv[2]);
	seeds = atoll(argv[3]);
	threads = atoll(argv[4]);
	remap_every = atoll(argv[5]);
	for (u32 n = 0; n <= seeds; n++)
		start(&runs[n], (struct emu_config){ argv[6], argv[7], .sample = n ? argv[8] : NULL },
		      threads);

	for (u64 i = 0; i < steps; i++) {
		struct emu_miss miss = miss_at(pattern(&state, i, steps));
		u32 thread = i / TIME_SLICE % threads;
		struct emu_page evicted;
		enum emu_lookup lookup;

		for (u32 n = 0; remap_every && i % remap_every == 0 && n <= seeds; n++)
			map(runs[n].emu, SMALL_PAGES - REMAPPED_PAGES, REMAPPED_PAGES);
		lookup = emu_access(runs->threads[thread], &miss, &evicted);
		emu_deliver(runs->threads[thread], &miss, lookup);
		for (u32 n = 1; lookup != EMU_RESIDENT && n <= seeds; n++)
			bursts_miss(&runs[n].bursts, runs[n].threads[thread], &miss);
	}
	for (u32 n = 0; n <= seeds; n++)
		finish(&runs[n], threads);
	return 0;
}
