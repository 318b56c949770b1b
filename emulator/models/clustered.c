// SPDX-License-Identifier: GPL-2.0
/* A clustered TLB beside the L2, as Gandhi's thesis emulates it for comparison with RMM. */
#include "clusters.h"
#include "model.h"

enum { PARAM_ENTRIES, PARAM_PAGES, PARAM_MIN_PAGES, NR_PARAMS };

static const char *const cluster_sizes[] = { "2", "4", "8", NULL };

static const struct emu_param params[NR_PARAMS + 1] = {
	[PARAM_ENTRIES] = { .key = "entries", .initial = 512, .min = 1, .max = EMU_MAX_WAYS },
	[PARAM_PAGES] = { .key = "pages", .type = EMU_CHOICE, .initial = 2,
			  .choices = cluster_sizes },
	[PARAM_MIN_PAGES] = { .key = "min_pages", .initial = EMU_CLUSTER_THRESHOLD, .min = 1,
			      .max = EMU_LINE_ENTRIES },
};

enum { HITS, MISSES, FILLS, FILLED_PAGES };

static const char *const counters[] = {
	[HITS] = "hits",
	[MISSES] = "misses",
	[FILLS] = "fills",
	[FILLED_PAGES] = "filled_pages",
	NULL
};

static const struct emu_scheme schemes[] = {
	{
		.meaning = "removed by a clustered TLB",
		.outcomes = { { HITS, "0" }, { MISSES, "walk" } },
	},
	{ .meaning = NULL }
};

static const struct emu_metric metrics[] = {
	{ "pages in an entry that is filled", "filled_pages / fills", false },
	{ .meaning = NULL }
};

static int clustered_init(struct emu_model *model, struct emu_pool *pool, struct emu_text *error)
{
	u32 pages = 2U << emu_model_param(model, PARAM_PAGES);
	u32 min_pages = emu_model_param(model, PARAM_MIN_PAGES);

	if (min_pages > pages)
		return emu_refuse(error, "min_pages is above pages, so nothing would be filled");
	model->warm_up = emu_model_param(model, PARAM_ENTRIES) * pages;
	return emu_clusters_init(model->state, emu_model_param(model, PARAM_ENTRIES), pages,
				 min_pages, pool);
}

static void clustered_walk(struct emu_model *model, const struct emu_miss *miss)
{
	u32 pages;

	if (emu_clusters_hit(model->state, miss)) {
		model->counters[HITS]++;
		return;
	}
	pages = emu_clusters_fill(model->state, miss);
	model->counters[MISSES]++;
	model->counters[FILLS] += !!pages;
	model->counters[FILLED_PAGES] += pages;
}

static void clustered_invalidate(struct emu_model *model, const struct emu_invalidation *inval)
{
	emu_clusters_invalidate(model->state, inval);
}

static const struct emu_model_ops clustered_ops = {
	.name = "clustered",
	.params = params,
	.counters = counters,
	.schemes = schemes,
	.metrics = metrics,
	.state_size = sizeof(struct emu_clusters),
	.needs = EMU_NEEDS_PHYSICAL | EMU_NEEDS_LINE,
	.init = clustered_init,
	.walk = clustered_walk,
	.invalidate = clustered_invalidate,
};

EMU_MODEL(clustered_ops);
