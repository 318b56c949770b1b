// SPDX-License-Identifier: GPL-2.0
/* Turns a sampled run's deviations into 95% intervals, and prints both. */
#include "sample_sums.h"

static const char *const fact_names[EMU_NR_SAMPLE_FACTS] = {
	[EMU_SAMPLE_BURSTS] = "bursts",
	[EMU_SAMPLE_TICKS] = "ticks",
	[EMU_SAMPLE_QUIET_SPELLS] = "quiet_spells",
	[EMU_SAMPLE_UNSEEN_WALKS] = "unseen_walks",
};

/* Student's t for 95%, in hundredths, from one degree of freedom up. */
static const u16 t_values[] = { 1271, 430, 318, 278, 257, 245, 236, 231 };

/*
 * Neighbouring differences share a unit, so each burst gives half a degree of freedom.
 * Weights grow so fast that only the last dozen or so bursts matter, so the degrees are
 * capped at the table's length.
 */
static u64 t_for(u64 bursts)
{
	u64 degrees = bursts / 2 ?: 1;

	return t_values[(degrees < ARRAY_SIZE(t_values) ? degrees : ARRAY_SIZE(t_values)) - 1];
}

static u64 magnitude(u64 number)
{
	return (s64)number < 0 ? -number : number;
}

/* The root of the sum of the squares of @deviations. */
static u64 length_of(const u64 deviations[EMU_DEVIATIONS])
{
	u64 bits = 0, sum = 0;
	u32 shift;

	for (u32 i = 0; i < EMU_DEVIATIONS; i++)
		bits |= magnitude(deviations[i]);
	shift = bits >> 28 ? emu_highest_bit(bits) - 27 : 0;
	for (u32 i = 0; i < EMU_DEVIATIONS; i++)
		sum += (magnitude(deviations[i]) >> shift) * (magnitude(deviations[i]) >> shift);
	return emu_sqrt(sum) << shift;
}

static bool ends_with(const char *key, const char *end)
{
	return strlen(key) >= strlen(end) && !strcmp(key + strlen(key) - strlen(end), end);
}

/* Ticks are misses of the last level, so they do not show how many L1 misses a quiet spell had. */
static bool is_of_l1(const char *key)
{
	return !strncmp(key, "tlb.", 4) && ends_with(key, "_misses");
}

static bool is_exact(const char *key)
{
	return !strcmp(key, "tlb.invalidations") || !strcmp(key, "tlb.flushes");
}

void emu_print_sample_counters(const struct emu_reading *reading, struct emu_text *text)
{
	static const u64 zeros[EMU_SAMPLE_ROW];
	const u64 *facts = reading->facts;
	u64 walks = emu_find_value(reading->keys, reading->values, "tlb.walks") ?: 1;
	u64 t = t_for(facts[EMU_SAMPLE_BURSTS]);

	for (u32 i = 0; i < EMU_NR_SAMPLE_FACTS; i++)
		emu_print(text, "sample.%s %llu\n", fact_names[i], facts[i]);
	emu_print(text, "sample.t_percent %llu\n", t);

	for (size_t i = 0; i < reading->keys->count; i++) {
		const u64 *row = reading->rows ? reading->rows + i * EMU_SAMPLE_ROW : zeros;
		const char *key = reading->keys->names[i];
		u64 value = reading->values[i], margin = length_of(row + 1) * t / 100;
		/*
		 * Clamp to [0, value]: settling can move the ideal segment's walks between
		 * outcomes.
		 */
		u64 added = (s64)row[0] < 0 ? 0 : row[0] < value ? row[0] : value;
		/* A counter such as cycles gains more than 1 with each walk. */
		u64 unseen = is_exact(key) ? 0 : facts[EMU_SAMPLE_UNSEEN_WALKS] * (value / walks ?: 1);

		emu_print(text, "sample.raw.%s %llu\nsample.low.%s %llu\n", key, value - added, key,
			  value - (margin < added ? margin : added));
		if (!facts[EMU_SAMPLE_QUIET_SPELLS] || !is_of_l1(key))
			emu_print(text, "sample.high.%s %llu\n", key, value + margin + unseen);
	}
}

void emu_print_deviations(const struct emu_reading *reading, struct emu_text *text)
{
	if (!reading->keys->sampled)
		return;
	emu_print(text, "[deviations]\n");
	for (size_t i = 0; reading->rows && i < reading->keys->count; i++) {
		const u64 *deviations = reading->rows + i * EMU_SAMPLE_ROW + 1;

		if (!length_of(deviations))
			continue;
		emu_print(text, "%s", reading->keys->names[i]);
		for (u32 n = 0; n < EMU_DEVIATIONS; n++)
			emu_print(text, " %lld", (s64)deviations[n]);
		emu_print(text, "\n");
	}
}
