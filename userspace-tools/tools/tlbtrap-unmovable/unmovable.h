/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of tlbtrap-unmovable. A failure ends the tool, through die(). */
#ifndef TLBTRAP_UNMOVABLE_H
#define TLBTRAP_UNMOVABLE_H

#include "../../common/memory/memory.h"
#include "labels.h"

/* sources.c */

enum source { NETWORK, SLAB, FILE_SYSTEMS, PAGE_TABLES, OTHER, NR_SOURCES };

extern const char *const source_names[NR_SOURCES];

/* @functions is a stack, innermost first. */
enum source source_of(const char *const *functions, size_t depth);

/* symbols.c */

void symbols_load(void);
/* The function that @address is in, or "". */
const char *symbol_at(uint64_t address);
bool symbol_exists(const char *name);

/* probes.c. The probes are detached when this process exits. */

/* Returns whether bulk allocations are seen too. */
bool probes_attach(uint64_t end_frame);
void probes_detach(void);
unsigned int label_of(uint64_t frame);
enum source source_of_label(unsigned int label);

/* page_owner.c */

/* Returns false if this kernel does not keep owners. */
bool page_owner_open(void);

struct owner {
	uint64_t first, end;	/* the frames of one allocation */
	bool is_movable;
	enum source source;
};

/* Returns the first allocation from @frame up. If there is none, its @first is UINT64_MAX. */
struct owner page_owner_from(uint64_t frame);

#endif /* TLBTRAP_UNMOVABLE_H */
