/* SPDX-License-Identifier: GPL-2.0 */
/* A log-linear histogram of nanoseconds: the probes fill it, and the tool reads it. */
#ifndef TLBTRAP_HISTOGRAM_H
#define TLBTRAP_HISTOGRAM_H

#include <linux/types.h>

/* 64 buckets to each doubling, so a bucket's middle is within 0.8% of its values. */
#define STEP_BITS	6
#define STEPS		(1 << STEP_BITS)
/* 2^40 ns is 18 minutes. Any longer time goes into the last bucket. */
#define RANGE_BITS	40
#define BUCKETS		((RANGE_BITS - STEP_BITS + 1) * STEPS)

struct histogram {
	__u64 count;
	__u64 total_ns;
	__u64 max_ns;
	__u64 buckets[BUCKETS];
};

static inline void histogram_add(struct histogram *histogram, __u64 ns)
{
	__u64 shift = 0, bucket;

	/* BPF cannot count leading zeros. */
	for (int bits = 32; bits; bits /= 2) {
		if (ns >> (shift + bits) >= STEPS)
			shift += bits;
	}
	bucket = shift * STEPS + (ns >> shift);
	histogram->buckets[bucket < BUCKETS ? bucket : BUCKETS - 1]++;
	histogram->count++;
	histogram->total_ns += ns;
	if (ns > histogram->max_ns)
		histogram->max_ns = ns;
}

static inline void histogram_merge(struct histogram *sum, const struct histogram *part)
{
	for (int bucket = 0; bucket < BUCKETS; bucket++)
		sum->buckets[bucket] += part->buckets[bucket];
	sum->count += part->count;
	sum->total_ns += part->total_ns;
	if (part->max_ns > sum->max_ns)
		sum->max_ns = part->max_ns;
}

/* The least time that @per_mille of the events did not exceed; 0 if there are none. */
static inline __u64 histogram_quantile(const struct histogram *histogram, unsigned int per_mille)
{
	__u64 rank = (histogram->count * per_mille + 999) / 1000, seen = 0;

	for (__u64 bucket = 0; bucket < BUCKETS - 1; bucket++) {
		__u64 shift = bucket < STEPS ? 0 : bucket / STEPS - 1;
		__u64 middle = ((bucket - shift * STEPS) << shift) + (1ULL << shift) / 2;

		seen += histogram->buckets[bucket];
		if (seen >= rank)
			return middle < histogram->max_ns ? middle : histogram->max_ns;
	}
	return histogram->max_ns;
}

#endif /* TLBTRAP_HISTOGRAM_H */
