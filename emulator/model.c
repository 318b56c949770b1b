// SPDX-License-Identifier: GPL-2.0
/* Parses a model's spec, and creates instances of the model. */
#include "model.h"

/* Counter groups that the TLB and the trap engine use. */
static const char *const reserved_groups[] = {
	"tlb", "traps", "footprint", "process", "engine", "threads", "trace",
};

u32 emu_model_counters(const struct emu_model_ops *ops)
{
	u32 count = 0;

	while (ops->counters[count])
		count++;
	return count;
}

/* The ops may come from a user's plug-in, so explain each mistake instead of crashing. */
static int check_ops(const struct emu_model_ops *ops, struct emu_text *error)
{
	u32 params = 0;

	if (!ops->params || !ops->counters || (!ops->walk && !ops->l1_miss))
		return emu_refuse(error, "its ops need params, counters, and walk or l1_miss");
	while (ops->params[params].key)
		params++;
	if (params > EMU_MAX_PARAMS || emu_model_counters(ops) > EMU_MAX_COUNTERS)
		return emu_refuse(error, "the limits are %d parameters and %d counters",
				  EMU_MAX_PARAMS, EMU_MAX_COUNTERS);

	for (const char *const *name = ops->counters; *name; name++)
		if (!emu_is_name(*name))
			return emu_refuse(error, "name its counters with a-z, digits and '_'");
	for (const struct emu_scheme *scheme = ops->schemes; scheme && scheme->meaning; scheme++)
		for (u32 i = 0; i < EMU_MAX_OUTCOMES && scheme->outcomes[i].cost; i++)
			if (scheme->outcomes[i].counter >= emu_model_counters(ops))
				return emu_refuse(error, "an outcome is none of its counters");
	return 0;
}

static int check_group(const char *group, struct emu_text *error)
{
	for (size_t i = 0; i < ARRAY_SIZE(reserved_groups); i++)
		if (!strcmp(group, reserved_groups[i]))
			return emu_refuse(error, "the name '%s' is reserved; choose another",
					  group);
	return 0;
}

int emu_model_parse(struct emu_model_config *config, struct emu_slice list,
		    struct emu_text *error)
{
	struct emu_settings *settings = &config->settings;
	struct emu_text name = { settings->name, sizeof(settings->name), 0 };
	const struct emu_model_ops *ops = config->ops;
	size_t mark = error->length;

	emu_print(error, "model %s: ", ops->name);
	if (check_ops(ops, error))
		return -EINVAL;
	emu_settings_init(settings, ops->params);
	for (u32 i = 0; ops->params[i].key; i++)
		if (ops->params[i].initial_for)
			settings->values[i].number = ops->params[i].initial_for(config->tlb);
	emu_print(&name, "%s", ops->name);
	if (emu_settings_parse(settings, list, error) || check_group(settings->name, error))
		return -EINVAL;
	emu_text_truncate(error, mark);
	return 0;
}

static void ignore_walk(struct emu_model *model, const struct emu_miss *miss)
{
	(void)model;
	(void)miss;
}

int emu_model_init(struct emu_model *model, const struct emu_model_config *config, u64 *counters,
		   struct emu_pool *pool, struct emu_text *error)
{
	const struct emu_model_ops *ops = config->ops;
	size_t mark = error->length;
	int err;

	*model = (struct emu_model){
		.walk = ops->walk ?: ignore_walk,
		.state = emu_pool_zalloc(pool, ops->state_size),
		.counters = counters,
		.config = config,
		.needs = ops->needs | (ops->l1_miss ? EMU_NEEDS_L1_MISSES : 0),
		.warm_up = ops->warm_up ?: EMU_DEFAULT_WARM_UP,
	};
	if (!model->state)
		return -ENOMEM;

	emu_print(error, "model %s: ", ops->name);
	err = ops->init ? ops->init(model, pool, error) : 0;
	if (!err)
		emu_text_truncate(error, mark);
	return err;
}
