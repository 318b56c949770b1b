// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel's side of tlbtrap-unmovable: labels each frame with the stack that allocated
 * it. It reads no kernel structure, so it needs no BTF.
 */
#include <linux/bpf.h>
#include <linux/ptrace.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "../../common/bpf/declare_map.h"
#include "labels.h"

/* Linux's values on x86-64, which no exported header has. */
#define MIGRATE_MOVABLE		1
#define GFP_MOVABLE		0x8
#define PAGE_STRUCT_BYTES	64
#define MEMORY_MAP_ALIGNMENT	(1UL << 30)

#define MAX_BULK_PAGES		512
#define MAX_BULK_CALLS		1024

/* The formats of mm_page_alloc and mm_page_free. The second ends with the order. */
struct page_event {
	__u64 common;
	__u64 pfn;
	__u32 order;
	/* This field had 32 bits before Linux 5.18, so @migratetype lay elsewhere. */
	__u64 gfp;
	__s32 migratetype;
};

struct bulk_call {
	__u64 array;
	__u32 label;
};

/* A bulk allocation gives struct pages. Any free reveals the base that turns them into frames. */
struct memory_map {
	__u64 last_freed;
	__u64 base;
};

/* The tool sets the number of rows. */
MAP(BPF_MAP_TYPE_ARRAY, __u32, struct row, 1) rows SEC(".maps");
MAP(BPF_MAP_TYPE_LRU_HASH, __u64, struct bulk_call, MAX_BULK_CALLS) bulk_calls SEC(".maps");
MAP(BPF_MAP_TYPE_ARRAY, __u32, struct memory_map, 1) memory_maps SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_STACK_TRACE);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, STACK_DEPTH * sizeof(__u64));
	__uint(max_entries, MAX_STACKS);
} stacks SEC(".maps");

char program_license[] SEC("license") = "GPL";

static __always_inline struct row *row_of(__u64 pfn)
{
	__u32 number = pfn / ROW_FRAMES;

	return pfn >> 42 ? NULL : bpf_map_lookup_elem(&rows, &number);
}

static __always_inline void set_labels(__u64 pfn, __u32 order, __u16 label)
{
	struct row *row = row_of(pfn);

	/* Skip a huge page whose first frame has no label, so that it costs only one look-up. */
	if (!row || (label == LABEL_RELEASED && order >= 9 && row->labels[pfn % ROW_FRAMES] <= label))
		return;
	for (__u32 i = 0; i < ROW_FRAMES && !(i >> order); i++)
		row->labels[(pfn + i) % ROW_FRAMES] = label;
}

static __always_inline __u16 stack_label(void *context)
{
	long id = bpf_get_stackid(context, &stacks, 0);

	return id < 0 ? LABEL_NO_STACK : LABEL_FIRST_STACK + id;
}

static __always_inline struct memory_map *get_memory_map(void)
{
	__u32 only = 0;

	return bpf_map_lookup_elem(&memory_maps, &only);
}

SEC("tracepoint/kmem/mm_page_alloc")
int page_allocated(struct page_event *event)
{
	set_labels(event->pfn, event->order,
		   event->migratetype == MIGRATE_MOVABLE ? LABEL_RELEASED : stack_label(event));
	return 0;
}

SEC("raw_tracepoint/mm_page_free")
int page_struct_freed(struct bpf_raw_tracepoint_args *arguments)
{
	struct memory_map *map = get_memory_map();

	if (map && !map->base)
		map->last_freed = arguments->args[0];
	return 0;
}

SEC("tracepoint/kmem/mm_page_free")
int page_freed(struct page_event *event)
{
	struct memory_map *map = get_memory_map();

	/* If another CPU ran between the two programs, the base is misaligned, and is dropped. */
	if (map && !map->base) {
		__u64 base = map->last_freed - event->pfn * PAGE_STRUCT_BYTES;

		map->base = base % MEMORY_MAP_ALIGNMENT ? 0 : base;
	}
	set_labels(event->pfn, event->order, LABEL_RELEASED);
	return 0;
}

/* vmalloc() and network cards take their pages in bulk, which has no tracepoint. */
SEC("kprobe")
int bulk_starts(struct pt_regs *registers)
{
	struct bulk_call call = { .array = registers->r9 };
	__u64 task = bpf_get_current_task();

	call.label = PT_REGS_PARM1(registers) & GFP_MOVABLE ? LABEL_RELEASED : stack_label(registers);
	bpf_map_update_elem(&bulk_calls, &task, &call, BPF_ANY);
	return 0;
}

SEC("kretprobe")
int bulk_returns(struct pt_regs *registers)
{
	__u64 task = bpf_get_current_task(), count = PT_REGS_RC(registers), page;
	struct bulk_call *call = bpf_map_lookup_elem(&bulk_calls, &task);
	struct memory_map *map = get_memory_map();

	if (!call || !map || !map->base)
		return 0;
	for (__u32 i = 0; i < MAX_BULK_PAGES && i < count; i++) {
		struct row *row;

		if (bpf_probe_read_kernel(&page, sizeof(page), (__u64 *)call->array + i))
			break;
		page = (page - map->base) / PAGE_STRUCT_BYTES;
		row = row_of(page);
		if (row)
			row->labels[page % ROW_FRAMES] = call->label;
	}
	bpf_map_delete_elem(&bulk_calls, &task);
	return 0;
}
