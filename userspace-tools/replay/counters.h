/* SPDX-License-Identifier: GPL-2.0 */
/* An emulator's counters as an array of values, which is cheap to add up and to keep. */
#ifndef REPLAY_COUNTERS_H
#define REPLAY_COUNTERS_H

#include "replay.h"

/* The keys that every emulator of one configuration has. */
struct keys {
	size_t count;
	char **names;
};

/* @keys needs keys_free() even after a failure. */
int keys_init(struct keys *keys, struct emu *emu, struct tlbtrap_error *error);
void keys_free(struct keys *keys);

static inline u64 *counters_alloc(const struct keys *keys)
{
	return calloc(keys->count, sizeof(u64));
}

void counters_add(u64 *values, struct emu *emu, u64 now_ns);
u64 counters_find(const struct keys *keys, const u64 *values, const char *key);
void counters_print(const struct keys *keys, const u64 *values, FILE *output);

/*
 * Prints the "key value" lines at @recorded, with @values in place of those that
 * an emulator made. Returns where those lines end.
 */
const char *counters_print_with_facts(const struct keys *keys, const u64 *values,
				      const char *recorded, FILE *output);

#endif /* REPLAY_COUNTERS_H */
