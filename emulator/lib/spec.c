// SPDX-License-Identifier: GPL-2.0
/* Parses and prints specs. Each refusal names the bad text and what to write. */
#include "spec.h"

#include "assoc.h"

#define NAME_KEY	"name"
#define SHARED		"shared"
#define HALF		"half"

static char lower(char c)
{
	return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

static bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

int emu_spec_accept(const char *string, struct emu_slice *slice,
		    struct emu_text *error)
{
	size_t length;

	for (length = 0; string[length]; length++) {
		u8 byte = string[length];

		if (length == EMU_MAX_SPEC)
			return emu_refuse(error, "the spec is too long; the limit is %d characters",
					  EMU_MAX_SPEC);
		if (byte < ' ' || byte > '~')
			return emu_refuse(error, "character %zu is 0x%02x; use printable ASCII",
					  length + 1, byte);
	}
	*slice = (struct emu_slice){ string, length };
	return 0;
}

struct emu_slice emu_slice_cut(struct emu_slice *rest, char separator)
{
	struct emu_slice head = { rest->start, 0 };

	while (head.length < rest->length && lower(head.start[head.length]) != separator)
		head.length++;

	if (head.length == rest->length) {
		*rest = (struct emu_slice){ NULL, 0 };
	} else {
		rest->start += head.length + 1;
		rest->length -= head.length + 1;
	}
	return head;
}

bool emu_slice_is(struct emu_slice slice, const char *word)
{
	if (slice.length != strlen(word))
		return false;
	for (size_t i = 0; i < slice.length; i++)
		if (lower(slice.start[i]) != word[i])
			return false;
	return true;
}

/* Fails on anything but digits, and on overflow. */
static bool read_number(struct emu_slice text, u64 *number)
{
	*number = 0;
	for (size_t i = 0; i < text.length; i++) {
		u64 digit = text.start[i] - '0';

		if (!is_digit(text.start[i]) || *number > (~0ULL - digit) / 10)
			return false;
		*number = *number * 10 + digit;
	}
	return text.length > 0;
}

static bool read_decimal(struct emu_slice text, u64 *billionths)
{
	u64 whole, fraction = 0, unit = EMU_DECIMAL_ONE;

	if (!read_number(emu_slice_cut(&text, '.'), &whole) ||
	    whole >= ~0ULL / EMU_DECIMAL_ONE)
		return false;
	if (text.start && !read_number(text, &fraction))
		return false;
	for (size_t i = 0; i < text.length; i++)
		unit /= 10;

	*billionths = whole * EMU_DECIMAL_ONE + fraction * unit;
	return unit > 0;
}

static void print_decimal(u64 billionths, struct emu_text *text)
{
	u64 fraction = billionths % EMU_DECIMAL_ONE;

	emu_print(text, "%llu%s", billionths / EMU_DECIMAL_ONE, fraction ? "." : "");
	for (u64 unit = EMU_DECIMAL_ONE / 10; fraction; unit /= 10) {
		emu_print(text, "%llu", fraction / unit);
		fraction %= unit;
	}
}

static int parse_number(const struct emu_param *param, struct emu_slice text,
			struct emu_value *value, struct emu_text *error)
{
	if (read_number(text, &value->number) && value->number >= param->min &&
	    value->number <= param->max)
		return 0;
	return emu_refuse(error, "use a whole number from %llu to %llu", param->min, param->max);
}

static int parse_decimal(const struct emu_param *param, struct emu_slice text,
			 struct emu_value *value, struct emu_text *error)
{
	if (read_decimal(text, &value->number) && value->number >= param->min &&
	    value->number <= param->max)
		return 0;
	emu_print(error, "use a number such as 0.25, with up to 9 decimals, %sand at most ",
		  param->min ? "above 0 " : "");
	print_decimal(param->max, error);
	return -EINVAL;
}

static int parse_choice(const struct emu_param *param, struct emu_slice text,
			struct emu_value *value, struct emu_text *error)
{
	for (value->number = 0; param->choices[value->number]; value->number++)
		if (emu_slice_is(text, param->choices[value->number]))
			return 0;

	for (u32 i = 0; param->choices[i]; i++)
		emu_print(error, "%s%s", i ? ", " : "use one of: ", param->choices[i]);
	return -EINVAL;
}

static int parse_geometry(const struct emu_param *param, struct emu_slice text,
			  struct emu_value *value, struct emu_text *error)
{
	*value = (struct emu_value){ 0, 0 };
	if (param->may_share && emu_slice_is(text, SHARED)) {
		value->ways = EMU_SHARED_WAYS;
		return 0;
	}
	if (param->may_halve && emu_slice_is(text, HALF)) {
		value->ways = EMU_HALF_WAYS;
		return 0;
	}
	if (!read_number(emu_slice_cut(&text, 'x'), &value->number) ||
	    (text.start && !read_number(text, &value->ways)))
		return emu_refuse(error,
				  "write ENTRIESxWAYS, such as 64x4, or ENTRIES for fully associative%s%s",
				  param->may_share ? ", or " SHARED : "",
				  param->may_halve ? ", or " HALF : "");
	if (!value->number && !text.start && !param->min)
		return 0;
	return emu_assoc_check(value->number, text.start ? value->ways : value->number, error);
}

static int parse_value(const struct emu_param *param, struct emu_slice text,
		       struct emu_value *value, struct emu_text *error)
{
	switch (param->type) {
	case EMU_DECIMAL:
		return parse_decimal(param, text, value, error);
	case EMU_CHOICE:
		return parse_choice(param, text, value, error);
	case EMU_GEOMETRY:
		return parse_geometry(param, text, value, error);
	default:
		return parse_number(param, text, value, error);
	}
}

bool emu_is_word(struct emu_slice text)
{
	for (size_t i = 0; i < text.length; i++) {
		char c = lower(text.start[i]);

		if (!((c >= 'a' && c <= 'z') || (i && (is_digit(c) || c == '_'))))
			return false;
	}
	return text.length && text.length <= EMU_MAX_NAME;
}

static int parse_name(struct emu_slice text, char *name, struct emu_text *error)
{
	if (!emu_is_word(text))
		return emu_refuse(error, "use a letter and then up to %d letters, digits or '_'",
				  EMU_MAX_NAME - 1);
	for (size_t i = 0; i < text.length; i++)
		name[i] = lower(text.start[i]);
	name[text.length] = '\0';
	return 0;
}

/* Returns the index of @key, or -EINVAL. The key "name" has the index after the last parameter. */
static int find_key(const struct emu_settings *settings, struct emu_slice key,
		    struct emu_text *error)
{
	const struct emu_param *params = settings->params;
	int i;

	for (i = 0; params[i].key; i++)
		if (emu_slice_is(key, params[i].key))
			return i;
	if (settings->name[0] && emu_slice_is(key, NAME_KEY))
		return i;

	emu_print(error, "unknown key " EMU_QUOTE "; known keys: ", EMU_QUOTED(key));
	for (i = 0; params[i].key; i++)
		emu_print(error, "%s%s", i ? ", " : "", params[i].key);
	if (settings->name[0])
		emu_print(error, "%s" NAME_KEY, i ? ", " : "");
	return -EINVAL;
}

void emu_settings_init(struct emu_settings *settings, const struct emu_param *params)
{
	memset(settings, 0, sizeof(*settings));
	settings->params = params;
	for (u32 i = 0; params[i].key; i++)
		settings->values[i] = (struct emu_value){ params[i].initial, params[i].initial_ways };
}

static int parse_setting(struct emu_settings *settings, struct emu_slice setting,
			 struct emu_text *error)
{
	struct emu_slice text = setting;
	struct emu_slice key = emu_slice_cut(&text, '=');
	size_t mark = error->length;
	int index, err;

	if (!setting.length)
		return emu_refuse(error, "a setting is empty; remove the stray ':' or ','");
	index = find_key(settings, key, error);
	if (index < 0)
		return index;
	if (!text.length)
		return emu_refuse(error, EMU_QUOTE " has no value; write key=value",
				  EMU_QUOTED(setting));
	if (settings->given & (1U << index))
		return emu_refuse(error, EMU_QUOTE " is set twice; keep one", EMU_QUOTED(key));
	settings->given |= 1U << index;

	emu_print(error, EMU_QUOTE ": ", EMU_QUOTED(setting));
	if (settings->params[index].key)
		err = parse_value(&settings->params[index], text, &settings->values[index], error);
	else
		err = parse_name(text, settings->name, error);
	if (!err)
		emu_text_truncate(error, mark);
	return err;
}

int emu_settings_parse(struct emu_settings *settings, struct emu_slice list,
		       struct emu_text *error)
{
	int err = 0;

	settings->given = 0;
	while (list.start && !err)
		err = parse_setting(settings, emu_slice_cut(&list, ','), error);
	return err;
}

void emu_value_print(const struct emu_param *param, const struct emu_value *value,
		     struct emu_text *text)
{
	if (param->type == EMU_DECIMAL)
		print_decimal(value->number, text);
	else if (param->type == EMU_CHOICE)
		emu_print(text, "%s", param->choices[value->number]);
	else if (emu_geometry_is_shared(value))
		emu_print(text, SHARED);
	else if (emu_geometry_is_half(value))
		emu_print(text, HALF);
	else if (value->ways)
		emu_print(text, "%llux%llu", value->number, value->ways);
	else
		emu_print(text, "%llu", value->number);
}

void emu_settings_print(const struct emu_settings *settings, struct emu_text *text)
{
	char separator = ':';

	if (settings->name[0]) {
		emu_print(text, ":" NAME_KEY "=%s", settings->name);
		separator = ',';
	}
	for (u32 i = 0; settings->params[i].key; i++) {
		if (settings->params[i].tacitly_shared && emu_geometry_is_shared(&settings->values[i]))
			continue;
		emu_print(text, "%c%s=", separator, settings->params[i].key);
		emu_value_print(&settings->params[i], &settings->values[i], text);
		separator = ',';
	}
}
