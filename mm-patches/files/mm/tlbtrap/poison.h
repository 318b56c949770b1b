/* SPDX-License-Identifier: GPL-2.0 */
/* Shared by the files that implement TLB miss trapping. */
#ifndef _MM_TLBTRAP_POISON_H
#define _MM_TLBTRAP_POISON_H

#include <linux/percpu.h>
#include <linux/tlbtrap_consumer.h>

/* Why this boot has no marker bit, or NULL if it has one. */
extern const char *tlbtrap_no_marker;

/* Stable for as long as any mm is armed. */
extern const struct tlbtrap_consumer *tlbtrap_consumer;

/* Set while the consumer flushes an eviction, which is not news to it. */
DECLARE_PER_CPU(bool, tlbtrap_evicting);

#endif /* _MM_TLBTRAP_POISON_H */
