// SPDX-License-Identifier: GPL-2.0
/* The module's side of the sampler: carries out its changes, and puts its marks into the trace. */
#include "trap.h"
#include "watching.h"

/*
 * While counting is stopped, this many traps keep the TLBs warm, and then the process sleeps. Each
 * waking adds the walks that refill empty TLBs, so the limit grows fourfold with each waking.
 */
#define TRAPS_WHILE_STOPPED	250000ULL

static void record_mark(void *process, const struct emu_mark *mark)
{
	struct emu_event event = { .type = EMU_EVENT_MARK, .mark = mark };

	process_record(process, &event);
}

static void repoison(void *context, bool rewatch)
{
	struct tlbtrap_process *process = context;

	if (rewatch) {
		watching_changed(process);
	} else {
		residency_poison_thread(process, process->threads.active);
		process->flush_owed = true;
	}
}

void sampling_start(struct tlbtrap_process *process, u64 ordinal)
{
	struct emu_sampler_engine engine = { record_mark, repoison, process };

	guard(process)(process);

	emu_sampler_start(process->emu, &engine, ordinal);
}

void sampling_note_stopped_trap(struct tlbtrap_process *process)
{
	if (process->starting ||
	    ++process->traps_stopped < TRAPS_WHILE_STOPPED << 2 * process->wakings)
		return;
	WRITE_ONCE(process->asleep, true);
	watching_changed(process);
}

/*
 * Empties the TLBs, which went stale during the sleep. Counting is still stopped, so this
 * flush is not counted.
 */
void sampling_resume(struct tlbtrap_process *process)
{
	if (!process->traps_stopped)
		return;
	process->wakings++;
	trap_empty_tlbs(process);
	process->threads.active = &process->threads.stranger;
	emu_sampler_resume(process->emu);
}
