/* SPDX-License-Identifier: GPL-2.0 */
/* A reading as one array: the values of counters.h, and after them any sums of sample_sums.h. */
#ifndef REPLAY_READING_H
#define REPLAY_READING_H

#include "replay.h"
#include "sampling/sample_sums.h"

static inline size_t counters_length(const struct emu_keys *keys)
{
	return keys->count + (keys->sampled ? emu_sample_sums_length(keys->count) : 0);
}

static inline u64 *counters_alloc(const struct emu_keys *keys)
{
	return calloc(counters_length(keys), sizeof(u64));
}

/* Adds the values, and any sums. */
void counters_add_all(const struct emu_keys *keys, u64 *values, struct emu *emu, u64 now_ns);
/* Prints the values alone, so @values needs no sums. */
void counters_print(const struct emu_keys *keys, const u64 *values, FILE *output);

/* Prints nothing unless the keys are sampled. */
void counters_print_deviations(const struct emu_keys *keys, const u64 *values, FILE *output);

/*
 * Prints the "key value" lines at @recorded, with @values and any sums in place of the
 * lines that came from an emulator. Returns where the recorded lines end.
 */
const char *counters_print_with_facts(const struct emu_keys *keys, const u64 *values,
				      const char *recorded, FILE *output);

#endif /* REPLAY_READING_H */
