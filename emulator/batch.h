/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Misses that wait to be given to the models. Each trap leaves the CPU's TLB cold, and
 * under TCG the translated code too. With many models, it is far cheaper for each model to
 * take a batch at a time. The models see the records in the same order either way.
 */
#ifndef TLBTRAP_BATCH_H
#define TLBTRAP_BATCH_H

#include "record.h"

#define EMU_BATCH_MISSES	32
/* With no more models than this, each miss is given to the models at once. */
#define EMU_UNBATCHED_MODELS	3

struct emu_batch {
	u32 count;
	struct emu_waiting_miss {
		struct emu_miss miss;
		struct emu_thread *thread;
		bool walked;
	} waiting[EMU_BATCH_MISSES];
	struct emu_nested nested[];	/* in a guest, one for each of @waiting */
};

#endif /* TLBTRAP_BATCH_H */
