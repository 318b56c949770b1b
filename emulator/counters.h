/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An emulator's counters as an array of values, which is cheap to add up over processes and
 * to keep. The module and replay both read and print counters through these functions.
 */
#ifndef TLBTRAP_EMU_COUNTERS_H
#define TLBTRAP_EMU_COUNTERS_H

#include "emulator.h"

/* The keys that every emulator of one configuration has, in the order of its values. */
struct emu_keys {
	size_t count;
	char **names;
	bool sampled;	/* whether a reading has the sums of sample_sums.h too */
};

/* The counters of one process, or of several added up. */
struct emu_reading {
	const struct emu_keys *keys;
	const u64 *values;
	const u64 *facts;	/* @facts and @rows are read only if keys->sampled */
	const u64 *rows;	/* NULL stands for zeros */
};

/*
 * Returns 0 or -ENOMEM. Call emu_keys_free() even after a failure; it also accepts a zeroed
 * @keys.
 */
int emu_keys_init(struct emu_keys *keys, struct emu *emu, bool sampled);
void emu_keys_free(struct emu_keys *keys);

/* Whether @emu has exactly the counters that @keys names. */
bool emu_keys_fit(const struct emu_keys *keys, struct emu *emu);

/* Adds each of @emu's counters to its element of @values. */
void emu_add_values(u64 *values, struct emu *emu, u64 now_ns);

/* Returns 0 if there is no such key. */
u64 emu_find_value(const struct emu_keys *keys, const u64 *values, const char *key);

/* Prints "key value" lines, and the confidence intervals if the keys are sampled. */
void emu_print_counters(const struct emu_reading *reading, struct emu_text *text);

#endif /* TLBTRAP_EMU_COUNTERS_H */
