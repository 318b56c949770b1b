// SPDX-License-Identifier: GPL-2.0
/* Hands each event to the emulator of its process, and keeps the counts of those that end. */
#include "processes.h"

#include <search.h>

#include "bursts.h"
#include "walks.h"

/* Both structs begin with their ID, which is the key of their trees. */
struct process {
	u32 pid;
	struct emu *emu;
	struct emu_thread *shared;
	struct listing *listing;	/* may be NULL */
	void *threads;			/* a tsearch() tree of threads with private TLBs */
	struct thread *last;		/* the thread of the last miss, or NULL */
	u32 nr_threads;
	struct bursts bursts;
};

struct thread {
	u32 id;
	struct emu_thread *emu;
};

static int compare_ids(const void *one, const void *other)
{
	const u32 *a = one, *b = other;

	return (*a > *b) - (*a < *b);
}

static void *find_id(void *const *tree, u32 id)
{
	void **node = tfind(&id, tree, compare_ids);

	return node ? *node : NULL;
}

static void free_thread(void *node)
{
	struct thread *thread = node;

	emu_thread_leave(thread->emu);
	emu_thread_destroy(thread->emu);
	free(thread);
}

static void free_process(void *node)
{
	struct process *process = node;

	tdestroy(process->threads, free_thread);
	emu_destroy(process->emu);
	bursts_end(&process->bursts);
	free(process);
}

static int start_thread(struct process *process, u32 id, struct tlbtrap_error *error)
{
	struct thread *thread;

	if (find_id(&process->threads, id))
		return trace_damaged(error, "thread %u starts twice", id);
	if (process->nr_threads == MAX_PRIVATE_THREADS)
		return trace_damaged(error, "over %d threads have a TLB", MAX_PRIVATE_THREADS);

	thread = malloc(sizeof(*thread));
	if (thread)
		*thread = (struct thread){ id, emu_thread_create(process->emu) };
	if (!thread || !thread->emu) {
		free(thread);
		return out_of_memory(error);
	}
	emu_thread_join(thread->emu);
	if (!tsearch(thread, &process->threads, compare_ids)) {
		free_thread(thread);
		return out_of_memory(error);
	}
	process->nr_threads++;
	return 0;
}

static int end_thread(struct process *process, u32 id, struct tlbtrap_error *error)
{
	struct thread *thread = find_id(&process->threads, id);

	if (!thread)
		return trace_damaged(error, "thread %u ends without having started", id);
	tdelete(thread, &process->threads, compare_ids);
	free_thread(thread);
	process->last = NULL;
	process->nr_threads--;
	return 0;
}

static int start_process(struct processes *all, u32 pid, struct tlbtrap_error *error)
{
	struct process *process;

	if (!pid || find_id(&all->alive, pid))
		return trace_damaged(error, "process %u cannot start here", pid);
	if (all->nr_alive == MAX_ALIVE)
		return trace_damaged(error, "over %d processes are alive", MAX_ALIVE);

	process = calloc(1, sizeof(*process));
	if (!process)
		return out_of_memory(error);
	process->pid = pid;
	if (create_emulator(&process->emu, all->config, error) ||
	    !tsearch(process, &all->alive, compare_ids)) {
		free_process(process);
		return out_of_memory(error);
	}
	process->shared = emu_shared_thread(process->emu);
	if (all->draws_bursts)
		bursts_start(&process->bursts, process->emu, all->nr_started);
	all->nr_started++;
	all->nr_alive++;
	if (all->nr_listed < MAX_LISTED) {
		process->listing = &all->listed[all->nr_listed++];
		process->listing->pid = pid;
	}
	return 0;
}

static int keep_profile(struct processes *all, const struct process *process)
{
	struct emu_text text = { NULL, 0, 0 };

	emu_print_profile(process->emu, &text);
	if (text.length >= MAX_PROFILE_BYTES - all->profile_bytes)
		return 0;
	text = (struct emu_text){ calloc(1, text.length + 1), text.length + 1, 0 };
	if (!text.buffer)
		return -ENOMEM;
	emu_print_profile(process->emu, &text);
	process->listing->profile = text.buffer;
	all->profile_bytes += text.size;
	return 0;
}

static int list_process(struct processes *all, const struct process *process, u64 now_ns)
{
	process->listing->values = counters_alloc(all->keys);
	if (!process->listing->values)
		return -ENOMEM;
	counters_add_all(all->keys, process->listing->values, process->emu, now_ns);
	return keep_profile(all, process);
}

static int end_process(struct processes *all, struct process *process, u64 now_ns,
		       struct tlbtrap_error *error)
{
	all->ended = all->ended ?: counters_alloc(all->keys);
	if (!all->ended || (process->listing && list_process(all, process, now_ns)))
		return out_of_memory(error);
	counters_add_all(all->keys, all->ended, process->emu, now_ns);
	all->burst_traps += process->bursts.traps;

