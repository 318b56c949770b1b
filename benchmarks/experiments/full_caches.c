// SPDX-License-Identifier: GPL-2.0
/*
 * full-caches TLB WALKER_PARAMETERS <LACKEY_LOG
 *
 * Prints the mean cycles of a walk when every data access goes through the caches, and
 * when only the walks do, as in a trapped run. A lackey log has no physical addresses, so
 * all of them get the same made-up frames, scattered at random.
 */
#include <err.h>

#include "lackey_lines.h"
#include "page_walk.h"
#include "random.h"

static const struct emu_param params[EMU_NR_WALK_PARAMS + 1] = { EMU_WALK_PARAMS };

static struct tlbtrap_error error;
static struct emu_text message = { error.message, sizeof(error.message), 0 };
static struct emu_pool pool;

/* What the pass over the log has found. */
static u64 *walked, walks, accesses, unseen[EMU_NR_CACHES];

static void check(int ret)
{
	if (ret < 0)
		errx(EXIT_FAILURE, "%s", error.message);
}

/* The frame of the page, at level 0, or of the table of the level below, that maps @va. */
static u64 frame_for(u64 va, u32 level)
{
	u64 state = (va >> emu_level_shift(level)) * EMU_LEVELS + level;

	state *= 0x9e3779b97f4a7c15ULL;
	state ^= state >> 29;
	return (emu_random(&state) + 1ULL) << EMU_SHIFT_4K;
}

static struct emu_miss miss_at(u64 va)
{
	struct emu_miss miss = { .va = va, .page_shift = EMU_SHIFT_4K };

	miss.pa = frame_for(va, 0) + va % (1 << EMU_SHIFT_4K);
	for (u32 level = 0; level < 4; level++)
		miss.entries[level] = frame_for(va, level + 1) +
				      (va >> emu_level_shift(level)) % 512 * EMU_ENTRY_BYTES;
	return miss;
}

static u32 walk(struct emu_walker *walker, u64 va)
{
	struct emu_miss miss = miss_at(va);
	static u64 served[EMU_NR_SERVED];
	u32 cycles = emu_walker_walk(walker, &miss, served);

	emu_walker_finish(walker, &miss);
	return cycles;
}

static void note_walk(u64 va)
{
	if (!(walks & (walks - 1)))
		walked = reallocarray(walked, 2 * walks + 1, sizeof(*walked));
	if (!walked)
		errx(EXIT_FAILURE, "not enough memory");
	walked[walks++] = va;
}

static void run_in_full(struct emu_thread *tlb, const struct emu_settings *settings)
{
	static struct emu_walker alone, beside;
	static struct lackey_log log;
	u64 cycles = 0, cycles_beside = 0, corunner = 1;
	struct lackey_access access;
	struct emu_page evicted;
	int ret;

	check(emu_walker_init(&alone, settings->values, &pool, &message));
	check(emu_walker_init(&beside, settings->values, &pool, &message));
	log.file = stdin;
	while ((ret = lackey_next(&log, &access, &error)) > 0) {
		struct emu_miss miss = { .va = access.address, .page_shift = EMU_SHIFT_4K,
					 .access = access.kind };
		enum emu_lookup lookup = emu_access(tlb, &miss, &evicted);

		if (access.kind == EMU_FETCH)
			continue;
		accesses++;
		if (lookup == EMU_WALK) {
			cycles += walk(&alone, miss.va);
			cycles_beside += walk(&beside, miss.va);
			note_walk(miss.va);
		} else {
			u64 pa = miss_at(miss.va).pa;

			for (u32 missed = emu_walker_load(&alone, pa) - EMU_FROM_L1; missed--;)
				unseen[missed]++;
			emu_walker_load(&beside, pa);
		}
		emu_walker_load(&beside, (u64)emu_random(&corunner) << EMU_CACHE_LINE_SHIFT);
	}
	check(ret);
	if (!walks)
		errx(EXIT_FAILURE, "the log has no walks");
	printf("accesses_a_walk %f\nfull %f\ncorunner_full %f\n", (double)accesses / walks,
	       (double)cycles / walks, (double)cycles_beside / walks);
}

static void run_walks_alone(const char *key, const struct emu_settings *settings)
{
	struct emu_walker walker = {};
	u64 cycles = 0;

	check(emu_walker_init(&walker, settings->values, &pool, &message));
	for (u64 i = 0; i < walks; i++)
		cycles += walk(&walker, walked[i]);
	printf("%s %f\n", key, (double)cycles / walks);
}

int main(int argc, char **argv)
{
	struct emu_config config = { argv[1], EMU_NO_MODELS, EMU_RESIDENT_L1, true };
	struct emu_settings settings, given;
	struct emu *emu;

	if (argc != 3)
		errx(2, "usage: full-caches TLB WALKER_PARAMETERS <LACKEY_LOG");
	check(create_emulator(&emu, &config, &error));
	emu_settings_init(&settings, params);
	check(emu_settings_parse(&settings, emu_slice_of(argv[2]), &message));

	given = settings;
	for (u32 level = 0; level < EMU_NR_CACHES; level++)
		settings.values[EMU_WALK_FILLS + level].number = 0;

	run_in_full(emu_shared_thread(emu), &settings);
	run_walks_alone("default_fills", &given);
	run_walks_alone("no_fills", &settings);
	for (u32 level = 0; level < EMU_NR_CACHES; level++)
		settings.values[EMU_WALK_FILLS + level].number = unseen[level] * EMU_DECIMAL_ONE / walks;
	run_walks_alone("with_fills", &settings);
	settings.values[EMU_WALK_CORUNNER].number = accesses * EMU_DECIMAL_ONE / walks;
	run_walks_alone("corunner_with_fills", &settings);
	return 0;
}
