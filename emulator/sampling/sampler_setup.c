// SPDX-License-Identifier: GPL-2.0
/* Makes a sampler, and works out its constants from the error to aim at and from the models. */
#include "instance.h"

/* In ticks. Fewer would make the warm-ups the main cost, and more would leave too few bursts. */
#define USUAL_CALIBRATION	110
#define LONGEST_PERIOD		(EMU_DECIMAL_ONE / 8)

/*
 * N ticks in a calibration put its ratio off by 1 / sqrt(N). If each period is a share S of
 * the run so far, the whole run has a relative variance of S / 2N. The interval's
 * half-width is 2.1 standard deviations.
 */
static void aim_at(struct emu_sampler *sampler, u64 error_percent)
{
	u64 deviation = error_percent / 210;
	u64 variance = deviation * deviation / EMU_DECIMAL_ONE;

	sampler->calibration_ticks = USUAL_CALIBRATION;
	sampler->period_share = 2 * USUAL_CALIBRATION * variance;
	if (sampler->period_share > LONGEST_PERIOD) {
		sampler->period_share = LONGEST_PERIOD;
		sampler->calibration_ticks = LONGEST_PERIOD / (2 * variance);
	}
}

static void raise_to(u64 *walks, u64 least)
{
	if (*walks < least)
		*walks = least < EMU_MAX_WARM_UP ? least : EMU_MAX_WARM_UP;
}

static void choose_warm_up(struct emu *emu)
{
	u64 *walks = &emu->setup->sample.values[EMU_SAMPLE_WARM_UP].number;
	struct emu_sampler *sampler = emu->sampler;

	raise_to(walks, emu_tlb_warm_up(&emu->setup->tlb));
	emu_for_each_model(model, &emu->shared)
		raise_to(walks, model->warm_up);
	/* Warming by the FIFO is cheaper, but with fewer precise walks the L2 misses too often. */
	sampler->precise_walks = emu_last_level_entries(&emu->setup->tlb);
	sampler->wide_walks = *walks - sampler->precise_walks;
}

int emu_sampler_init_thread(struct emu_thread *thread, struct emu_pool *pool)
{
	struct emu_sampler *sampler = thread->emu->sampler;

	thread->sampler = emu_pool_zalloc(pool, sizeof(*thread->sampler));
	if (!thread->sampler)
		return -ENOMEM;
	/* A TLB that starts empty needs no warm-up. */
	thread->sampler->warmth = EMU_WARM;
	return emu_tlb_init(&thread->sampler->fifo, &sampler->fifo_config, sampler->fifo_counters,
			    pool);
}

int emu_sampler_init(struct emu *emu, struct emu_pool *pool)
{
	struct emu_sampler *sampler = emu_pool_zalloc(pool, sizeof(*sampler));
	const struct emu_tlb_route *routes;

	if (!sampler)
		return -ENOMEM;
	emu->sampler = sampler;
	sampler->fifo_config = emu->setup->tlb;
	sampler->fifo_config.resident = EMU_RESIDENT_L2;
	sampler->fifo_config.sees_hits = false;
	sampler->fifo_config.settings.values[EMU_TLB_L1_POLICY].number = EMU_L1_FIFO;
	aim_at(sampler, emu->setup->sample.values[EMU_SAMPLE_ERROR].number);
	choose_warm_up(emu);
	if (emu_sampler_init_thread(&emu->shared, pool))
		return -ENOMEM;

	routes = emu->shared.sampler->fifo.routes;
	for (u32 size = 0; size < EMU_NR_PAGE_SIZES; size++)
		sampler->wide[size] = routes[size].data != routes[0].data;
	return emu_ticking_sets_init(&sampler->sets, routes[0].data->sets, pool);
}
