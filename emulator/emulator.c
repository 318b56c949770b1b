// SPDX-License-Identifier: GPL-2.0
/* The emulator's entry points, which hand each record to the TLBs, the models and the profile. */
#include "instance.h"

static inline void feed(struct emu_model *model, const struct emu_miss *miss, bool walked)
{
	if (model->needs & EMU_NEEDS_L1_MISSES)
		model->config->ops->l1_miss(model, miss);
	if (walked)
		model->walk(model, miss);
}

/* Call this before a model sees any other record, and before its counters are read. */
static emu_out_of_line void feed_batch(struct emu *emu)
{
	struct emu_batch *batch = emu->batch;

	if (!batch || !batch->count)
		return;
	for (u32 i = 0; i < emu->setup->nr_models; i++)
		for (struct emu_waiting_miss *one = batch->waiting;
		     one < batch->waiting + batch->count; one++)
			feed(&one->thread->models[i], &one->miss, one->walked);
	batch->count = 0;
}

static void add_to_batch(struct emu_batch *batch, struct emu_thread *thread,
			 const struct emu_miss *miss, bool walked)
{
	u32 index = batch->count++;

	batch->waiting[index] = (struct emu_waiting_miss){ *miss, thread, walked };
	if (miss->nested) {
		batch->nested[index] = *miss->nested;
		batch->waiting[index].miss.nested = &batch->nested[index];
	}
}

struct emu_thread *emu_shared_thread(struct emu *emu)
{
	return &emu->shared;
}

void emu_thread_join(struct emu_thread *thread)
{
	thread->next = &thread->emu->shared;
	thread->previous = thread->next->previous;
	thread->previous->next = thread;
	thread->next->previous = thread;
	if (thread->sampler)
		thread->sampler->burst = thread->emu->sampler->burst;
}

void emu_thread_leave(struct emu_thread *thread)
{
	feed_batch(thread->emu);
	thread->previous->next = thread->next;
	thread->next->previous = thread->previous;
	thread->next = thread;
	thread->previous = thread;
}

enum emu_lookup emu_access(struct emu_thread *thread, const struct emu_miss *miss,
			   struct emu_page *evicted)
{
	return emu_tlb_access(&thread->tlb, miss, evicted);
}

u32 emu_needs(const struct emu *emu)
{
	return emu->needs;
}

void emu_deliver(struct emu_thread *thread, const struct emu_miss *miss, enum emu_lookup lookup)
{
	struct emu *emu = thread->emu;
	bool walked = lookup == EMU_WALK;

	if (!walked && (lookup == EMU_RESIDENT || !(emu->needs & EMU_NEEDS_L1_MISSES)))
		return;
	if (walked && !emu->stopped && emu->setup->weight)
		emu_profile_walk(&emu->profile, miss, emu->setup->weight);

	if (!emu->batch) {
		emu_for_each_model(model, thread)
			feed(model, miss, walked);
		return;
	}
	add_to_batch(emu->batch, thread, miss, walked);
	if (emu->batch->count == EMU_BATCH_MISSES)
		feed_batch(emu);
}

void emu_warm(struct emu_thread *thread, const struct emu_miss *miss)
{
	emu_tlb_warm(&thread->tlb, miss);
	emu_deliver(thread, miss, emu_miss_is_data(miss) ? EMU_WALK : EMU_FILLED);
}

bool emu_is_in_gap(const struct emu *emu)
{
	return emu->estimates && emu->estimates->phase == EMU_MARK_GAP;
}

void emu_skip(struct emu *emu, s64 walks)
{
	emu_for_each_model(model, &emu->shared)
		if (model->config->ops->skip)
			model->config->ops->skip(model, walks);
}

static emu_out_of_line void skip_walks(struct emu *emu)
{
	u64 uncounted = emu_estimates_added(emu->estimates, EMU_TLB_WALKS);

	/* The estimate can be revised downwards. The models' clock then waits until it recovers. */
	if (uncounted <= emu->skipped)
		return;
	emu_skip(emu, uncounted - emu->skipped);
	emu->skipped = uncounted;
}

void emu_catch_up(struct emu *emu)
{
	feed_batch(emu);
	if (emu->estimates)
		skip_walks(emu);
	if (emu->stopped)
		memcpy(emu->counters, emu->at_stop, emu->nr_counters * sizeof(u64));
}

static emu_out_of_line void mark_schedule(struct emu *emu, const struct emu_mark *mark)
{
	struct emu_thread *thread = &emu->shared;

	emu_catch_up(emu);
	emu_estimates_mark(emu->estimates, mark, emu->counters);
	if (mark->kind == EMU_MARK_COUNTING)
		emu->setup->weight = mark->value;
	else if (emu->estimates->phase != EMU_MARK_COUNTING)
		emu->setup->weight = 0;
	if (mark->kind != EMU_MARK_GAP)
		return;
	do {
		emu_tlb_empty_resident(&thread->tlb);
		thread = thread->next;
	} while (thread != &emu->shared);
}

void emu_mark(struct emu *emu, const struct emu_mark *mark)
{
	if (mark->kind == EMU_MARK_TICK)
		emu_estimates_tick(emu->estimates, mark->value);
	else
		mark_schedule(emu, mark);
}

