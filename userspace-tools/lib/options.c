// SPDX-License-Identifier: GPL-2.0
/* The options that badger-trap and tlbtrap-measure share. */
#include <errno.h>
#include <string.h>

#include "internal.h"
#include "options.h"

void tlbtrap_default_options(struct tlbtrap_options *options, const char **models)
{
	*models = NULL;
	*options = (struct tlbtrap_options){ .flags = TLBTRAP_CHILDREN, .models = models };
}

int tlbtrap_take_option(struct tlbtrap_options *options, const char **models, int option,
			const char *value, struct tlbtrap_error *error)
{
	int engine;

	switch (option) {
	case OPTION_TLB:
		options->tlb = value;
		break;
	case OPTION_MODEL:
		while (*models)
			models++;
		models[0] = value;
		models[1] = NULL;
		break;
	case OPTION_ENGINE:
		engine = tlbtrap_find_engine(value, error);
		if (engine < 0)
			return engine;
		options->engine = engine;
		break;
	case OPTION_THREADS:
		if (!strcmp(value, "private"))
			options->flags |= TLBTRAP_PRIVATE_TLBS;
		else if (!strcmp(value, "shared"))
			options->flags &= ~TLBTRAP_PRIVATE_TLBS;
		else
			return tlbtrap_fail(error, EINVAL,
					    "--threads takes shared or private, not '%s'", value);
		break;
	case OPTION_NO_CHILDREN:
		options->flags &= ~TLBTRAP_CHILDREN;
		break;
	case OPTION_STOPPED:
		options->flags |= TLBTRAP_STOPPED;
		break;
	}
	return 0;
}