	tdelete(process, &all->alive, compare_ids);
	free_process(process);
	all->last = NULL;
	all->nr_alive--;
	return 0;
}

static void reset_ended(struct processes *all)
{
	size_t size = counters_length(all->keys) * sizeof(u64);

	for (u32 i = 0; i < all->nr_listed; i++) {
		struct listing *listing = &all->listed[i];

		if (listing->values)
			memset(listing->values, 0, size);
		free(listing->profile);
		listing->profile = NULL;
	}
	if (all->ended)
		memset(all->ended, 0, size);
	all->profile_bytes = 0;
	all->resets++;
}

static inline void apply_miss(struct processes *all, struct process *process,
			      const struct emu_miss *miss)
{
	struct emu_thread *thread = process->shared;
	struct emu_page evicted;
	enum emu_lookup lookup;

	if (process->nr_threads) {
		if (!process->last || process->last->id != miss->thread)
			process->last = find_id(&process->threads, miss->thread);
		if (process->last)
			thread = process->last->emu;
	}
	if (all->config->sample) {
		if (all->draws_bursts) {
			bursts_miss(&process->bursts, thread, miss);
			return;
		}
		if (emu_is_in_gap(process->emu)) {
			emu_warm(thread, miss);
			return;
		}
	}
	lookup = emu_access(thread, miss, &evicted);
	emu_deliver(thread, miss, lookup);
	all->walks += lookup == EMU_WALK;
	if (all->outputs->walks && lookup == EMU_WALK)
		walks_add(all->outputs->walks, miss);
}

static int apply_other(struct processes *all, const struct emu_event *event,
		       struct tlbtrap_error *error)
{
	struct process *process;

	if (event->type == EMU_EVENT_PROCESS_START)
		return start_process(all, event->process, error);
	if (event->type == EMU_EVENT_CONTROL && event->control == EMU_RESET && !event->process) {
		reset_ended(all);
		return 0;
	}

	process = find_id(&all->alive, event->process);
	if (!process)
		return trace_damaged(error, "process %u is not alive for its event", event->process);
	all->last = process;

	switch (event->type) {
	case EMU_EVENT_MISS:
		apply_miss(all, process, event->miss);
		break;
	case EMU_EVENT_INVALIDATION:
		emu_invalidate(process->emu, event->invalidation, NULL);
		if (all->outputs->flushes)
			flushes_add(all->outputs->flushes, event->invalidation, all->walks);
		break;
	case EMU_EVENT_REGION:
		emu_region(process->emu, event->region);
		if (all->outputs->regions)
			regions_add(all->outputs->regions, event->region);
		break;
	case EMU_EVENT_WINDOW:
		emu_set_window(process->emu, event->window);
		break;
	case EMU_EVENT_CONTROL:
		emu_control(process->emu, event->control);
		if (all->draws_bursts && event->control == EMU_RESET)
			emu_sampler_restart(process->emu);
		break;
	case EMU_EVENT_MARK:
		emu_mark(process->emu, event->mark);
		break;
	case EMU_EVENT_THREAD_START:
		return start_thread(process, event->thread, error);
	case EMU_EVENT_THREAD_END:
		return end_thread(process, event->thread, error);
	case EMU_EVENT_PROCESS_END:
		return end_process(all, process, event->time_ns, error);
	case EMU_EVENT_PROCESS_START:
		break;
	}
	return 0;
}

int processes_apply(struct processes *all, const struct emu_event *event,
		    struct tlbtrap_error *error)
{
	if (event->type != EMU_EVENT_MISS || !all->last || all->last->pid != event->process)
		return apply_other(all, event, error);
	apply_miss(all, all->last, event->miss);
	return 0;
}

struct reading {
	u64 now_ns;
	u64 *values;
};

static void read_process(const void *node, VISIT visit, void *context)
{
	const struct process *process = *(void *const *)node;
	const struct reading *reading = context;

	if (visit == leaf || visit == postorder)
		emu_add_values(reading->values, process->emu, reading->now_ns);
}

void processes_read(struct processes *all, u64 now_ns, u64 *values)
{
	struct reading reading = { now_ns, values };

	for (size_t i = 0; i < all->keys->count; i++)
		values[i] = all->ended ? all->ended[i] : 0;
	twalk_r(all->alive, read_process, &reading);
}

void processes_free(struct processes *all)
{
	tdestroy(all->alive, free_process);
	free(all->ended);
	for (u32 i = 0; i < all->nr_listed; i++) {
		free(all->listed[i].values);
		free(all->listed[i].profile);
	}
}
