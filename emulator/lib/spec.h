/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Specs, "NAME[:key=value,...]": the one parser and printer behind the TLB's
 * and every model's parameters. Their text is untrusted.
 */
#ifndef TLBTRAP_SPEC_H
#define TLBTRAP_SPEC_H

#include "text.h"

/*
 * In characters, for all models together. EMU_MAX_MODELS specs must fit with every key
 * spelt out.
 */
#define EMU_MAX_SPEC		16383
#define EMU_MAX_NAME		31
#define EMU_MAX_PARAMS		31

/* An EMU_DECIMAL is held in billionths. */
#define EMU_DECIMAL_ONE		1000000000ULL

/* Part of a string: it is not terminated. */
struct emu_slice {
	const char *start;
	size_t length;
};

static inline struct emu_slice emu_slice_of(const char *string)
{
	return (struct emu_slice){ string, strlen(string) };
}

/* Quotes a slice in a message, cut short so that the advice after it fits. */
#define EMU_QUOTE_MAX		40
#define EMU_QUOTE		"'%.*s%s'"
#define EMU_QUOTED(slice)	emu_quote_length(slice), (slice).start, \
				(slice).length > EMU_QUOTE_MAX ? "..." : ""

static inline int emu_quote_length(struct emu_slice slice)
{
	return slice.length < EMU_QUOTE_MAX ? slice.length : EMU_QUOTE_MAX;
}

enum emu_param_type {
	EMU_NUMBER,	/* a whole number from min to max */
	EMU_DECIMAL,	/* at most max; and above 0, unless min is 0 */
	EMU_CHOICE,	/* one of choices, held as its index */
	EMU_GEOMETRY,	/* ENTRIES[xWAYS]; also 0, for none, if min is 0 */
};

struct emu_tlb_config;

struct emu_param {
	const char *key;		/* NULL ends a table of parameters */
	enum emu_param_type type;
	u64 initial;
	u64 min;
	u64 max;
	const char *const *choices;	/* ends with NULL */
	u64 initial_ways;		/* of an EMU_GEOMETRY */
	bool may_share;			/* an EMU_GEOMETRY may also be "shared" */
	bool may_halve;			/* an EMU_GEOMETRY may also be "half" */
	bool tacitly_shared;		/* "shared" is printed by leaving the key out */
	/* Optional, for a model: gives @initial where that depends on the TLB. */
	u64 (*initial_for)(const struct emu_tlb_config *tlb);
};

struct emu_value {
	u64 number;	/* of an EMU_GEOMETRY: its entries */
	u64 ways;	/* of an EMU_GEOMETRY: 0 if fully associative */
};

/* The value of @ways, with 0 entries, for a level whose pages go into another level. */
#define EMU_SHARED_WAYS		(~0ULL)
/* Like EMU_SHARED_WAYS, but the pages may use only half of the other level's ways. */
#define EMU_HALF_WAYS		(~1ULL)

static inline bool emu_geometry_is_shared(const struct emu_value *geometry)
{
	return geometry->ways == EMU_SHARED_WAYS;
}

static inline bool emu_geometry_is_half(const struct emu_value *geometry)
{
	return geometry->ways == EMU_HALF_WAYS;
}

static inline u64 emu_geometry_ways(const struct emu_value *geometry)
{
	return geometry->ways ? geometry->ways : geometry->number;
}

/* The values of a table of parameters, in the table's order. */
struct emu_settings {
	const struct emu_param *params;
	struct emu_value values[EMU_MAX_PARAMS];
	/* The key "name" exists only if this is set before parsing. */
	char name[EMU_MAX_NAME + 1];
	u32 given;	/* a bit for each key in the list that was parsed last */
};

/*
 * Makes @slice of @string if it is short and printable, so that any part of
 * it is safe to quote. All untrusted text passes through here first.
 */
int emu_spec_accept(const char *string, struct emu_slice *slice,
		    struct emu_text *error);

/*
 * Returns the part of @rest before its first @separator, and leaves the part after it in
 * @rest. If there is no separator, returns all of @rest and sets rest->start to NULL.
 */
struct emu_slice emu_slice_cut(struct emu_slice *rest, char separator);

/* Whether @slice spells the lower-case @word, in any letter case. */
bool emu_slice_is(struct emu_slice slice, const char *word);

/* Whether @text is valid as the group or the name in a "group.name value" line. */
bool emu_is_word(struct emu_slice text);

void emu_settings_init(struct emu_settings *settings,
		       const struct emu_param *params);

/* Applies "key=value,..."; a NULL list.start means that there is no list. */
int emu_settings_parse(struct emu_settings *settings, struct emu_slice list,
		       struct emu_text *error);

void emu_value_print(const struct emu_param *param, const struct emu_value *value,
		     struct emu_text *text);

/* Prints ":key=value,..." with every key but the tacit ones, as emu_settings_parse() reads it. */
void emu_settings_print(const struct emu_settings *settings,
			struct emu_text *text);

#endif /* TLBTRAP_SPEC_H */
