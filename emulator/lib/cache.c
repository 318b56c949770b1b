// SPDX-License-Identifier: GPL-2.0
/* A data cache. An unseen line has the tag 0, as an empty way does. */
#include "cache.h"

#include "random.h"
#include "spec.h"

/* Fixed-point numbers have 16 bits of fraction. */
#define ONE		(1U << 16)
#define LN_2		45426
/* log2(1 + f) is f + LOG2_BOW * f * (1 - f), to within 0.008 and with no bias. */
#define LOG2_BOW	22533

int emu_cache_init(struct emu_cache *cache, u32 sets, u32 ways, u64 unseen, u64 seed,
		   struct emu_pool *pool)
{
	u64 thousandths = (unseen + EMU_DECIMAL_ONE / 2000) / (EMU_DECIMAL_ONE / 1000);

	*cache = (struct emu_cache){ .sets = sets, .ways = ways, .random_state = seed };
	if (thousandths)
		cache->mean_gap = 1000ULL * EMU_CACHE_TICKS * sets / thousandths ?: 1;
	cache->words = emu_pool_zalloc(pool, sizeof(u64) * sets * EMU_CACHE_SET_WORDS(ways));
	return cache->words ? 0 : -ENOMEM;
}
EMU_EXPORT(emu_cache_init);

/* Returns an exponentially distributed gap: the mean times -ln of a uniform number. */
static u64 next_gap(struct emu_cache *cache)
{
	u64 uniform = emu_random(&cache->random_state) | 1;
	u32 whole = emu_highest_bit(uniform);
	u64 fraction = (uniform << 16 >> whole) - ONE;
	u64 log2 = whole * ONE + fraction + (LOG2_BOW * fraction * (ONE - fraction) >> 32);

	return (emu_u128)cache->mean_gap * ((32 * ONE - log2) * LN_2) >> 32;
}

void emu_cache_catch_up(struct emu_cache *cache, u64 *set, u64 now)
{
	u64 *tags = set + 1;
	u32 arrived = 0;

	for (; set[0] <= now && arrived < cache->ways; arrived++)
		set[0] += next_gap(cache);
	/* Every way is replaced already. A Poisson process is memoryless, so restart from @now. */
	if (set[0] <= now)
		set[0] = now + 1 + next_gap(cache);

	for (u32 way = cache->ways; way--;)
		tags[way] = way >= arrived ? tags[way - arrived] : 0;
}
EMU_EXPORT(emu_cache_catch_up);
