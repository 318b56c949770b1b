// SPDX-License-Identifier: GPL-2.0
/* Adds counters up, and prints them as "key value" lines. No value is an address. */
#include <linux/seq_file.h>
#include <linux/slab.h>

#include "reading.h"
#include "seq_text.h"

static const char *const own_keys[NR_COUNTERS] = {
	[TRAPS] = "traps",
	[TRAPS_RACED] = "traps.raced",
	[TRAPS_REWRITTEN] = "traps.rewritten",
	[TRAPS_RELOADED] = "traps.reloaded",
	[TRAPS_UNTRAPPABLE] = "traps.untrappable",
	[TRAPS_REPEATED] = "traps.repeated",
	[TRAPS_UNWATCHED] = "traps.unwatched",
	[SPARED_EVICTIONS] = "engine.spared_evictions",
	[REPEATED_MISSES] = "engine.repeated_misses",
	[STALLS] = "engine.stalls",
	[THREAD_SWITCHES] = "threads.switches",
	[THREAD_OVERLAPS] = "threads.overlaps",
	[TRAPS_SPLIT] = "traps.split",
	[TRAPS_COARSE] = "traps.coarse",
	[TRAPS_UNBACKED] = "traps.unbacked",
	[HOST_FLUSHES] = "engine.host_flushes",
	[GUEST_HUGE_WALKS] = "engine.guest_huge_walks",
	[HOST_HUGE_WALKS] = "engine.host_huge_walks",
	[THREADS] = "threads.seen",
	[THREADS_WITHOUT_TLB] = "threads.without_tlb",
	[EXECS] = "process.execs",
	[UNTRAPPED_EXECS] = "process.untrapped_execs",
	[CHILDREN] = "process.children",
	[UNTRAPPED_CHILDREN] = "process.untrapped_children",
	[UNLISTED] = "process.unlisted",
};

static size_t row_values(const struct setup *setup)
{
	return setup->keys.count * EMU_SAMPLE_ROW;
}

/* Returns a zeroed reading, or NULL. */
struct reading *reading_alloc(const struct setup *setup)
{
	struct reading *reading;

	reading = kzalloc(struct_size(reading, emu, setup->keys.count), GFP_KERNEL);
	if (!reading || !setup->emu.sample)
		return reading;
	reading->rows = kvcalloc(row_values(setup), sizeof(*reading->rows), GFP_KERNEL);
	if (reading->rows)
		return reading;
	kfree(reading);
	return NULL;
}

/* Frees rows that are all zeros, because thousands of short processes with no burst may be kept. */
void reading_shrink(struct reading *reading)
{
	if (reading->facts[EMU_SAMPLE_BURSTS])
		return;
	kvfree(reading->rows);
	reading->rows = NULL;
}

void reading_free(struct reading *reading)
{
	if (reading)
		kvfree(reading->rows);
	kfree(reading);
}

void reading_add_emu(struct reading *sum, struct emu *emu, u64 now_ns)
{
	emu_add_values(sum->emu, emu, now_ns);
	if (sum->rows)
		emu_read_sample(emu, now_ns, sum->facts, sum->rows);
}

void reading_add(struct reading *sum, const struct reading *part, const struct setup *setup)
{
	for (unsigned int i = 0; i < NR_COUNTERS; i++)
		sum->own[i] += part->own[i];
	for (unsigned int i = 0; i < setup->keys.count; i++)
		sum->emu[i] += part->emu[i];
	for (unsigned int i = 0; i < EMU_NR_SAMPLE_FACTS; i++)
		sum->facts[i] += part->facts[i];
	for (size_t i = 0; part->rows && i < row_values(setup); i++)
		sum->rows[i] += part->rows[i];

	/* Processes share pages and peak at different times, so the largest stands for all. */
	if (part->footprint.peak.pages > sum->footprint.peak.pages)
		sum->footprint.peak = part->footprint.peak;
	sum->footprint.failures += part->footprint.failures;
}

void reading_reset(struct reading *reading, const struct setup *setup)
{
	memset(reading->own, 0, NR_EVENT_COUNTERS * sizeof(*reading->own));
	memset(reading->emu, 0, setup->keys.count * sizeof(*reading->emu));
	memset(reading->facts, 0, sizeof(reading->facts));
	if (reading->rows)
		memset(reading->rows, 0, row_values(setup) * sizeof(*reading->rows));
}

/* One of the emulator's counters, or 0 if it has none of that name. */
u64 reading_find(const struct reading *reading, const struct setup *setup, const char *key)
{
	return emu_find_value(&setup->keys, reading->emu, key);
}

static void show_footprint(struct seq_file *m, const struct peak_footprint *tracker)
{
	seq_printf(m, "footprint.pages %lu\n", tracker->peak.pages);
	seq_printf(m, "footprint.huge_pages %lu\n", tracker->peak.huge_pages);
	seq_printf(m, "footprint.mappings %lu\n", tracker->peak.mappings);
	seq_printf(m, "footprint.mappings_99 %lu\n", tracker->peak.mappings_99);
	seq_printf(m, "footprint.largest_mapping_pages %lu\n", tracker->peak.largest_mapping);
	seq_printf(m, "footprint.failed_measurements %lu\n", tracker->failures);
}

static void show_emu(struct seq_file *m, const struct reading *reading, const struct setup *setup,
		     void (*print)(const struct emu_reading *, struct emu_text *))
{
	struct emu_reading counters = { &setup->keys, reading->emu, reading->facts, reading->rows };
	struct emu_text text = seq_text_open(m);

	print(&counters, &text);
	seq_text_close(m, &text);
}

void reading_show_deviations(struct seq_file *m, const struct reading *reading,
			     const struct setup *setup)
{
	show_emu(m, reading, setup, emu_print_deviations);
}

void reading_show(struct seq_file *m, const struct reading *reading, const struct setup *setup,
		  bool final)
{
	for (unsigned int i = 0; i < NR_COUNTERS; i++)
		if (setup->emu.nested || i < TRAPS_SPLIT || i >= NR_EVENT_COUNTERS)
			seq_printf(m, "%s %llu\n", own_keys[i], reading->own[i]);
	show_emu(m, reading, setup, emu_print_counters);
	seq_printf(m, "process.finished %d\n", final);
	if (final)
		show_footprint(m, &reading->footprint);
}
