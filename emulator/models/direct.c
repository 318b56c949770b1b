// SPDX-License-Identifier: GPL-2.0
/*
 * Virtualized direct segments. The guest's segment lies on its largest range of virtual
 * addresses, and the VMM's on the host's largest range of guest-physical ones. Dual Direct
 * has both; VMM Direct and Guest Direct have one each.
 */
#include "page_walk.h"
#include "segment_registers.h"

enum { PARAM_LEVELS, NR_PARAMS };

static const struct emu_param params[NR_PARAMS + 1] = { [PARAM_LEVELS] = EMU_WALK_LEVELS_PARAM };

enum {
	NEITHER, GUEST_ONLY, VMM_ONLY, BOTH,
	ACCESSES_NESTED, ACCESSES_VMM, ACCESSES_GUEST, ACCESSES_DUAL
};

static const char *const counters[] = {
	[NEITHER] = "neither",
	[GUEST_ONLY] = "guest_only",
	[VMM_ONLY] = "vmm_only",
	[BOTH] = "both",
	[ACCESSES_NESTED] = "accesses_nested",
	[ACCESSES_VMM] = "accesses_vmm",
	[ACCESSES_GUEST] = "accesses_guest",
	[ACCESSES_DUAL] = "accesses_dual",
	NULL
};

/* Table 4.6 of Gandhi's thesis charges a cycle for each check of base and bound. */
#define IN_VMM		"walk_native + 5"
#define IN_GUEST	"walk_native + 1"

static const struct emu_scheme schemes[] = {
	{
		.variant = "dual",
		.meaning = "removed by Dual Direct",
		.outcomes = { { BOTH, "0" }, { VMM_ONLY, IN_VMM }, { GUEST_ONLY, IN_GUEST },
			      { NEITHER, "walk" } },
	}, {
		.variant = "vmm",
		.meaning = "made one-dimensional by VMM Direct",
		.outcomes = { { BOTH, IN_VMM }, { VMM_ONLY, IN_VMM }, { GUEST_ONLY, "walk" },
			      { NEITHER, "walk" } },
	}, {
		.variant = "guest",
		.meaning = "made one-dimensional by Guest Direct",
		.outcomes = { { BOTH, IN_GUEST }, { VMM_ONLY, "walk" }, { GUEST_ONLY, IN_GUEST },
			      { NEITHER, "walk" } },
	},
	{ .meaning = NULL }
};

static const struct emu_metric metrics[] = {
	{ "walks in both segments", "both / tlb.walks", true },
	{ "walks in the VMM's segment only", "vmm_only / tlb.walks", true },
	{ "walks in the guest's segment only", "guest_only / tlb.walks", true },
	{ "walks in neither", "neither / tlb.walks", true },
	{ "accesses a walk with no caches: nested", "accesses_nested / tlb.walks", false },
	{ "accesses a walk with no caches: VMM Direct", "accesses_vmm / tlb.walks", false },
	{ "accesses a walk with no caches: Guest Direct", "accesses_guest / tlb.walks", false },
	{ "accesses a walk with no caches: Dual Direct", "accesses_dual / tlb.walks", false },
	{ .meaning = NULL }
};

struct segments {
	struct emu_segment guest;
	struct emu_segment vmm;
	u32 levels;
};

static int direct_init(struct emu_model *model, struct emu_pool *pool, struct emu_text *error)
{
	struct segments *segments = model->state;

	(void)pool;
	(void)error;
	segments->levels = emu_walk_top_level(emu_model_param(model, PARAM_LEVELS)) + 1;
	return 0;
}

static u32 host_accesses(const struct segments *segments, const struct emu_host_page *page)
{
	u32 accesses = 0;

	for (u32 level = 0; level < segments->levels; level++)
		accesses += !!page->entries[level];
	return accesses;
}

static void direct_walk(struct emu_model *model, const struct emu_miss *miss)
{
	const struct emu_nested *nested = miss->nested;
	struct segments *segments = model->state;
	bool in_guest = emu_segment_track(&segments->guest, miss->va, nested->guest_pa - miss->va,
					  nested->guest_range_start, nested->guest_range_end);
	bool in_vmm = emu_segment_track(&segments->vmm, nested->guest_pa,
					nested->data.pa - nested->guest_pa,
					nested->host_range_start, nested->host_range_end);
	u32 for_data = host_accesses(segments, &nested->data);
	u32 paged = for_data, with_vmm = in_vmm ? 0 : for_data;
	u64 *counts = model->counters;

	for (u32 level = 0; level < segments->levels; level++) {
		u32 for_table = host_accesses(segments, &nested->tables[level]);

		if (!miss->entries[level])
			continue;
		paged += 1 + for_table;
		with_vmm += 1 + (emu_segment_covers(&segments->vmm, miss->entries[level]) ? 0 : for_table);
	}

	counts[in_guest * GUEST_ONLY + in_vmm * VMM_ONLY]++;
	counts[ACCESSES_NESTED] += paged;
	counts[ACCESSES_VMM] += with_vmm;
	counts[ACCESSES_GUEST] += in_guest ? for_data : paged;
	counts[ACCESSES_DUAL] += !in_guest ? with_vmm : in_vmm ? 0 : for_data;
}

static void direct_invalidate(struct emu_model *model, const struct emu_invalidation *inval)
{
	struct segments *segments = model->state;

	emu_segment_cut(&segments->guest, inval);
	if (emu_is_host_flush(inval))
		segments->vmm = (struct emu_segment){ 0, 0, 0 };
}

static const struct emu_model_ops direct_ops = {
	.name = "direct",
	.params = params,
	.counters = counters,
	.schemes = schemes,
	.metrics = metrics,
	.state_size = sizeof(struct segments),
	.per_process = true,
	.warm_up = 1,
	.needs = EMU_NEEDS_PHYSICAL | EMU_NEEDS_TABLES | EMU_NEEDS_HOST,
	.init = direct_init,
	.walk = direct_walk,
	.invalidate = direct_invalidate,
};

EMU_MODEL(direct_ops);
