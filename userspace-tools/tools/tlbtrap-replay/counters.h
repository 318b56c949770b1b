/* SPDX-License-Identifier: GPL-2.0 */
/* An emulator's counters as an array of values, which is cheap to add up and to keep. */
#ifndef REPLAY_COUNTERS_H
#define REPLAY_COUNTERS_H

#include "replay.h"
#include "sampling/sample_sums.h"

/* The keys that every emulator of one configuration has. */
struct keys {
	size_t count;
	char **names;
	bool sampled;	/* the values are followed by the sums of sample_sums.h */
};

/* @keys needs keys_free() even after a failure. */
int keys_init(struct keys *keys, struct emu *emu, bool sampled, struct tlbtrap_error *error);
void keys_free(struct keys *keys);

static inline size_t counters_length(const struct keys *keys)
{
	return keys->count + (keys->sampled ? emu_sample_sums_length(keys->count) : 0);
}

static inline u64 *counters_alloc(const struct keys *keys)
{
	return calloc(counters_length(keys), sizeof(u64));
}

/* The first adds only the values, and the second any sums too. */
void counters_add(u64 *values, struct emu *emu, u64 now_ns);
void counters_add_all(const struct keys *keys, u64 *values, struct emu *emu, u64 now_ns);
u64 counters_find(const struct keys *keys, const u64 *values, const char *key);
void counters_print(const struct keys *keys, const u64 *values, FILE *output);

/* Prints nothing unless the keys are sampled. */
void counters_print_deviations(const struct keys *keys, const u64 *values, FILE *output);

/*
 * Prints the "key value" lines at @recorded, with @values and any sums in place of those that
 * an emulator made. Returns where those lines end.
 */
const char *counters_print_with_facts(const struct keys *keys, const u64 *values,
				      const char *recorded, FILE *output);

#endif /* REPLAY_COUNTERS_H */
