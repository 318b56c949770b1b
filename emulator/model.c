// SPDX-License-Identifier: GPL-2.0
/* The list of models, and the making of an instance from its spec. */
#include "model.h"

static const struct emu_model_ops *const known_models[] = {
	&emu_range_ops,
	&emu_spot_ops,
	&emu_segment_ops,
};

/* Counter groups that the TLB and the trap engine use. */
static const char *const reserved_groups[] = {
	"tlb", "traps", "footprint", "process", "engine", "threads", "trace",
};

static const struct emu_model_ops *find_model(struct emu_slice name, struct emu_text *error)
{
	for (size_t i = 0; i < ARRAY_SIZE(known_models); i++)
		if (emu_slice_is(name, known_models[i]->name))
			return known_models[i];

	emu_print(error, "unknown model " EMU_QUOTE "; known models: ", EMU_QUOTED(name));
	for (size_t i = 0; i < ARRAY_SIZE(known_models); i++)
		emu_print(error, "%s%s", i ? ", " : "", known_models[i]->name);
	return NULL;
}

static int check_group(const char *group, struct emu_text *error)
{
	for (size_t i = 0; i < ARRAY_SIZE(reserved_groups); i++)
		if (!strcmp(group, reserved_groups[i]))
			return emu_refuse(error, "the name '%s' is reserved; choose another",
					  group);
	return 0;
}

int emu_model_parse(struct emu_model_config *config, struct emu_slice spec,
		    struct emu_text *error)
{
	struct emu_settings *settings = &config->settings;
	struct emu_text name = { settings->name, sizeof(settings->name), 0 };
	const struct emu_model_ops *ops = find_model(emu_slice_cut(&spec, ':'), error);
	size_t mark = error->length;

	if (!ops)
		return -EINVAL;
	config->ops = ops;
	emu_settings_init(settings, ops->params);
	emu_print(&name, "%s", ops->name);

	emu_print(error, "model %s: ", ops->name);
	if (emu_settings_parse(settings, spec, error) || check_group(settings->name, error))
		return -EINVAL;
	emu_text_truncate(error, mark);
	return 0;
}

int emu_model_init(struct emu_model *model, const struct emu_model_config *config, u64 *counters,
		   struct emu_pool *pool, struct emu_text *error)
{
	const struct emu_model_ops *ops = config->ops;
	size_t mark = error->length;
	int err;

	*model = (struct emu_model){
		.walk = ops->walk,
		.state = emu_pool_zalloc(pool, ops->state_size),
		.counters = counters,
		.config = config,
	};
	if (!model->state)
		return -ENOMEM;

	emu_print(error, "model %s: ", ops->name);
	err = ops->init(model, pool, error);
	if (!err)
		emu_text_truncate(error, mark);
	return err;
}
