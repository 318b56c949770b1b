// SPDX-License-Identifier: GPL-2.0
/* Models that come in modules of their own. Each emulator pins the modules that it uses. */
#include <linux/mutex.h>

#include "catalog.h"

static DEFINE_MUTEX(plugins_lock);

static struct plugin {
	const struct emu_model_ops *ops;
	struct module *owner;
} plugins[EMU_MAX_PLUGINS];

/* With @ops NULL, finds a free slot. */
static struct plugin *find_plugin(const struct emu_model_ops *ops)
{
	lockdep_assert_held(&plugins_lock);

	for (struct plugin *plugin = plugins; plugin < plugins + EMU_MAX_PLUGINS; plugin++)
		if (plugin->ops == ops)
			return plugin;
	return NULL;
}

int emu_plugin_register(const struct emu_model_ops *ops, struct module *owner)
{
	const struct emu_model_ops *namesake;
	struct emu_text no_error = {};
	struct plugin *plugin;

	if (!emu_is_name(ops->name))
		return -EINVAL;
	/*
	 * Names must stay unique: running attachments look a model up again for each new
	 * process.
	 */
	namesake = emu_catalog_find(emu_slice_of(ops->name), &no_error);
	emu_plugin_put(namesake);
	if (namesake)
		return -EEXIST;

	guard(mutex)(&plugins_lock);

	plugin = find_plugin(NULL);
	if (!plugin)
		return -ENOSPC;
	*plugin = (struct plugin) { ops, owner };
	return 0;
}
EXPORT_SYMBOL_GPL(emu_plugin_register);

void emu_plugin_unregister(const struct emu_model_ops *ops)
{
	guard(mutex)(&plugins_lock);

	find_plugin(ops)->ops = NULL;
}
EXPORT_SYMBOL_GPL(emu_plugin_unregister);

const struct emu_model_ops *emu_plugin_get(u32 index)
{
	guard(mutex)(&plugins_lock);

	return plugins[index].ops && try_module_get(plugins[index].owner) ? plugins[index].ops : NULL;
}

/* @ops may be NULL, or built in. */
void emu_plugin_put(const struct emu_model_ops *ops)
{
	struct plugin *plugin;

	guard(mutex)(&plugins_lock);

	plugin = ops ? find_plugin(ops) : NULL;
	if (plugin)
		module_put(plugin->owner);
}
