// SPDX-License-Identifier: GPL-2.0
/* Adds up a replay's readings, and prints them among the counters that the module recorded. */
#include "reading.h"

/* The groups that the module counts for itself, which no replay can work out. */
static const char *const fact_groups[] = {
	"traps", "engine", "threads", "process", "footprint", "trace",
};

void counters_add_all(const struct emu_keys *keys, u64 *values, struct emu *emu, u64 now_ns)
{
	u64 *facts = values + keys->count;

	emu_add_values(values, emu, now_ns);
	if (keys->sampled)
		emu_read_sample(emu, now_ns, facts, facts + EMU_NR_SAMPLE_FACTS);
}

static void print(void (*printer)(const struct emu_reading *, struct emu_text *),
		  const struct emu_keys *keys, const u64 *values, FILE *output)
{
	const u64 *facts = values + keys->count;
	const u64 *rows = keys->sampled ? facts + EMU_NR_SAMPLE_FACTS : NULL;
	struct emu_reading reading = { keys, values, facts, rows };
	struct emu_text text = { NULL, 0, 0 };

	printer(&reading, &text);
	text = (struct emu_text){ calloc(text.length + 1, 1), text.length + 1, 0 };
	if (!text.buffer) {
		note("not enough memory");
		exit(EXIT_FAILURE);
	}
	printer(&reading, &text);
	fputs(text.buffer, output);
	free(text.buffer);
}

void counters_print(const struct emu_keys *keys, const u64 *values, FILE *output)
{
	struct emu_keys unsampled = { keys->count, keys->names, false };

	print(emu_print_counters, &unsampled, values, output);
}

void counters_print_deviations(const struct emu_keys *keys, const u64 *values, FILE *output)
{
	print(emu_print_deviations, keys, values, output);
}

static bool is_fact(const char *line)
{
	size_t length = strcspn(line, "\n. ");

	for (size_t i = 0; i < ARRAY_SIZE(fact_groups); i++)
		if (strlen(fact_groups[i]) == length && !memcmp(line, fact_groups[i], length))
			return true;
	return false;
}

const char *counters_print_with_facts(const struct emu_keys *keys, const u64 *values,
				      const char *recorded, FILE *output)
{
	const char *line = recorded;
	bool printed = false;

	for (; *line && *line != '['; line = next_line(line)) {
		if (is_fact(line)) {
			fprintf(output, "%.*s\n", line_length(line), line);
		} else if (!printed) {
			print(emu_print_counters, keys, values, output);
			printed = true;
		}
	}
	if (!printed)
		print(emu_print_counters, keys, values, output);
	return line;
}
