/* SPDX-License-Identifier: GPL-2.0 */
/* What an emulator and its threads are made of. Private to the emulator. */
#ifndef TLBTRAP_INSTANCE_H
#define TLBTRAP_INSTANCE_H

#include "batch.h"
#include "emulator.h"
#include "model.h"
#include "profile/profile.h"
#include "sampling/estimates.h"
#include "sampling/sampler_state.h"
#include "tlb/tlb.h"

struct emu_thread {
	struct emu_tlb tlb;
	struct emu *emu;
	/* In setup->models order. A per-process model uses the shared thread's state. */
	struct emu_model *models;
	struct emu_model *models_end;
	/* Links in the ring of threads that have joined, which starts at emu->shared. */
	struct emu_thread *next;
	struct emu_thread *previous;
	struct emu_sampler_thread *sampler;	/* NULL without sampling */
	struct emu_pool pool;	/* empty in the shared thread */
};

/* Constant once the emulator is created, except for @windows and @weight. */
struct emu_setup {
	struct emu_tlb_config tlb;
	u32 nr_models;
	struct emu_model_config models[EMU_MAX_MODELS];
	char *description;
	bool nested;
	bool sampled;
	struct emu_settings sample;
	u64 weight;	/* see emu_walk_weight() */
	struct emu_windows windows[EMU_DIMENSIONS];
};

struct emu {
	struct emu_thread shared;
	struct emu_profile profile;
	struct emu_batch *batch;	/* NULL with few models */
	u32 needs;	/* of all its models */
	bool stopped;
	/*
	 * The TLB's counters, then each model's. They keep counting after a stop, so that the hot
	 * path need not test @stopped. While counting is stopped, the valid values are in @at_stop.
	 */
	u64 *counters;
	u64 *at_stop;
	u32 nr_counters;
	/* NULL without sampling. */
	struct emu_sampler *sampler;
	struct emu_estimates *estimates;
	u64 *running;	/* saves @counters while that array holds the estimates */
	u64 skipped;	/* the uncounted walks reported so far to the models' skip() */
	struct emu_setup *setup;
	struct emu_pool pool;
};

#define emu_for_each_model(model, thread) \
	for (struct emu_model *model = (thread)->models; model < (thread)->models_end; model++)

/* emulator.c. Call emu_catch_up() before anything reads the counters. */
void emu_catch_up(struct emu *emu);
void emu_skip(struct emu *emu, s64 walks);
void emu_settle(struct emu *emu, u64 now_ns);
void emu_emit(struct emu *emu,
	      void (*emit)(void *context, const char *group, const char *name, u64 value),
	      void *context);

/* sample_reading.c. Between these two calls, emu->counters holds the estimates. */
void emu_put_estimates(struct emu *emu);
void emu_put_running(struct emu *emu);

#endif /* TLBTRAP_INSTANCE_H */
