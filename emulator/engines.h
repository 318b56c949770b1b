/* SPDX-License-Identifier: GPL-2.0 */
/* The module's engines as the emulator sees them. The module and the tools share this table. */
#ifndef TLBTRAP_EMU_ENGINES_H
#define TLBTRAP_EMU_ENGINES_H

#ifdef __KERNEL__
#include <uapi/linux/tlbtrap.h>
#else
#include <linux/tlbtrap.h>
#endif

#include "emulator.h"

/* Returns the level whose pages @engine leaves unpoisoned. The caller has checked @engine. */
static inline enum emu_resident emu_resident_of(u32 engine)
{
	static const enum emu_resident levels[] = {
		[TLBTRAP_ENGINE_PRECISE] = EMU_RESIDENT_L1,
		[TLBTRAP_ENGINE_FAST] = EMU_RESIDENT_L2,
		[TLBTRAP_ENGINE_HARDWARE] = EMU_RESIDENT_NONE,
	};

	return levels[engine];
}

#endif /* TLBTRAP_EMU_ENGINES_H */
