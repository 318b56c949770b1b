// SPDX-License-Identifier: GPL-2.0
/* The linker gathers each file's EMU_MODEL(), so no list names the models. */
#include "catalog.h"

extern const struct emu_model_ops *const __start_emu_models[], *const __stop_emu_models[];

static u32 nr_places(void)
{
	return __stop_emu_models - __start_emu_models + EMU_MAX_PLUGINS;
}

/* Returns NULL if @place is a plug-in's slot that is empty. */
static const struct emu_model_ops *get_at(u32 place)
{
	u32 built_in = nr_places() - EMU_MAX_PLUGINS;

	return place < built_in ? __start_emu_models[place] : emu_plugin_get(place - built_in);
}

bool emu_catalog_is_built_in(const struct emu_model_ops *ops)
{
	for (u32 place = 0; place < nr_places() - EMU_MAX_PLUGINS; place++)
		if (get_at(place) == ops)
			return true;
	return false;
}

int emu_catalog_check(struct emu_text *error)
{
	bool usable = true;

	for (u32 i = 0; usable && i < EMU_MAX_PLUGINS; i++) {
		const struct emu_model_ops *ops = emu_plugin_get(i);

		usable = !ops || emu_is_name(ops->name);
		emu_plugin_put(ops);
	}
	return usable ? 0 : emu_refuse(error, "a model's .name must be of a-z, digits and '_'");
}

const struct emu_model_ops *emu_catalog_next(const char *previous)
{
	const struct emu_model_ops *next = NULL;

	for (u32 place = 0; place < nr_places(); place++) {
		const struct emu_model_ops *ops = get_at(place), *spare = ops;

		if (ops && strcmp(ops->name, previous) > 0 &&
		    (!next || strcmp(ops->name, next->name) < 0)) {
			spare = next;
			next = ops;
		}
		emu_plugin_put(spare);
	}
	return next;
}

static void refuse_unknown(struct emu_slice name, struct emu_text *error)
{
	const struct emu_model_ops *ops = emu_catalog_next("");

	emu_print(error, "unknown model " EMU_QUOTE "; known models: ", EMU_QUOTED(name));
	while (ops) {
		const struct emu_model_ops *next = emu_catalog_next(ops->name);

		emu_print(error, "%s%s", ops->name, next ? ", " : "");
		emu_plugin_put(ops);
		ops = next;
	}
}

const struct emu_model_ops *emu_catalog_find(struct emu_slice name, struct emu_text *error)
{
	const struct emu_model_ops *found = NULL;
	u32 matches = 0;

	for (u32 place = 0; place < nr_places(); place++) {
		const struct emu_model_ops *ops = get_at(place);

		if (ops && emu_slice_is(name, ops->name) && !matches++)
			found = ops;
		else
			emu_plugin_put(ops);
	}
	if (matches == 1)
		return found;

	emu_plugin_put(found);
	if (matches)
		emu_print(error, "two kinds of model are named " EMU_QUOTE "; change .name in your file",
			  EMU_QUOTED(name));
	else
		refuse_unknown(name, error);
	return NULL;
}