static bool outranks(const struct emu_window *one, const struct emu_window *other)
{
	u64 size = one->end - one->start, other_size = other->end - other->start;

	return size > other_size || (size == other_size && one < other);
}

void emu_set_window(struct emu *emu, const struct emu_window *window)
{
	struct emu_windows *windows = &emu->setup->windows[window->index / EMU_MAX_WINDOWS];
	u32 index = window->index % EMU_MAX_WINDOWS;

	feed_batch(emu);
	windows->at[index] = *window;
	if (index >= windows->count)
		windows->count = index + 1;
	for (u32 i = 0; i < windows->count; i++) {
		windows->ranks[i] = 0;
		for (u32 other = 0; other < windows->count; other++)
			windows->ranks[i] += outranks(&windows->at[other], &windows->at[i]);
	}
}

static void invalidate_thread(struct emu_thread *thread, const struct emu_invalidation *inval,
			      const struct emu_page_visitor *dropped)
{
	if (dropped && dropped->thread != thread)
		dropped = NULL;
	emu_tlb_invalidate(&thread->tlb, inval, dropped);
	if (thread->sampler)
		emu_tlb_invalidate(&thread->sampler->fifo, inval, dropped);
	emu_for_each_model(model, thread) {
		const struct emu_model_ops *ops = model->config->ops;

		if (ops->invalidate && (!ops->per_process || thread == &thread->emu->shared))
			ops->invalidate(model, inval);
	}
}

void emu_invalidate(struct emu *emu, const struct emu_invalidation *inval,
		    const struct emu_page_visitor *dropped)
{
	struct emu_thread *thread = &emu->shared;

	feed_batch(emu);
	emu->counters[inval->everything ? EMU_TLB_FLUSHES : EMU_TLB_INVALIDATIONS]++;
	do {
		invalidate_thread(thread, inval, dropped);
		thread = thread->next;
	} while (thread != &emu->shared);
}

void emu_visit_resident(const struct emu_page_visitor *visitor)
{
	struct emu_thread *thread = visitor->thread;

	emu_tlb_visit_resident(&thread->tlb, visitor);
	/* While every L1 miss traps, the pages that only the FIFO holds are poisoned already. */
	if (thread->sampler &&
	    (emu_is_in_gap(thread->emu) || thread->sampler->warmth == EMU_ORDERING))
		emu_tlb_visit_resident(&thread->sampler->fifo, visitor);
}

void emu_region(struct emu *emu, const struct emu_region *region)
{
	feed_batch(emu);
	if (emu->estimates)
		skip_walks(emu);
	emu_profile_region(&emu->profile, region);
	emu_for_each_model(model, &emu->shared)
		if (model->config->ops->region)
			model->config->ops->region(model, region);
}

void emu_control(struct emu *emu, enum emu_control action)
{
	emu_catch_up(emu);
	if (action == EMU_RESET) {
		memset(emu->counters, 0, emu->nr_counters * sizeof(u64));
		emu_profile_reset(&emu->profile);
		emu->skipped = 0;
		if (emu->estimates)
			emu_estimates_reset(emu->estimates);
	} else {
		emu->stopped = action == EMU_STOP;
	}
	memcpy(emu->at_stop, emu->counters, emu->nr_counters * sizeof(u64));

	emu_for_each_model(model, &emu->shared)
		if (model->config->ops->control)
			model->config->ops->control(model, action);
}

void emu_settle(struct emu *emu, u64 now_ns)
{
	emu_for_each_model(model, &emu->shared)
		if (model->config->ops->settle)
			model->config->ops->settle(model, now_ns);
}

void emu_emit(struct emu *emu,
	      void (*emit)(void *context, const char *group, const char *name, u64 value),
	      void *context)
{
	for (u32 i = 0; i < EMU_NR_TLB_COUNTERS; i++) {
		const char *name = emu_tlb_counter_name(&emu->setup->tlb, i);

		if (name)
			emit(context, "tlb", name, emu->counters[i]);
	}

	emu_for_each_model(model, &emu->shared) {
		const struct emu_model_ops *ops = model->config->ops;

		for (u32 i = 0; ops->counters[i]; i++)
			emit(context, model->config->settings.name, ops->counters[i],
			     ops->derive ? ops->derive(model, i) : model->counters[i]);
	}
}

void emu_read(struct emu *emu, u64 now_ns,
	      void (*emit)(void *context, const char *group, const char *name,
			   u64 value),
	      void *context)
{
	emu_catch_up(emu);
	if (emu->estimates)
		emu_put_estimates(emu);
	emu_settle(emu, now_ns);
	emu_emit(emu, emit, context);
	if (emu->estimates)
		emu_put_running(emu);
}

u64 emu_weight(const struct emu *emu)
{
	return emu->setup->weight;
}

u64 emu_walks(const struct emu *emu)
{
	u64 walks = (emu->stopped ? emu->at_stop : emu->counters)[EMU_TLB_WALKS];

	if (!emu->estimates)
		return walks;
	return emu_estimates_raw(emu->estimates, EMU_TLB_WALKS, walks) +
	       emu_estimates_added(emu->estimates, EMU_TLB_WALKS);
}

void emu_print_profile(const struct emu *emu, struct emu_text *text)
{
	emu_profile_print(&emu->profile, emu->estimates ? emu_walks(emu) : emu->profile.walks, text);
}
