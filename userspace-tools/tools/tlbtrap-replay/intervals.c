// SPDX-License-Identifier: GPL-2.0
/*
 * A run of any length fits in a fixed table: when the table is full, neighbouring intervals
 * merge.
 */
#include "intervals.h"

#define MAX_INTERVALS	4096
#define NEVER		(~0ULL)

static size_t row_width(const struct emu_keys *keys)
{
	return 1 + keys->count;
}

int intervals_init(struct intervals *intervals, const struct emu_keys *keys, u64 length_ns,
		   struct tlbtrap_error *error)
{
	*intervals = (struct intervals){ .length_ns = length_ns, .due_ns = length_ns ?: NEVER };
	if (!length_ns)
		return 0;
	intervals->values = calloc(MAX_INTERVALS * row_width(keys), sizeof(u64));
	return intervals->values ? 0 : out_of_memory(error);
}

void intervals_free(struct intervals *intervals)
{
	free(intervals->values);
}

static void merge_pairs(struct intervals *intervals, size_t width)
{
	intervals->count /= 2;
	intervals->length_ns *= 2;
	for (size_t i = 0; i < intervals->count; i++)
		memcpy(intervals->values + i * width, intervals->values + (2 * i + 1) * width,
		       width * sizeof(u64));
}

void intervals_advance(struct intervals *intervals, struct processes *all, u64 now_ns)
{
	size_t width = row_width(all->keys);

	while (now_ns >= intervals->due_ns && intervals->due_ns != NEVER) {
		u64 *row = intervals->values + intervals->count++ * width;

		row[0] = all->resets;
		processes_read(all, intervals->due_ns, row + 1);
		if (intervals->count == MAX_INTERVALS)
			merge_pairs(intervals, width);
		if (__builtin_add_overflow(intervals->due_ns, intervals->length_ns,
					   &intervals->due_ns))
			intervals->due_ns = NEVER;
	}
}

/* Prints the resets too: a reader takes differences, and must know where the totals restarted. */
static void print_interval(const struct emu_keys *keys, u64 end_ns, u64 resets, const u64 *totals,
			   FILE *output)
{
	fprintf(output, "[interval %llu]\nengine.resets %llu\n", end_ns, resets);
	counters_print(keys, totals, output);
}

void intervals_print(const struct intervals *intervals, const struct processes *all, u64 end_ns,
		     FILE *output)
{
	if (!intervals->length_ns)
		return;
	/* Skip an interval that ends with the run, as it would lack the run's last events. */
	for (u32 i = 0; i < intervals->count && (i + 1) * intervals->length_ns < end_ns; i++) {
		const u64 *row = intervals->values + i * row_width(all->keys);

		print_interval(all->keys, (i + 1) * intervals->length_ns, row[0], row + 1, output);
	}
	print_interval(all->keys, end_ns, all->resets, all->ended, output);
}
