/* SPDX-License-Identifier: GPL-2.0 */
/* The keys of the maps that the probes and the tool share. */
#ifndef TLBTRAP_MAPS_H
#define TLBTRAP_MAPS_H

#include "histogram.h"

/* Events are counted as they start, so the counts hold even if their returns are missed. */
enum counter {
	READ_FAULTS,
	WRITE_FAULTS,
	INSTRUCTION_FAULTS,
	KERNEL_MODE_FAULTS,
	POPULATIONS,
	/* These three are known only on return. */
	MAJOR_FAULTS,
	FAILED_FAULTS,
	RETRIES,
	LOST_TASKS,
	NR_COUNTERS
};

enum series { FAULT_TIMES, POPULATION_TIMES, NR_SERIES };

#endif /* TLBTRAP_MAPS_H */
