// SPDX-License-Identifier: GPL-2.0
/* The list of models, and the making of an instance from its spec. */
#include "model.h"

static const struct emu_model_ops *const known_models[] = {
	&emu_range_ops,
	&emu_spot_ops,
	&emu_segment_ops,
};

/* Counter groups that the TLB and the trap engine use. */
static const char *const reserved_groups[] = { "tlb", "traps", "footprint", "process", "engine" };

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

int emu_model_init(struct emu_model *model, struct emu_slice spec, struct emu_text *error)
{
	struct emu_settings *settings = &model->settings;
	struct emu_text name = { settings->name, sizeof(settings->name), 0 };
	const struct emu_model_ops *ops = find_model(emu_slice_cut(&spec, ':'), error);
	size_t mark = error->length;
	int err;

	if (!ops)
		return -EINVAL;
	model->ops = ops;
	emu_settings_init(settings, ops->params);
	emu_print(&name, "%s", ops->name);

	emu_print(error, "model %s: ", ops->name);
	if (emu_settings_parse(settings, spec, error) || check_group(settings->name, error))
		return -EINVAL;

	model->state = emu_zalloc(ops->state_size);
	if (!model->state)
		return -ENOMEM;
	err = ops->init(model, error);
	if (!err)
		emu_text_truncate(error, mark);
	return err;
}

void emu_model_destroy(struct emu_model *model)
{
	if (model->state && model->ops->destroy)
		model->ops->destroy(model);
	emu_free(model->state);
}
