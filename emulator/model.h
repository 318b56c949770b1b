/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a model of translation hardware implements. Models only watch: none can
 * change the TLBs or another model, so all of them see the same walks.
 */
#ifndef TLBTRAP_MODEL_H
#define TLBTRAP_MODEL_H

#include "pool.h"
#include "tlb/tlb.h"

#define EMU_DEFAULT_MODELS	"range spot segment"
#define EMU_MAX_MODELS		16
#define EMU_MAX_COUNTERS	256
/* Warm-up lengths, in walks. The default is enough for tables of a few thousand entries. */
#define EMU_DEFAULT_WARM_UP	16384
#define EMU_MAX_WARM_UP		(1U << 24)

/* A process's windows of ordered page tables. @ranks orders them by size: the largest has 0. */
struct emu_windows {
	u32 count;
	u8 ranks[EMU_MAX_WINDOWS];
	struct emu_window at[EMU_MAX_WINDOWS];
};

/* A model as the user chose it, of which each thread may have an instance. */
struct emu_model_config {
	const struct emu_model_ops *ops;
	struct emu_settings settings;	/* its name is the counters' group */
	const struct emu_tlb_config *tlb;
	const struct emu_windows *windows;	/* indexed by EMU_GUEST or EMU_HOST */
	const u64 *weight;
};

/* One instance of a model. */
struct emu_model {
	/* Copied from the ops table, so that a walk touches one page fewer. */
	void (*walk)(struct emu_model *model, const struct emu_miss *miss);
	void *state;	/* ops->state_size bytes, zeroed at first */
	u64 *counters;	/* in the order of ops->counters; shared by all instances */
	const struct emu_model_config *config;
	u32 needs;	/* ops->needs, to which @init may add */
	u64 warm_up;	/* ops->warm_up, which @init may change */
};

#define EMU_MAX_OUTCOMES	8

/*
 * @cost is the cycles that a walk with this outcome still takes, as arithmetic
 * on the names that docs/models.md lists: "0", "walk" or "walk + 20", say.
 */
struct emu_outcome {
	u32 counter;
	const char *cost;
};

/* A design that a model judges, which gets a row in the overhead report. */
struct emu_scheme {
	const char *variant;	/* one word, if the model has several schemes */
	const char *meaning;	/* completes "the share of walks that is ..." */
	/* The outcomes add up to tlb.walks or, if the model replaces the L2, to tlb.l1_misses. */
	struct emu_outcome outcomes[EMU_MAX_OUTCOMES];
};

/* A figure for the report. Its formula is arithmetic on counters, as a cost is. */
struct emu_metric {
	const char *meaning;
	const char *formula;
	bool is_share;
};

/**
 * struct emu_model_ops - a kind of model
 * @name: selects the model in a spec, and is its default counter group.
 * @params: at most EMU_MAX_PARAMS parameters, ended by an entry without a key.
 * @counters: the counters' names, ended by NULL.
 * @schemes: optional. What the outcomes cost, ended by an entry without a meaning.
 * @metrics: optional. Figures that follow from the counters, ended by an entry without a
 *	meaning.
 * @state_size: how much is allocated for each instance's state.
 * @per_process: the OS holds the model's state for the process, so one instance serves all
 *	threads. Otherwise a CPU holds the state, and each emu_thread has its own instance.
 * @needs: the EMU_NEEDS_* fields that the model reads. Other fields may hold anything.
 * @warm_up: with sampling, the walks that the model must see before each burst for its
 *	state to be as if it had seen every walk. 0 stands for EMU_DEFAULT_WARM_UP.
 * @needs_every_walk: if no warm-up is enough, the reason. A sampled run then refuses the
 *	model.
 * @init: optional. Called once for each instance, with each parameter within its
 *	limits. Takes all the memory that it will need from @pool. Returns 0, -ENOMEM,
 *	or emu_refuse() if the parameters do not fit together.
 * @walk: called for each page walk for user data. It counts exactly one outcome of
 *	each scheme. It does so even while counting is stopped: the emulator discards
 *	those counts.
 * @l1_miss: for a model that replaces the L2, in place of @walk or before it. Called for
 *	each miss of the L1s, of any access. It counts an outcome only if
 *	emu_miss_is_data().
 * @invalidate: optional. Called by emu_invalidate(), after the TLBs' turn.
 * @region: optional, if @per_process. Called by emu_region() for every mapping.
 * @control: optional, if @per_process. Called by emu_control(), for a model that
 *	keeps counts in its state.
 * @settle: optional, if @per_process. Called by emu_read() to set the counters
 *	that depend on how long the run has been. The run may go on afterwards.
 * @skip: needed for sampling if the model has @settle. Reports that about @walks walks have
 *	passed uncounted. Such a model also weighs what it keeps in its state by
 *	emu_walk_weight(). @walks may be negative: a reading skips a little forwards and
 *	backwards to see how much the run's length matters.
 * @derive: optional. Gives the value to report for a counter, from the stored counters, for
 *	a model that stores something cheaper to count.
 *
 * Only calls of @init may run concurrently with other calls, so @init must leave the
 * counters alone. The other callbacks may be called with a spinlock held: they must not
 * allocate or sleep, and must take bounded time.
 */
struct emu_model_ops {
	const char *name;
	const struct emu_param *params;
	const char *const *counters;
	const struct emu_scheme *schemes;
	const struct emu_metric *metrics;
	size_t state_size;
	bool per_process;
	u32 needs;
	u64 warm_up;
	const char *needs_every_walk;

	int (*init)(struct emu_model *model, struct emu_pool *pool, struct emu_text *error);
	void (*walk)(struct emu_model *model, const struct emu_miss *miss);
	void (*l1_miss)(struct emu_model *model, const struct emu_miss *miss);
	void (*invalidate)(struct emu_model *model, const struct emu_invalidation *inval);
	void (*region)(struct emu_model *model, const struct emu_region *region);
	void (*control)(struct emu_model *model, enum emu_control action);
	void (*settle)(struct emu_model *model, u64 now_ns);
	void (*skip)(struct emu_model *model, s64 walks);
	u64 (*derive)(const struct emu_model *model, u32 counter);
};

/* Whether @name is valid for a model or a counter: one word in lower case. */
static inline bool emu_is_name(const char *name)
{
	return name && emu_is_word(emu_slice_of(name)) && emu_slice_is(emu_slice_of(name), name);
}

u32 emu_model_counters(const struct emu_model_ops *ops);

/* The caller has set @config's ops, tlb and windows. @list is the spec after "NAME:". */
int emu_model_parse(struct emu_model_config *config, struct emu_slice list,
		    struct emu_text *error);

/* Returns 0, -ENOMEM, or -EINVAL if the parameters do not fit together. */
int emu_model_init(struct emu_model *model, const struct emu_model_config *config, u64 *counters,
		   struct emu_pool *pool, struct emu_text *error);

static inline u64 emu_model_param(const struct emu_model *model, u32 index)
{
	return model->config->settings.values[index].number;
}

static inline const struct emu_value *emu_model_geometry(const struct emu_model *model, u32 index)
{
	return &model->config->settings.values[index];
}

/*
 * The warm-up for a table of @entries entries. It is long because most walks hit and
 * replace nothing.
 */
static inline u64 emu_warm_up_for(u64 entries)
{
	return 16 * entries;
}

/* How many walks the current walk stands for: 1 without sampling, and 0 in a warm-up. */
static inline u64 emu_walk_weight(const struct emu_model *model)
{
	return *model->config->weight;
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
