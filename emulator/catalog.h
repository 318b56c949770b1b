/* SPDX-License-Identifier: GPL-2.0 */
/* The kinds of model that there are: those in models/, and any that were plugged in. */
#ifndef TLBTRAP_CATALOG_H
#define TLBTRAP_CATALOG_H

#include "model.h"

bool emu_catalog_is_built_in(const struct emu_model_ops *ops);

/* Refuses a plug-in that has no usable name. */
int emu_catalog_check(struct emu_text *error);

/* These two return a kind of model that the caller holds until emu_plugin_put(), or NULL. */
const struct emu_model_ops *emu_catalog_find(struct emu_slice name, struct emu_text *error);
/* Returns the kind whose name sorts next after @previous. Pass "" to get the first. */
const struct emu_model_ops *emu_catalog_next(const char *previous);

#endif /* TLBTRAP_CATALOG_H */
