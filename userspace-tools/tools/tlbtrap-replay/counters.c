// SPDX-License-Identifier: GPL-2.0
/* Reading, adding and printing counters. */
#include "counters.h"

/* The groups that the module counts for itself, which no replay can work out. */
static const char *const fact_groups[] = {
	"traps", "engine", "threads", "process", "footprint", "trace",
};

static void count_key(void *count, const char *group, const char *name, u64 value)
{
	(void)group;
	(void)name;
	(void)value;
	++*(size_t *)count;
}

static void add_key(void *context, const char *group, const char *name, u64 value)
{
	struct keys *keys = context;

	(void)value;
	if (asprintf(&keys->names[keys->count], "%s.%s", group, name) >= 0)
		keys->count++;
}

int keys_init(struct keys *keys, struct emu *emu, bool sampled, struct tlbtrap_error *error)
{
	size_t count = 0;

	emu_read(emu, 0, count_key, &count);
	*keys = (struct keys){ .names = calloc(count, sizeof(*keys->names)), .sampled = sampled };
	if (keys->names)
		emu_read(emu, 0, add_key, keys);
	return keys->count == count ? 0 : out_of_memory(error);
}

void keys_free(struct keys *keys)
{
	while (keys->count)
		free(keys->names[--keys->count]);
	free(keys->names);
}

static void add_value(void *context, const char *group, const char *name, u64 value)
{
	u64 **next = context;

	(void)group;
	(void)name;
	*(*next)++ += value;
}

void counters_add(u64 *values, struct emu *emu, u64 now_ns)
{
	emu_read(emu, now_ns, add_value, &values);
}

void counters_add_all(const struct keys *keys, u64 *values, struct emu *emu, u64 now_ns)
{
	u64 *facts = values + keys->count;

	counters_add(values, emu, now_ns);
	if (keys->sampled)
		emu_read_sample(emu, now_ns, facts, facts + EMU_NR_SAMPLE_FACTS);
}

u64 counters_find(const struct keys *keys, const u64 *values, const char *key)
{
	for (size_t i = 0; i < keys->count; i++)
		if (!strcmp(keys->names[i], key))
			return values[i];
	return 0;
}

void counters_print(const struct keys *keys, const u64 *values, FILE *output)
{
	for (size_t i = 0; i < keys->count; i++)
		fprintf(output, "%s %llu\n", keys->names[i], values[i]);
}

static void print_sums(void (*print)(const struct emu_sample_reading *, struct emu_text *),
		       const struct keys *keys, const u64 *values, FILE *output)
{
	const u64 *facts = values + keys->count;
	struct emu_sample_reading reading = { keys->count, keys->names, values, facts, NULL };
	struct emu_text text = { NULL, 0, 0 };

	if (!keys->sampled)
		return;
	reading.rows = facts + EMU_NR_SAMPLE_FACTS;
	print(&reading, &text);
	text = (struct emu_text){ malloc(text.length + 1), text.length + 1, 0 };
	if (!text.buffer) {
		note("not enough memory");
		exit(EXIT_FAILURE);
	}
	print(&reading, &text);
	fputs(text.buffer, output);
	free(text.buffer);
}

void counters_print_deviations(const struct keys *keys, const u64 *values, FILE *output)
{
	print_sums(emu_print_deviations, keys, values, output);
}

static void print_with_sums(const struct keys *keys, const u64 *values, FILE *output)
{
	counters_print(keys, values, output);
	print_sums(emu_print_sample_counters, keys, values, output);
}

static bool is_fact(const char *line)
{
	size_t length = strcspn(line, "\n. ");

	for (size_t i = 0; i < ARRAY_SIZE(fact_groups); i++)
		if (strlen(fact_groups[i]) == length && !memcmp(line, fact_groups[i], length))
			return true;
	return false;
}

const char *counters_print_with_facts(const struct keys *keys, const u64 *values,
				      const char *recorded, FILE *output)
{
	const char *line = recorded;
	bool printed = false;

	for (; *line && *line != '['; line = next_line(line)) {
		if (is_fact(line)) {
			fprintf(output, "%.*s\n", line_length(line), line);
		} else if (!printed) {
			print_with_sums(keys, values, output);
			printed = true;
		}
	}
	if (!printed)
		print_with_sums(keys, values, output);
	return line;
}
