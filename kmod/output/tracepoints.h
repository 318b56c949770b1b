/* SPDX-License-Identifier: GPL-2.0 */
/* These events carry no physical addresses, as reading them takes less than CAP_SYS_ADMIN. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM tlbtrap

#if !defined(TLBTRAP_TRACEPOINTS_H) || defined(TRACE_HEADER_MULTI_READ)
#define TLBTRAP_TRACEPOINTS_H

#include <linux/tracepoint.h>

#include "record.h"

TRACE_DEFINE_ENUM(EMU_READ);
TRACE_DEFINE_ENUM(EMU_WRITE);
TRACE_DEFINE_ENUM(EMU_FETCH);
TRACE_DEFINE_ENUM(EMU_KERNEL);

TRACE_EVENT(tlbtrap_miss,
	TP_PROTO(pid_t process, const struct emu_miss *miss, bool walk, bool counted),
	TP_ARGS(process, miss, walk, counted),
	TP_STRUCT__entry(
		__field(u64, pc)
		__field(u64, va)
		__field(pid_t, process)
		__field(u8, page_shift)
		__field(u8, access)
		__field(bool, walk)
		__field(bool, counted)
	),
	TP_fast_assign(
		__entry->pc = miss->pc;
		__entry->va = miss->va;
		__entry->process = process;
		__entry->page_shift = miss->page_shift;
		__entry->access = miss->access;
		__entry->walk = walk;
		__entry->counted = counted;
	),
	TP_printk("process=%d pc=0x%llx va=0x%llx page_shift=%u access=%s walk=%d counted=%d",
		  __entry->process, __entry->pc, __entry->va, __entry->page_shift,
		  __print_symbolic(__entry->access, { EMU_READ, "read" }, { EMU_WRITE, "write" },
				   { EMU_FETCH, "fetch" }, { EMU_KERNEL, "kernel" }),
		  __entry->walk, __entry->counted)
);

TRACE_EVENT(tlbtrap_invalidation,
	TP_PROTO(pid_t process, const struct emu_invalidation *invalidation),
	TP_ARGS(process, invalidation),
	TP_STRUCT__entry(
		__field(u64, start)
		__field(u64, end)
		__field(pid_t, process)
		__field(u8, stride_shift)
		__field(bool, everything)
	),
	TP_fast_assign(
		__entry->start = invalidation->start;
		__entry->end = invalidation->end;
		__entry->process = process;
		__entry->stride_shift = invalidation->stride_shift;
		__entry->everything = invalidation->everything;
	),
	TP_printk("process=%d start=0x%llx end=0x%llx stride_shift=%u everything=%d",
		  __entry->process, __entry->start, __entry->end, __entry->stride_shift,
		  __entry->everything)
);

#endif /* TLBTRAP_TRACEPOINTS_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH output
#define TRACE_INCLUDE_FILE tracepoints
#include <trace/define_trace.h>
