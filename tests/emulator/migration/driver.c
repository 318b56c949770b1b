// SPDX-License-Identifier: GPL-2.0
/*
 * Drives emulator/migration/ for driver.py. The arguments are the machine's sizes. Each line
 * of input is a verb and up to four numbers, and gets one number in reply.
 */
#include <err.h>

#include "migration/migration.h"
#include "random.h"

static struct emu_mig_config config;
static struct emu_mig *m;

/* One step, such as might come next on a busy machine. None of these may change a page's data. */
static void disturb(u64 *seed)
{
	u32 page = emu_random_below(seed, config.pages);
	u32 frame = emu_random_below(seed, config.frames);
	u32 core = emu_random_below(seed, config.cores);
	u32 choice = emu_random_below(seed, 100);

	if (choice < 8) {
		emu_mig_start_hardware(m, page, frame);
	} else if (choice < 9) {
		emu_mig_start_software(m, page, frame);
	} else if (choice < 14) {
		emu_mig_step_software(m, page);
	} else if (choice < 15) {
		/* Rare, so that both mappings stay in use for long. */
		emu_mig_enter_kernel(m, core);
	} else if (choice < 16) {
		emu_mig_drain_device_queue(m);
	} else if (choice < 80) {
		for (u32 lines = emu_random_below(seed, 8); lines; lines--)
			emu_mig_copy_line(m, frame);
	} else if (emu_mig_frame_is_free(m, frame)) {
		/* Someone else's use of a frame that was a source, and will be a destination. */
		u32 word = emu_random_below(seed, EMU_MIG_PAGE_WORDS);

		emu_mig_access_frame(m, frame, &(struct emu_mig_access){ core, word, true, ~0ULL });
	}
}

static int check(u64 *flat, u32 page, struct emu_mig_access access)
{
	u64 *expected = &flat[page * EMU_MIG_PAGE_WORDS + access.word];
	int error = emu_mig_access_page(m, page, &access);

	/* Only software, which leaves pinned pages alone, may make an access wait. */
	if (error == -EAGAIN && page >= config.pinned)
		return 0;
	if (access.store)
		*expected = access.value;
	if (error || access.value != *expected)
		errx(1, "agent %u, page %u, word %u: error %d, read %llu where flat memory has %llu",
		     access.agent, page, access.word, error, access.value, *expected);
	return !access.store;
}

/* Returns how many loads were compared with flat memory. Each store has a value of its own. */
static long long interleave(u64 seed, u64 steps)
{
	u64 *flat = calloc(config.pages * EMU_MIG_PAGE_WORDS, sizeof(*flat));
	long long loads = 0;

	for (u64 step = 1; step <= steps; step++) {
		u32 page = emu_random_below(&seed, config.pages);
		struct emu_mig_access access = { .value = step };

		access.agent = emu_random_below(&seed, config.cores + (page < config.pinned));
		access.word = emu_random_below(&seed, EMU_MIG_PAGE_WORDS);
		access.store = !emu_random_below(&seed, 3);
		/* Half go to four lines of each page, so that agents meet there. */
		if (emu_random_below(&seed, 2))
			access.word &= 0x181;
		loads += check(flat, page, access);
		disturb(&seed);
	}
	for (u32 word = 0; word < config.pages * EMU_MIG_PAGE_WORDS; word++) {
		struct emu_mig_access load = { .word = word % EMU_MIG_PAGE_WORDS };

		loads += check(flat, word / EMU_MIG_PAGE_WORDS, load);
	}
	free(flat);
	return loads;
}

static long long obey(const char *verb, const u64 *n)
{
	struct emu_mig_access access = { n[0], n[2], !strncmp(verb, "store", 5), n[3] };

	if (!strcmp(verb, "load") || !strcmp(verb, "store"))
		return emu_mig_access_page(m, n[1], &access) ?: (long long)access.value;
	if (!strcmp(verb, "load_frame") || !strcmp(verb, "store_frame")) {
		emu_mig_access_frame(m, n[1], &access);
		return access.value;
	}
	if (!strcmp(verb, "drain_device_queue")) {
		emu_mig_drain_device_queue(m);
		return 0;
	}
	if (!strcmp(verb, "migrate"))
		return emu_mig_migrate(m, n[0], n[1], n[2]);
	if (!strcmp(verb, "clear"))
		return emu_mig_clear(m, n[0]);
	if (!strcmp(verb, "copy_line"))
		return emu_mig_copy_line(m, n[0]);
	if (!strcmp(verb, "copied"))
		return emu_mig_copied(m, n[0]);
	if (!strcmp(verb, "frame_of"))
		return emu_mig_frame_of(m, n[0]);
	if (!strcmp(verb, "frame_is_free"))
		return emu_mig_frame_is_free(m, n[0]);
	if (!strcmp(verb, "start_hardware"))
		return emu_mig_start_hardware(m, n[0], n[1]);
	if (!strcmp(verb, "enter_kernel"))
		return emu_mig_enter_kernel(m, n[0]);
	if (!strcmp(verb, "start_software"))
		return emu_mig_start_software(m, n[0], n[1]);
	if (!strcmp(verb, "step_software"))
		return emu_mig_step_software(m, n[0]);
	if (!strcmp(verb, "count"))
		return emu_mig_count(m, n[0]);
	if (!strcmp(verb, "interleave"))
		return interleave(n[0], n[1]);
	errx(1, "unknown verb %s", verb);
}

int main(int argc, char **argv)
{
	u32 *sizes[] = {
		&config.cores, &config.slices, &config.pages, &config.pinned, &config.frames,
		&config.tlb_entries, &config.private_lines, &config.slice_lines,
	};
	char line[128], verb[32];

	if (argc != 2 + ARRAY_SIZE(sizes))
		errx(1, "wrong number of sizes");
	config.cacheable = atoi(argv[1]);
	config.costs = emu_mig_default_costs;
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		*sizes[i] = atoi(argv[2 + i]);
	if (emu_mig_create(&m, &config))
		errx(1, "no such machine");

	while (fgets(line, sizeof(line), stdin)) {
		u64 n[4] = {};

		if (sscanf(line, "%31s %llu %llu %llu %llu", verb, n, n + 1, n + 2, n + 3) < 1)
			errx(1, "no verb");
		printf("%lld\n", obey(verb, n));
		fflush(stdout);
	}
	emu_mig_destroy(m);
	return 0;
}
