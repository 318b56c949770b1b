// SPDX-License-Identifier: GPL-2.0
/* Gives each walk to the rows of its mapping and its PC, and prints the rows. */
#include "profile.h"

/* A row with more than 1/HOT_SHARE of all walks is never purged to make room for a name. */
#define HOT_SHARE	64

static void set_mark(u64 *marks, size_t index)
{
	marks[index / 64] |= 1ULL << index % 64;
}

static bool is_marked(const u64 *marks, size_t index)
{
	return marks[index / 64] >> index % 64 & 1;
}

#define for_each_live_mapping(mapping, profile) \
	for (struct emu_mapping *mapping = (profile)->live.slots; \
	     mapping < (profile)->live.slots + (profile)->live.nr_slots; mapping++)

/* A buffer that is mapped again and again in one place adds up to one row. */
static struct emu_tally_key key_of(const struct emu_mapping *mapping)
{
	return (struct emu_tally_key){ mapping->start, mapping->end, mapping->name };
}

static void mapping_ended(void *context, const struct emu_mapping *mapping)
{
	struct emu_profile *profile = context;
	struct emu_tally_key key = key_of(mapping);

	if (mapping->walks)
		emu_tally_get(&profile->ended, &key)->walks += mapping->walks;
	emu_names_release(&profile->names, mapping->name);
}

int emu_profile_init(struct emu_profile *profile, struct emu_pool *pool)
{
	profile->live.ended = mapping_ended;
	profile->live.context = profile;
	if (emu_tally_init(&profile->pcs, EMU_PC_ROWS, &profile->names, pool) ||
	    emu_tally_init(&profile->ended, EMU_ENDED_ROWS, &profile->names, pool) ||
	    emu_mappings_init(&profile->live, pool) || emu_names_init(&profile->names, pool))
		return -ENOMEM;
	return 0;
}

static emu_out_of_line void count_unhinted_pc(struct emu_profile *profile, u16 *hint, u64 pc,
					      u64 weight)
{
	const struct emu_piece *piece = emu_mappings_find(&profile->live, pc);
	struct emu_tally_key key = { pc, 0, EMU_NAME_UNKNOWN };
	struct emu_tally_row *row;

	if (piece) {
		key.detail = pc - piece->mapping->start + piece->mapping->offset;
		key.name = piece->mapping->name;
	}
	row = emu_tally_get(&profile->pcs, &key);
	row->stamp = profile->stamp;
	row->walks += weight;
	*hint = row - profile->pcs.rows + 1;
}

static inline void count_pc(struct emu_profile *profile, u64 pc, u64 weight)
{
	u16 *hint = &profile->pc_hints[emu_hash(pc, EMU_PC_HINT_BITS)];

	if (*hint) {
		struct emu_tally_row *row = &profile->pcs.rows[*hint - 1];

		if (row->address == pc && row->stamp == profile->stamp) {
			row->walks += weight;
			return;
		}
	}
	count_unhinted_pc(profile, hint, pc, weight);
}

static emu_out_of_line void count_elsewhere(struct emu_profile *profile,
					    const struct emu_miss *miss, u64 weight)
{
	const struct emu_piece *piece = emu_mappings_find(&profile->live, miss->va);

	if (piece) {
		profile->recent = *piece;
		piece->mapping->walks += weight;
	}
	count_pc(profile, miss->pc, weight);
}

void emu_profile_walk(struct emu_profile *profile, const struct emu_miss *miss, u64 weight)
{
	profile->walks += weight;
	if (miss->va < profile->recent.start || miss->va >= profile->recent.end) {
		count_elsewhere(profile, miss, weight);
		return;
	}
	profile->recent.mapping->walks += weight;
	count_pc(profile, miss->pc, weight);
}

/* A search for rows that keep the names of files which are no longer mapped. */
struct purge {
	u64 mapped_names[EMU_NAME_BLOCKS / 64];
	u64 max_walks;
	bool spared;
};

static bool is_purged(void *context, const struct emu_tally_row *row)
{
	struct purge *purge = context;

	if (row->name < EMU_FIRST_STORED_NAME || is_marked(purge->mapped_names, row->name))
		return false;
	purge->spared |= row->walks > purge->max_walks;
	return row->walks <= purge->max_walks;
}

