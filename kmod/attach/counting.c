// SPDX-License-Identifier: GPL-2.0
/*
 * Starts, stops, reads and freezes one process's counters. Callers hold att->lock, except
 * those of process_record().
 */
#include <linux/slab.h>

#include "process.h"
#include "sampling/sampler.h"

/*
 * Misses, invalidations and marks come by the million, so they use the cheap time of the
 * last timer tick. That clock waits for the timekeeper's update, though, so it is avoided
 * when page faults are disabled: a tracer may have trapped from inside the update.
 */
static u64 time_of(const struct attachment *att, const struct emu_event *event)
{
	if ((event->type == EMU_EVENT_MISS || event->type == EMU_EVENT_INVALIDATION ||
	     event->type == EMU_EVENT_MARK) && !pagefault_disabled())
		return max(ktime_get_coarse_ns(), att->start_ns) - att->start_ns;
	return event->time_ns ?: attachment_now(att);
}

/*
 * Adds an event to the trace, if there is one. Needs process->lock, so that events
 * are in the order in which the emulator saw them.
 */
void process_record(struct tlbtrap_process *process, struct emu_event *event)
{
	if (!process->ring)
		return;

	event->process = process->pid;
	event->time_ns = time_of(process->att, event);
	/*
	 * Pause only this process's own tasks. Others, such as kswapd, must not wait for
	 * the reader.
	 */
	if (ring_write(process->ring, event) && current->mm &&
	    rcu_access_pointer(current->mm->tlbtrap) == process)
		tlbtrap_request_pause();
}

void process_announce(struct tlbtrap_process *process)
{
	struct emu_event event = { .type = EMU_EVENT_PROCESS_START, .parent = process->parent };

	guard(process)(process);

	process_record(process, &event);
}

void process_control(struct tlbtrap_process *process, enum emu_control action)
{
	struct emu_event event = { .type = EMU_EVENT_CONTROL, .control = action };

	guard(process)(process);

	if (action == EMU_RESET) {
		memset(process->counts, 0, NR_EVENT_COUNTERS * sizeof(*process->counts));
		atomic64_set(&process->untrappable, 0);
	} else {
		WRITE_ONCE(process->counting, action == EMU_START);
	}
	if (action == EMU_START) {
		process->starting = false;
		process->traps_stopped = 0;
	}
	emu_control(process->emu, action);
	process_record(process, &event);
	if (action != EMU_RESET)
		return;
	process->walks_reported = 0;
	if (process->sampled)
		emu_sampler_restart(process->emu);
}

/*
 * Adds the walks since the last call to att->walks. At the limit, stops counting and
 * returns true.
 */
bool process_reaches_limit(struct tlbtrap_process *process)
{
	struct emu_event event = { .type = EMU_EVENT_CONTROL, .control = EMU_STOP };
	struct attachment *att = process->att;
	u64 walks, gained;

	if (!process->counting)
		return false;
	walks = emu_walks(process->emu);
	gained = walks - process->walks_reported;
	process->walks_reported = walks;
	if ((u64)atomic64_add_return(gained, &att->walks) < att->setup->stop_after)
		return false;
	WRITE_ONCE(process->counting, false);
	emu_control(process->emu, EMU_STOP);
	process_record(process, &event);
	return true;
}

static void add_live_counts(struct tlbtrap_process *process, struct reading *sum, u64 now_ns)
{
	u64 untrappable = atomic64_read(&process->untrappable);

	for (unsigned int i = 0; i < NR_COUNTERS; i++)
		sum->own[i] += process->counts[i];
	sum->own[TRAPS] += untrappable;
	sum->own[TRAPS_UNTRAPPABLE] += untrappable;
	reading_add_emu(sum, process->emu, now_ns);
}

/* Adds the counters to @sum. They are read under one hold of the lock, so they are consistent. */
void process_read(struct tlbtrap_process *process, struct reading *sum)
{
	if (process->finished) {
		reading_add(sum, process->final, process->att->setup);
		return;
	}

	guard(process)(process);

	add_live_counts(process, sum, attachment_now(process->att));
}

static size_t keep_profile(struct tlbtrap_process *process, size_t room)
{
	struct emu_text text = {};

	if (!room)
		return 0;
	emu_print_profile(process->emu, &text);
	if (text.length >= room)
		return 0;

	text = (struct emu_text) { .size = text.length + 1 };
	text.buffer = kvzalloc(text.size, GFP_KERNEL | __GFP_NOWARN);
	if (!text.buffer)
		return 0;
	emu_print_profile(process->emu, &text);
	process->profile = text.buffer;
	return text.size;
}

/* Takes a disarmed process's last reading. Returns the bytes that its profile keeps. */
size_t process_freeze(struct tlbtrap_process *process, size_t profile_room)
{
	struct emu_event event = {
		.type = EMU_EVENT_PROCESS_END,
		.time_ns = attachment_now(process->att),
	};

	scoped_guard(process, process) {
		add_live_counts(process, process->final, event.time_ns);
		process_record(process, &event);
	}
	process->final->footprint = process->footprint->counts;
	WRITE_ONCE(process->finished, true);
	return keep_profile(process, profile_room);
}

/* Resets the counters of a finished process. */
void process_forget_counts(struct tlbtrap_process *process)
{
	reading_reset(process->final, process->att->setup);
	kvfree(process->profile);
	process->profile = NULL;
}
