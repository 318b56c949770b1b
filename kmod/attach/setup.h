/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TLBTRAP_SETUP_H
#define TLBTRAP_SETUP_H

#include <linux/kref.h>
#include <linux/tlbtrap_consumer.h>

#include "counters.h"

/*
 * A request that has been checked. It is constant, and shared by all the attachments that
 * one list of names makes.
 */
struct setup {
	struct kref refs;
	u32 flags;
	u32 engine;
	u64 stop_after;		/* walks; 0 for no limit */
	struct emu_config emu;
	char *text;		/* the text of /proc/tlbtrap/PID/config */
	struct emu_keys keys;
};

struct setup *setup_create(struct tlbtrap_request *request);
void setup_put(struct setup *setup);

static inline struct setup *setup_get(struct setup *setup)
{
	kref_get(&setup->refs);
	return setup;
}

/* main.c */
const char *marker_name(void);

#endif /* TLBTRAP_SETUP_H */
