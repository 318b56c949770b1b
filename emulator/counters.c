// SPDX-License-Identifier: GPL-2.0
/* Names, adds up and prints what emu_read() gives. */
#include "counters.h"

#include "sampling/sample_sums.h"

static void count_key(void *count, const char *group, const char *name, u64 value)
{
	(void)group;
	(void)name;
	(void)value;
	++*(size_t *)count;
}

/* If an allocation fails, keys->count falls short, which emu_keys_init() detects. */
static void add_key(void *context, const char *group, const char *name, u64 value)
{
	size_t size = strlen(group) + strlen(name) + sizeof(".");
	struct emu_keys *keys = context;
	char *key = emu_alloc(size);

	(void)value;
	if (!key)
		return;
	snprintf(key, size, "%s.%s", group, name);
	keys->names[keys->count++] = key;
}

int emu_keys_init(struct emu_keys *keys, struct emu *emu, bool sampled)
{
	size_t count = 0;

	emu_read(emu, 0, count_key, &count);
	*keys = (struct emu_keys){ .names = emu_alloc(count * sizeof(char *)), .sampled = sampled };
	if (keys->names)
		emu_read(emu, 0, add_key, keys);
	return keys->count == count ? 0 : -ENOMEM;
}

void emu_keys_free(struct emu_keys *keys)
{
	while (keys->count)
		emu_free(keys->names[--keys->count]);
	emu_free(keys->names);
}

struct key_check {
	const struct emu_keys *keys;
	size_t seen;
	bool differs;
};

static void check_key(void *context, const char *group, const char *name, u64 value)
{
	struct key_check *check = context;
	size_t index = check->seen++;

	(void)group;
	(void)value;
	check->differs |= index >= check->keys->count ||
			  strcmp(strchr(check->keys->names[index], '.') + 1, name);
}

bool emu_keys_fit(const struct emu_keys *keys, struct emu *emu)
{
	struct key_check check = { .keys = keys };

	emu_read(emu, 0, check_key, &check);
	return !check.differs && check.seen == keys->count;
}

static void add_value(void *context, const char *group, const char *name, u64 value)
{
	u64 **next = context;

	(void)group;
	(void)name;
	*(*next)++ += value;
}

void emu_add_values(u64 *values, struct emu *emu, u64 now_ns)
{
	emu_read(emu, now_ns, add_value, &values);
}

u64 emu_find_value(const struct emu_keys *keys, const u64 *values, const char *key)
{
	for (size_t i = 0; i < keys->count; i++)
		if (!strcmp(keys->names[i], key))
			return values[i];
	return 0;
}

void emu_print_counters(const struct emu_reading *reading, struct emu_text *text)
{
	for (size_t i = 0; i < reading->keys->count; i++)
		emu_print(text, "%s %llu\n", reading->keys->names[i], reading->values[i]);
	if (reading->keys->sampled)
		emu_print_sample_counters(reading, text);
}
