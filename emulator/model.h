/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a model of translation hardware implements. Models only watch: none can
 * change the TLBs or another model, so all of them see the same walks.
 */
#ifndef TLBTRAP_MODEL_H
#define TLBTRAP_MODEL_H

#include "record.h"
#include "spec.h"

#define EMU_DEFAULT_MODELS	"range spot segment"
#define EMU_MAX_MODELS		16
#define EMU_MAX_COUNTERS	16

/* One instance of a model. */
struct emu_model {
	const struct emu_model_ops *ops;
	void *state;			/* ops->state_size bytes, zeroed at first */
	u64 counters[EMU_MAX_COUNTERS];	/* in the order of ops->counters */
	struct emu_settings settings;	/* its name is the counters' group */
};

/**
 * struct emu_model_ops - a kind of model
 * @name: selects the model in a spec, and is its default counter group.
 * @params: at most EMU_MAX_PARAMS, then one without a key.
 * @counters: at most EMU_MAX_COUNTERS names, then NULL.
 * @state_size: how much emu_create() allocates for each instance's state.
 * @init: called once by emu_create(), with each parameter within its limits.
 *	Returns 0, -ENOMEM, or emu_refuse() if the parameters do not fit together.
 * @destroy: optional. Called once after @init, even if that failed.
 * @walk: called by emu_walk() for each page walk for user data. It counts
 *	exactly one outcome, so that the outcomes add up to tlb.walks.
 * @invalidate: optional. Called by emu_invalidate(), after the TLBs' turn.
 * @region: optional. Called by emu_region() when anonymous memory comes or goes.
 * @settle: optional. Called by emu_read() to set the counters that depend on
 *	how long the run has been. The run may go on afterwards.
 *
 * Calls never overlap. All but @init and @destroy may come with a spinlock
 * held: they must not allocate or sleep, and must take bounded time.
 */
struct emu_model_ops {
	const char *name;
	const struct emu_param *params;
	const char *const *counters;
	size_t state_size;

	int (*init)(struct emu_model *model, struct emu_text *error);
	void (*destroy)(struct emu_model *model);
	void (*walk)(struct emu_model *model, const struct emu_miss *miss);
	void (*invalidate)(struct emu_model *model, const struct emu_invalidation *inval);
	void (*region)(struct emu_model *model, const struct emu_region *region);
	void (*settle)(struct emu_model *model, u64 now_ns);
};

/* A new model is declared here and listed in model.c. */
extern const struct emu_model_ops emu_range_ops;
extern const struct emu_model_ops emu_spot_ops;
extern const struct emu_model_ops emu_segment_ops;

/* @model starts zeroed, and needs emu_model_destroy() even after a failure. */
int emu_model_init(struct emu_model *model, struct emu_slice spec, struct emu_text *error);
void emu_model_destroy(struct emu_model *model);

static inline u64 emu_model_param(const struct emu_model *model, u32 index)
{
	return model->settings.values[index].number;
}

/* The most that a threshold in 4 KiB pages may be: a 57-bit address space. */
#define EMU_MAX_PAGES		(1ULL << (57 - EMU_SHIFT_4K))

static inline u64 emu_miss_offset(const struct emu_miss *miss)
{
	return miss->pa - miss->va;
}

/* The length of the range around the page, in bytes; 0 if the record has none. */
static inline u64 emu_miss_range_size(const struct emu_miss *miss)
{
	if (miss->va < miss->range_start || miss->va >= miss->range_end)
		return 0;
	return miss->range_end - miss->range_start;
}

#endif /* TLBTRAP_MODEL_H */
