// SPDX-License-Identifier: GPL-2.0
/* The B-tree's search, insertion and removal. None recurses: the kernel's stack is small. */
#include "range_table.h"

#define MAX_RANGES	4
#define MIN_RANGES	(MAX_RANGES / 2)
/* The height of a tree of EMU_MAX_TABLE_RANGES ranges, with every node half full. */
#define MAX_HEIGHT	11

struct listed_range {
	u64 start;
	u64 end;
};

/* A node has room for one range too many, which it holds until it is split. */
struct emu_range_node {
	struct listed_range ranges[MAX_RANGES + 1];
	u16 children[MAX_RANGES + 2];	/* all 0 in a leaf */
	u16 count;
};

/* From the root down: each node, and the range or the child that was chosen in it. */
struct tree_path {
	u32 length;
	struct tree_step {
		struct emu_range_node *node;
		u32 at;
	} steps[MAX_HEIGHT];
};

int emu_range_table_init(struct emu_range_table *table, u32 capacity, struct emu_pool *pool)
{
	table->capacity = capacity;
	table->nodes = emu_pool_alloc(pool, (capacity / MIN_RANGES + 2) * sizeof(*table->nodes));
	return table->nodes ? 0 : -ENOMEM;
}
EMU_EXPORT(emu_range_table_init);

static u16 new_node(struct emu_range_table *table)
{
	u16 number = table->spare ?: ++table->made;

	if (table->spare)
		table->spare = table->nodes[number].children[0];
	table->nodes[number].count = 0;
	table->nodes[number].children[0] = 0;
	return number;
}

static void free_node(struct emu_range_table *table, u16 number)
{
	table->nodes[number].children[0] = table->spare;
	table->spare = number;
}

/* Returns a range that overlaps @wanted, or NULL with @path at the place for it in a leaf. */
static struct listed_range *find(struct emu_range_table *table, struct listed_range wanted,
				 struct tree_path *path)
{
	path->length = 0;
	for (u16 number = table->root; number;) {
		struct emu_range_node *node = &table->nodes[number];
		u32 at = 0;

		while (at < node->count && node->ranges[at].end <= wanted.start)
			at++;
		path->steps[path->length++] = (struct tree_step){ node, at };
		if (at < node->count && node->ranges[at].start < wanted.end)
			return &node->ranges[at];
		number = node->children[at];
	}
	return NULL;
}

/* Inserts @range at index @at, with @child just after it. */
static void put(struct emu_range_node *node, u32 at, struct listed_range range, u16 child)
{
	for (u32 i = node->count++; i > at; i--) {
		node->ranges[i] = node->ranges[i - 1];
		node->children[i + 1] = node->children[i];
	}
	node->ranges[at] = range;
	node->children[at + 1] = child;
}

/* Removes the range at index @at, and the child just after it. */
static void take(struct emu_range_node *node, u32 at)
{
	for (node->count--; at < node->count; at++) {
		node->ranges[at] = node->ranges[at + 1];
		node->children[at + 1] = node->children[at + 2];
	}
}

/* Adds @from's ranges, from number @first on, to the end of @to. */
static void append(struct emu_range_node *to, const struct emu_range_node *from, u32 first)
{
	for (u32 i = first; i < from->count; i++)
		put(to, to->count, from->ranges[i], from->children[i + 1]);
}

static void insert(struct emu_range_table *table, struct tree_path *path, struct listed_range range)
{
	u16 right = 0, old_root = table->root;

	table->ranges++;
	while (path->length) {
		struct tree_step step = path->steps[--path->length];

		put(step.node, step.at, range, right);
		if (step.node->count <= MAX_RANGES)
			return;
		range = step.node->ranges[MIN_RANGES];
		right = new_node(table);
		table->nodes[right].children[0] = step.node->children[MIN_RANGES + 1];
		append(&table->nodes[right], step.node, MIN_RANGES + 1);
		step.node->count = MIN_RANGES;
	}
	table->root = new_node(table);
	table->nodes[table->root].children[0] = old_root;
	put(&table->nodes[table->root], 0, range, right);
}

/* Mends a child with too few ranges, on either side of @parent's range number @at. */
static void rebalance(struct emu_range_table *table, struct emu_range_node *parent, u32 at)
{
	struct emu_range_node *left = &table->nodes[parent->children[at]];
	struct emu_range_node *right = &table->nodes[parent->children[at + 1]];

	if (left->count > MIN_RANGES) {
		put(right, 0, parent->ranges[at], right->children[0]);
		right->children[0] = left->children[left->count];
		parent->ranges[at] = left->ranges[--left->count];
		return;
	}

	put(left, left->count, parent->ranges[at], right->children[0]);
	if (right->count > MIN_RANGES) {
		parent->ranges[at] = right->ranges[0];
		right->children[0] = right->children[1];
		take(right, 0);
	} else {
		append(left, right, 0);
		free_node(table, parent->children[at + 1]);
		take(parent, at);
	}
}

/* @path ends at @range. */
static void erase(struct emu_range_table *table, struct tree_path *path, struct listed_range *range)
{
	struct tree_step *last = &path->steps[path->length - 1];
	struct emu_range_node *root = path->steps[0].node;

	/* A range in an inner node is replaced by its predecessor, which is in a leaf. */
	if (last->node->children[0]) {
		while (last->node->children[0]) {
			struct emu_range_node *child = &table->nodes[last->node->children[last->at]];

			*++last = (struct tree_step){ child, child->count };
		}
		*range = last->node->ranges[--last->at];
	}
	take(last->node, last->at);
	table->ranges--;

	for (; last > path->steps && last->node->count < MIN_RANGES; last--)
		rebalance(table, last[-1].node, last[-1].at ? last[-1].at - 1 : 0);
	if (!root->count) {
		u16 only_child = root->children[0];

		free_node(table, table->root);
		table->root = only_child;
	}
}

u32 emu_range_table_fetch(struct emu_range_table *table, u64 start, u64 end, bool *listed)
{
	struct listed_range wanted = { start, end }, *found;
	struct tree_path path;

	for (;;) {
		found = find(table, wanted, &path);
		*listed = found && found->start == start && found->end == end;
		if (*listed || (!found && table->ranges == table->capacity))
			return path.length;
		if (found)
			erase(table, &path, found);
		else
			insert(table, &path, wanted);
	}
}
EMU_EXPORT(emu_range_table_fetch);

void emu_range_table_remove(struct emu_range_table *table, u64 start, u64 end)
{
	struct listed_range gone = { start, end }, *found;
	struct tree_path path;

	while (start < end && (found = find(table, gone, &path)))
		erase(table, &path, found);
}
EMU_EXPORT(emu_range_table_remove);