/* Purges the rows of unmapped files, the coldest first, until @string fits. */
static u16 add_name_by_force(struct emu_profile *profile, const char *string)
{
	struct purge purge = { .max_walks = 1 };
	u16 name;

	for_each_live_mapping(mapping, profile)
		if (mapping->pieces)
			set_mark(purge.mapped_names, mapping->name);
	do {
		purge.spared = false;
		emu_tally_sweep(&profile->ended, is_purged, &purge);
		emu_tally_sweep(&profile->pcs, is_purged, &purge);
		name = emu_names_add(&profile->names, string);
		purge.max_walks *= 2;
	} while (!name && purge.spared && purge.max_walks <= profile->walks / HOT_SHARE);
	return name ? name : EMU_NAME_UNNAMED;
}

static u16 add_name(struct emu_profile *profile, const struct emu_region *region)
{
	u16 name;

	switch (region->kind) {
	case EMU_REGION_ANONYMOUS:
		return EMU_NAME_ANONYMOUS;
	case EMU_REGION_HEAP:
		return EMU_NAME_HEAP;
	case EMU_REGION_STACK:
		return EMU_NAME_STACK;
	default:
		if (!region->name || !region->name[0])
			return EMU_NAME_UNNAMED;
		name = emu_names_add(&profile->names, region->name);
		return name ? name : add_name_by_force(profile, region->name);
	}
}

void emu_profile_region(struct emu_profile *profile, const struct emu_region *region)
{
	u16 name;

	if (region->start >= region->end)
		return;
	profile->stamp++;
	profile->recent.end = 0;

	emu_mappings_remove(&profile->live, region->start, region->end);
	if (region->change == EMU_REGION_GONE)
		return;
	name = add_name(profile, region);
	if (region->change == EMU_REGION_GROWN &&
	    emu_mappings_grow(&profile->live, region->start, region->end, name))
		emu_names_release(&profile->names, name);
	else
		emu_mappings_add(&profile->live, region->start, region->end,
				 region->kind == EMU_REGION_NAMED ? region->file_offset : 0, name);
}

void emu_profile_reset(struct emu_profile *profile)
{
	profile->walks = 0;
	profile->stamp++;
	emu_tally_sweep(&profile->pcs, NULL, NULL);
	emu_tally_sweep(&profile->ended, NULL, NULL);
	for_each_live_mapping(mapping, profile)
		mapping->walks = 0;
}

/* Prints @row with its walks scaled to a total of @all_walks, and returns the scaled walks. */
static u64 print_row(const struct emu_profile *profile, u64 all_walks, const char *kind,
		     const struct emu_tally_row *row, struct emu_text *text)
{
	u64 walks = profile->walks ? emu_mul_div(row->walks, all_walks, profile->walks) : 0;

	if (!walks)
		return 0;
	emu_print(text, "%s %llu 0x%llx 0x%llx ", kind, walks, row->address, row->detail);
	emu_names_print(&profile->names, row->name, text);
	emu_print(text, "\n");
	return walks;
}

static u64 print_mappings(const struct emu_profile *profile, u64 walks, struct emu_text *text)
{
	const struct emu_tally *ended = &profile->ended;
	u64 merged[EMU_ENDED_ROWS / 64] = { 0 };
	u64 printed = 0;

	for_each_live_mapping(mapping, profile) {
		const struct emu_tally_row *earlier;
		struct emu_tally_key key = key_of(mapping);
		struct emu_tally_row row = {
			.address = mapping->start,
			.detail = mapping->end,
			.walks = mapping->walks,
			.name = mapping->name,
		};

		if (!mapping->pieces || !mapping->walks)
			continue;
		earlier = emu_tally_find(ended, &key);
		if (earlier && !is_marked(merged, earlier - ended->rows)) {
			set_mark(merged, earlier - ended->rows);
			row.walks += earlier->walks;
		}
		printed += print_row(profile, walks, "mapping", &row, text);
	}
	for (size_t set = 0; set < emu_tally_sets(ended); set++)
		emu_tally_for_each_in_set(row, ended, set)
			if (!is_marked(merged, row - ended->rows))
				printed += print_row(profile, walks, "mapping", row, text);
	return printed;
}

void emu_profile_print(const struct emu_profile *profile, u64 walks, struct emu_text *text)
{
	u64 in_mappings = print_mappings(profile, walks, text), in_pcs = 0;

	for (size_t set = 0; set < emu_tally_sets(&profile->pcs); set++)
		emu_tally_for_each_in_set(row, &profile->pcs, set)
			in_pcs += print_row(profile, walks, "pc", row, text);
	emu_print(text, "other_mappings %llu\nother_pcs %llu\n", walks - in_mappings, walks - in_pcs);
}
