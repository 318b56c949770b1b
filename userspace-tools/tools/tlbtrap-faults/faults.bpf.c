// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel's side of tlbtrap-faults. It reads no kernel structure, so it needs no BTF: a
 * task is known by its address alone. Counters and histograms are per CPU, and kprobe
 * programs do not nest on a CPU, so they need no atomics.
 */
#include <stdbool.h>
#include <linux/bpf.h>
#include <linux/ptrace.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "../../common/bpf/declare_map.h"
#include "maps.h"

#define MAX_TASKS 16384

/* Values of Linux's enum fault_flag and vm_fault_t, which no exported header has. */
#define FLAG_WRITE		0x001
#define FLAG_TRIED		0x020
#define FLAG_USER		0x040
#define FLAG_INSTRUCTION	0x100
#define RESULT_MAJOR		0x004
#define RESULT_RETRY		0x400
#define RESULT_ERRORS		0x873

struct task_state {
	__u64 call_start_ns;		/* 0 outside a real fault's handle_mm_fault() */
	__u64 population_start_ns;	/* 0 outside a population */
	__u64 address;
	__u64 earlier_calls_ns;		/* time in this fault's earlier tries */
	__u32 flags;
	bool retrying;
};

/* The first process's ID; while it is 0, no event starts. */
MAP(BPF_MAP_TYPE_ARRAY, __u32, __u32, 1) target SEC(".maps");
MAP(BPF_MAP_TYPE_HASH, __u64, struct task_state, MAX_TASKS) tasks SEC(".maps");
MAP(BPF_MAP_TYPE_PERCPU_ARRAY, __u32, __u64, NR_COUNTERS) counters SEC(".maps");
MAP(BPF_MAP_TYPE_PERCPU_ARRAY, __u32, struct histogram, NR_SERIES) histograms SEC(".maps");

char program_license[] SEC("license") = "GPL";

static __always_inline void count(__u32 counter)
{
	__u64 *value = bpf_map_lookup_elem(&counters, &counter);

	if (value)
		++*value;
}

static __always_inline void record(__u32 series, __u64 ns)
{
	struct histogram *histogram = bpf_map_lookup_elem(&histograms, &series);

	if (histogram)
		histogram_add(histogram, ns);
}

static __always_inline void follow(__u64 task)
{
	struct task_state fresh = {};

	if (bpf_map_update_elem(&tasks, &task, &fresh, BPF_ANY))
		count(LOST_TASKS);
}

static __always_inline struct task_state *known_state(void)
{
	__u64 task = bpf_get_current_task();

	return bpf_map_lookup_elem(&tasks, &task);
}

/* NULL for a task that is not measured. The first process's threads join when first seen. */
static __always_inline struct task_state *current_state(void)
{
	__u32 first = 0, *pid = bpf_map_lookup_elem(&target, &first);
	struct task_state *state;

	if (!pid || !*pid)
		return NULL;
	state = known_state();
	if (state || *pid != bpf_get_current_pid_tgid() >> 32)
		return state;
	follow(bpf_get_current_task());
	return known_state();
}

SEC("raw_tp/sched_process_fork")
int task_forks(struct bpf_raw_tracepoint_args *context)
{
	if (current_state())
		follow(context->args[1]);
	return 0;
}

SEC("raw_tp/sched_process_exit")
int task_exits(struct bpf_raw_tracepoint_args *context)
{
	__u64 task = context->args[0];

	bpf_map_delete_elem(&tasks, &task);
	return 0;
}

SEC("kprobe/handle_mm_fault")
int fault_starts(struct pt_regs *context)
{
	struct task_state *state = current_state();
	__u64 address = PT_REGS_PARM2(context);
	__u32 flags = PT_REGS_PARM3(context);

	if (!state)
		return 0;
	/* A call without registers is no fault: the kernel is populating or pinning pages. */
	if (!PT_REGS_PARM4(context)) {
		state->call_start_ns = 0;
		return 0;
	}
	if (!state->retrying || state->address != address) {
		state->earlier_calls_ns = 0;
		if (flags & FLAG_INSTRUCTION)
			count(INSTRUCTION_FAULTS);
		else
			count(flags & FLAG_WRITE ? WRITE_FAULTS : READ_FAULTS);
		if (!(flags & FLAG_USER))
			count(KERNEL_MODE_FAULTS);
	}
	state->retrying = false;
	state->address = address;
	state->flags = flags;
	state->call_start_ns = bpf_ktime_get_ns();
	return 0;
}

SEC("kretprobe/handle_mm_fault")
int fault_returns(struct pt_regs *context)
{
	__u64 ns = bpf_ktime_get_ns();
	struct task_state *state = known_state();
	__u32 result = PT_REGS_RC(context);

	if (!state || !state->call_start_ns)
		return 0;
	ns += state->earlier_calls_ns - state->call_start_ns;
	state->call_start_ns = 0;

	/* As in getrusage(), a retried fault counts once, and is major if it had to wait. */
	if (result & RESULT_RETRY) {
		state->retrying = true;
		state->earlier_calls_ns = ns;
		count(RETRIES);
		return 0;
	}
	if (result & RESULT_ERRORS)
		count(FAILED_FAULTS);
	else if (result & RESULT_MAJOR || state->flags & FLAG_TRIED)
		count(MAJOR_FAULTS);
	record(FAULT_TIMES, ns);
	return 0;
}

/* The tool attaches these two, to each copy of the function that it finds. */
SEC("kprobe")
int population_starts(struct pt_regs *context)
{
	struct task_state *state = current_state();

	if (state) {
		count(POPULATIONS);
		state->population_start_ns = bpf_ktime_get_ns();
	}
	return 0;
}

SEC("kretprobe")
int population_returns(struct pt_regs *context)
{
	__u64 now_ns = bpf_ktime_get_ns();
	struct task_state *state = known_state();

	if (state && state->population_start_ns) {
		record(POPULATION_TIMES, now_ns - state->population_start_ns);
		state->population_start_ns = 0;
	}
	return 0;
}
