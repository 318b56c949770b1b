// SPDX-License-Identifier: GPL-2.0
/* Loading and attaching the BPF programs, and reading their maps. */
#include <sys/utsname.h>

#include <bpf/libbpf.h>

#include "../../common/bpf/embed.h"
#include "unmovable.h"

#define MAX_LINKS	5
#define VERSION(major, minor)	((major) << 8 | (minor))

__asm__(PROGRAMS_FROM("unmovable.bpf.o"));

static struct bpf_object *object;
static struct bpf_link *links[MAX_LINKS];
static size_t nr_links;

static int kernel_version(void)
{
	struct utsname names;
	int major, minor;

	if (uname(&names) || sscanf(names.release, "%d.%d", &major, &minor) != 2)
		return 0;
	return VERSION(major, minor);
}

static void keep(struct bpf_link *link, const char *place)
{
	if (!link)
		die("cannot probe %s: %m", place);
	links[nr_links++] = link;
}

static void attach(const char *name, const char *place)
{
	keep(bpf_program__attach(bpf_object__find_program_by_name(object, name)), place);
}

static bool attach_to_bulk(void)
{
	const char *function = symbol_exists("__alloc_pages_bulk") ? "__alloc_pages_bulk" :
								     "alloc_pages_bulk_noprof";

	/* From Linux 6.14 on, the array is passed in a different argument. */
	if (kernel_version() >= VERSION(6, 14) || !symbol_exists(function))
		return false;
	for (int on_return = 1; on_return >= 0; on_return--) {
		const char *name = on_return ? "bulk_returns" : "bulk_starts";

		keep(bpf_program__attach_kprobe(bpf_object__find_program_by_name(object, name),
						on_return, function), function);
	}
	return true;
}

bool probes_attach(uint64_t end_frame)
{
	if (kernel_version() < VERSION(5, 18))
		die("this needs Linux 5.18 or later");
	libbpf_set_print(NULL);
	object = bpf_object__open_mem(programs_start, programs_size, NULL);
	if (!object ||
	    bpf_map__set_max_entries(bpf_object__find_map_by_name(object, "rows"),
				     divide_up(end_frame, ROW_FRAMES)) ||
	    bpf_object__load(object))
		die("cannot load the probes, which need root and CONFIG_BPF_EVENTS: %m");

	/* Attach the probes of frees first, so that no labelled page's release can be missed. */
	attach("page_struct_freed", "mm_page_free");
	attach("page_freed", "mm_page_free");
	attach("page_allocated", "mm_page_alloc");
	return attach_to_bulk();
}

void probes_detach(void)
{
	while (nr_links)
		bpf_link__destroy(links[--nr_links]);
}

static bool look_up(const char *map, __u32 key, void *value, size_t size)
{
	return !bpf_map__lookup_elem(bpf_object__find_map_by_name(object, map), &key, sizeof(key),
				     value, size, 0);
}

unsigned int label_of(uint64_t frame)
{
	static uint64_t cached = UINT64_MAX;
	static struct row row;

	if (cached != frame / ROW_FRAMES) {
		cached = frame / ROW_FRAMES;
		/* Memory that was added meanwhile has no row. */
		if (!look_up("rows", cached, &row, sizeof(row)))
			memset(&row, 0, sizeof(row));
	}
	return row.labels[frame % ROW_FRAMES];
}

enum source source_of_label(unsigned int label)
{
	static uint8_t known[MAX_STACKS];	/* the source, plus 1 */
	unsigned int id = label - LABEL_FIRST_STACK;
	const char *functions[STACK_DEPTH];
	uint64_t stack[STACK_DEPTH];
	size_t depth = 0;

	if (!known[id]) {
		if (!look_up("stacks", id, stack, sizeof(stack)))
			die("cannot read a stack: %m");
		for (; depth < STACK_DEPTH && stack[depth]; depth++)
			functions[depth] = symbol_at(stack[depth] - 1);
		known[id] = source_of(functions, depth) + 1;
	}
	return known[id] - 1;
}
