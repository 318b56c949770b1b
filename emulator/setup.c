// SPDX-License-Identifier: GPL-2.0
/* Creates an emulator and its threads from a configuration. All allocation starts here. */
#include "catalog.h"
#include "instance.h"

/* Returns why this run cannot give the model the misses that it needs, or NULL if it can. */
static const char *obstacle_to(const struct emu_setup *setup, const struct emu_model_ops *ops)
{
	if (ops->l1_miss && setup->tlb.resident != EMU_RESIDENT_L1)
		return "it replaces the L2, so it needs the L1's misses; use the precise engine";
	if (ops->needs & EMU_NEEDS_HOST && !setup->nested)
		return "it needs the host's addresses; run with --nested";
	return NULL;
}

static int add_model(struct emu_setup *setup, struct emu_slice spec, struct emu_text *error)
{
	struct emu_model_config *added = setup->models + setup->nr_models;
	const char *obstacle;

	if (setup->nr_models == EMU_MAX_MODELS)
		return emu_refuse(error, "too many models at " EMU_QUOTE "; the limit is %d",
				  EMU_QUOTED(spec), EMU_MAX_MODELS);
	if (emu_slice_is(spec, EMU_NO_MODELS))
		return emu_refuse(error, "the model '" EMU_NO_MODELS "' must be the only one");

	added->ops = emu_catalog_find(emu_slice_cut(&spec, ':'), error);
	if (!added->ops)
		return -EINVAL;
	added->tlb = &setup->tlb;
	added->windows = setup->windows;
	added->weight = &setup->weight;
	setup->nr_models++;
	if (emu_model_parse(added, spec, error))
		return -EINVAL;
	obstacle = obstacle_to(setup, added->ops);
	if (obstacle)
		return emu_refuse(error, "model %s: %s", added->ops->name, obstacle);
	obstacle = setup->sampled ? emu_sample_obstacle(added->ops) : NULL;
	if (obstacle)
		return emu_refuse(error, "model %s cannot be sampled: %s", added->ops->name, obstacle);
	if (setup->sampled && !strcmp(added->settings.name, "sample"))
		return emu_refuse(error, "the name 'sample' is taken in a sampled run; choose another");

	for (u32 i = 0; i < setup->nr_models - 1; i++)
		if (!strcmp(setup->models[i].settings.name, added->settings.name))
			return emu_refuse(error, "two models are named '%s'; give one another with name=NAME",
					  added->settings.name);
	return 0;
}

/* Adds the model with default parameters, unless an instance already has the kind's name. */
static int add_if_absent(struct emu_setup *setup, const struct emu_model_ops *ops,
			 struct emu_text *error)
{
	for (u32 i = 0; i < setup->nr_models; i++)
		if (setup->models[i].ops == ops && !strcmp(setup->models[i].settings.name, ops->name))
			return 0;
	return add_model(setup, emu_slice_of(ops->name), error);
}

/* A built-in model that replaces the L2 copies the L2's geometry, so the TLB must have an L2. */
static bool can_run(const struct emu_setup *setup, const struct emu_model_ops *ops)
{
	return !obstacle_to(setup, ops) &&
	       (!ops->l1_miss || setup->tlb.settings.values[EMU_L2].number);
}

static int add_all(struct emu_setup *setup, struct emu_text *error)
{
	const struct emu_model_ops *ops = emu_catalog_next("");
	int err = 0;

	while (ops) {
		const struct emu_model_ops *next = emu_catalog_next(ops->name);

		/* Leave out plug-ins, which may come and go between the processes of a run. */
		if (!err && emu_catalog_is_built_in(ops) && can_run(setup, ops))
			err = add_if_absent(setup, ops, error);
		emu_plugin_put(ops);
		ops = next;
	}
	return err;
}

static bool has_kind(const struct emu_setup *setup, const struct emu_model_ops *ops)
{
	for (u32 i = 0; i < setup->nr_models; i++)
		if (setup->models[i].ops == ops)
			return true;
	return false;
}

