/* SPDX-License-Identifier: GPL-2.0 */
/* What the probes and the tool share: a label of two bytes for each frame. */
#ifndef TLBTRAP_LABELS_H
#define TLBTRAP_LABELS_H

#include <linux/types.h>

#define MAX_STACKS	16384
#define STACK_DEPTH	32
/* A multiple of the largest allocation, which therefore lies in one row. */
#define ROW_FRAMES	1024

enum {
	LABEL_UNSEEN,
	LABEL_RELEASED,		/* freed, or allocated as movable */
	LABEL_NO_STACK,		/* unmovable, but its stack could not be stored */
	LABEL_FIRST_STACK,
};

struct row {
	__u16 labels[ROW_FRAMES];
};

#endif /* TLBTRAP_LABELS_H */