static int add_plugins(struct emu_setup *setup, struct emu_text *error)
{
	int err = 0;

	for (u32 i = 0; !err && i < EMU_MAX_PLUGINS; i++) {
		const struct emu_model_ops *ops = emu_plugin_get(i);

		if (ops && !has_kind(setup, ops))
			err = add_if_absent(setup, ops, error);
		emu_plugin_put(ops);
	}
	return err;
}

static int add_models(struct emu_setup *setup, struct emu_slice list, struct emu_text *error)
{
	bool all = false;

	if (EMU_PLUGINS_ARE_WANTED && emu_catalog_check(error))
		return -EINVAL;
	while (list.start) {
		struct emu_slice spec = emu_slice_cut(&list, ' ');

		if (emu_slice_is(spec, EMU_ALL_MODELS))
			all = true;
		else if (add_model(setup, spec, error))
			return -EINVAL;
	}
	if (EMU_PLUGINS_ARE_WANTED && add_plugins(setup, error))
		return -EINVAL;
	return all ? add_all(setup, error) : 0;
}

static int parse(struct emu_setup *setup, const struct emu_config *config, struct emu_text *error)
{
	struct emu_slice rest;

	setup->nested = config->nested;
	emu_print(error, "tlb: ");
	if (emu_tlb_config_parse(&setup->tlb, config, error))
		return -EINVAL;
	emu_text_truncate(error, 0);

	setup->weight = 1;
	setup->sampled = config->sample;
	emu_print(error, "sample: ");
	if (config->sample && emu_sample_parse(&setup->sample, config->sample, &setup->tlb, error))
		return -EINVAL;
	emu_text_truncate(error, 0);

	emu_print(error, "models: ");
	if (emu_spec_accept(config->models ? config->models : EMU_DEFAULT_MODELS, &rest, error))
		return -EINVAL;
	emu_text_truncate(error, 0);

	return emu_slice_is(rest, EMU_NO_MODELS) ? 0 : add_models(setup, rest, error);
}

static void print_description(const struct emu_setup *setup, struct emu_text *text)
{
	emu_print(text, "tlb %s", setup->tlb.preset);
	emu_settings_print(&setup->tlb.settings, text);
	for (u32 i = 0; i < setup->nr_models; i++) {
		emu_print(text, "\nmodel %s", setup->models[i].ops->name);
		emu_settings_print(&setup->models[i].settings, text);
	}
	emu_print(text, "%s\n", setup->nr_models ? "" : "\nmodel " EMU_NO_MODELS);
	if (!setup->sampled)
		return;
	emu_print(text, "sample " EMU_SAMPLE_METHOD);
	emu_settings_print(&setup->sample, text);
	emu_print(text, "\n");
}

static int create_description(struct emu_setup *setup, struct emu_pool *pool)
{
	struct emu_text text = { NULL, 0, 0 };

	print_description(setup, &text);
	setup->description = emu_pool_alloc(pool, text.length + 1);
	if (!setup->description)
		return -ENOMEM;
	text = (struct emu_text){ setup->description, text.length + 1, 0 };
	print_description(setup, &text);
	return 0;
}

static int create_counters(struct emu *emu)
{
	emu->nr_counters = EMU_NR_TLB_COUNTERS;
	for (u32 i = 0; i < emu->setup->nr_models; i++)
		emu->nr_counters += emu_model_counters(emu->setup->models[i].ops);
	emu->counters = emu_pool_zalloc(&emu->pool, emu->nr_counters * sizeof(u64));
	emu->at_stop = emu_pool_zalloc(&emu->pool, emu->nr_counters * sizeof(u64));
	return emu->counters && emu->at_stop ? 0 : -ENOMEM;
}

static int init_sampling(struct emu *emu)
{
	emu->estimates = emu_pool_zalloc(&emu->pool, sizeof(*emu->estimates));
	emu->running = emu_pool_alloc(&emu->pool, emu->nr_counters * sizeof(u64));
	if (!emu->estimates || !emu->running)
		return -ENOMEM;
	return emu_estimates_init(emu->estimates, emu->nr_counters, &emu->pool) ?:
	       emu_sampler_init(emu, &emu->pool);
}

static int init_thread(struct emu_thread *thread, struct emu *emu, struct emu_pool *pool,
		       struct emu_text *error)
{
	const struct emu_setup *setup = emu->setup;
	u64 *counters = emu->counters + EMU_NR_TLB_COUNTERS;
	int err;

	thread->emu = emu;
	thread->next = thread;
	thread->previous = thread;
	thread->models = emu_pool_alloc(pool, setup->nr_models * sizeof(*thread->models));
	if (!thread->models)
		return -ENOMEM;
	thread->models_end = thread->models + setup->nr_models;

	err = emu_tlb_init(&thread->tlb, &setup->tlb, emu->counters, pool);
	for (u32 i = 0; !err && i < setup->nr_models; i++) {
		const struct emu_model_config *config = &setup->models[i];

		if (config->ops->per_process && thread != &emu->shared)
			thread->models[i] = emu->shared.models[i];
		else
			err = emu_model_init(&thread->models[i], config, counters, pool, error);
		counters += emu_model_counters(config->ops);
	}
	return err;
}

static int init_emu(struct emu *emu, const struct emu_config *config, struct emu_text *error)
{
	int err;

	emu->setup = emu_pool_zalloc(&emu->pool, sizeof(*emu->setup));
	err = emu->setup ? parse(emu->setup, config, error) : -ENOMEM;
	if (!err)
		err = create_counters(emu);
	if (!err)
		err = emu_profile_init(&emu->profile, &emu->pool);
	if (!err)
		err = init_thread(&emu->shared, emu, &emu->pool, error);
	if (!err && config->sample)
		err = init_sampling(emu);
	if (err)
		return err;
	if (emu->setup->nr_models > EMU_UNBATCHED_MODELS) {
		size_t halves = config->nested * EMU_BATCH_MISSES * sizeof(struct emu_nested);

		emu->batch = emu_pool_zalloc(&emu->pool, sizeof(*emu->batch) + halves);
		if (!emu->batch)
			return -ENOMEM;
	}
	emu_for_each_model(model, &emu->shared)
		emu->needs |= model->needs;
	return create_description(emu->setup, &emu->pool);
}

int emu_create(struct emu **emu, const struct emu_config *config, char *error, size_t error_size)
{
	struct emu_text message = { error, error_size, 0 };
	struct emu_pool pool = { NULL, NULL, 0 };
	struct emu *created = emu_pool_zalloc(&pool, sizeof(*created));
	int err = -ENOMEM;

	if (created) {
		created->pool = pool;
		err = init_emu(created, config, &message);
	}
	if (err == -ENOMEM) {
		emu_text_truncate(&message, 0);
		emu_print(&message, "not enough memory for the TLB and the models");
	}
	if (err)
		emu_destroy(created);
	*emu = err ? NULL : created;
	return err;
}

void emu_destroy(struct emu *emu)
{
	if (!emu)
		return;
	for (u32 i = 0; emu->setup && i < emu->setup->nr_models; i++)
		emu_plugin_put(emu->setup->models[i].ops);
	emu_pool_free(&emu->pool);
}

struct emu_thread *emu_thread_create(struct emu *emu)
{
	/* No message is needed: the shared thread was created with the same parameters. */
	struct emu_text no_error = { NULL, 0, 0 };
	struct emu_pool pool = { NULL, NULL, 0 };
	struct emu_thread *thread = emu_pool_zalloc(&pool, sizeof(*thread));

	if (!thread || init_thread(thread, emu, &pool, &no_error) ||
	    (emu->sampler && emu_sampler_init_thread(thread, &pool))) {
		emu_pool_free(&pool);
		return NULL;
	}
	thread->pool = pool;
	return thread;
}

void emu_thread_destroy(struct emu_thread *thread)
{
	if (thread)
		emu_pool_free(&thread->pool);
}

const char *emu_describe(const struct emu *emu)
{
	return emu->setup->description;
}
