/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The emulator, as a trap engine or a host tool drives it: the TLBs and models
 * of one process, fed with records.
 *
 * It takes no locks, so the caller serializes all calls on one instance and its
 * threads. Only the functions that create and destroy allocate or sleep.
 */
#ifndef TLBTRAP_EMULATOR_H
#define TLBTRAP_EMULATOR_H

#include "record.h"
#include "text.h"

struct emu;

/* A TLB hierarchy, with its own instance of each model that a CPU would hold. */
struct emu_thread;

/* The pages whose hits are never reported, because they are left unpoisoned. */
enum emu_resident {
	EMU_RESIDENT_L1,	/* the pages in the L1s; the L2s are simulated */
	EMU_RESIDENT_L2,	/* the pages in the last level; no level above is modelled */
	EMU_RESIDENT_NONE,	/* a real TLB decides, so every access is a walk */
};

#define EMU_NO_MODELS	"none"
/* Stands for each built-in kind that can run and is not already listed under its own name. */
#define EMU_ALL_MODELS	"all"

/*
 * @tlb is "PRESET[:key=value,...]" and @models is "NAME[:key=value,...]" for each model,
 * joined by spaces, or EMU_NO_MODELS. For both, NULL means the default. @sample is
 * "bursts[:key=value,...]", or NULL for exact counts. All three strings are untrusted.
 */
struct emu_config {
	const char *tlb;
	const char *models;
	enum emu_resident resident;
	bool sees_hits;		/* the caller reports hits too, so an L1 may be LRU */
	bool nested;		/* if set, every miss has miss->nested; otherwise none has */
	const char *sample;
};

/* Returns 0, -ENOMEM, or -EINVAL with a one-line message in @error. */
int emu_create(struct emu **emu, const struct emu_config *config,
	       char *error, size_t error_size);
/* Every thread that joined must have left. */
void emu_destroy(struct emu *emu);

/* Returns the emu_thread for all threads that have no private one. It lives as long as @emu. */
struct emu_thread *emu_shared_thread(struct emu *emu);

/*
 * Creating and destroying read only what is constant in @emu, so need not be
 * serialized. Between joining and leaving, a thread gets @emu's invalidations,
 * and its outcomes go to @emu's counters. Returns NULL if memory is short.
 */
struct emu_thread *emu_thread_create(struct emu *emu);
void emu_thread_join(struct emu_thread *thread);
void emu_thread_leave(struct emu_thread *thread);
void emu_thread_destroy(struct emu_thread *thread);

enum emu_lookup {
	EMU_RESIDENT,	/* nothing was counted */
	EMU_FILLED,	/* an L2 hit, or a miss of a fetch or of the kernel */
	EMU_WALK,	/* a walk for user data */
};

/*
 * Looks @miss up and fills the TLBs. Reads only its va, page_shift and access.
 * A page is resident if the instruction or the data side holds it, as either
 * leaves it unpoisoned; but with sees_hits each side answers only for itself.
 * @evicted is the page that has stopped being resident, with a shift of 0 if
 * none has.
 */
enum emu_lookup emu_access(struct emu_thread *thread, const struct emu_miss *miss,
			   struct emu_page *evicted);

/* The EMU_NEEDS_* flags of all of @emu's models. */
u32 emu_needs(const struct emu *emu);

/*
 * Feeds a miss to the models and the profile, with the fields of emu_needs() filled. It
 * must follow each EMU_WALK and, with EMU_NEEDS_L1_MISSES, each EMU_FILLED.
 */
void emu_deliver(struct emu_thread *thread, const struct emu_miss *miss, enum emu_lookup lookup);

/*
 * emu_mark() and emu_warm() need config.sample. Their calls come from the sampler (sampler.h) or
 * from a trace of a sampled run. In a gap, each miss of the last level goes to emu_warm() with its
 * fields filled in: the L2 and the models see the miss, but it is not counted.
 */
void emu_mark(struct emu *emu, const struct emu_mark *mark);
void emu_warm(struct emu_thread *thread, const struct emu_miss *miss);
bool emu_is_in_gap(const struct emu *emu);

/* How many walks the current walk stands for: 1 without sampling, and 0 in a warm-up. */
u64 emu_weight(const struct emu *emu);
/* What emu_read() would give for tlb.walks, at far less cost. */
u64 emu_walks(const struct emu *emu);

/* @window->index is below EMU_DIMENSIONS * EMU_MAX_WINDOWS. */
void emu_set_window(struct emu *emu, const struct emu_window *window);

/* Invalidates in every thread. @dropped, unless NULL, gets the pages that dropped->thread loses. */
void emu_invalidate(struct emu *emu, const struct emu_invalidation *inval,
		    const struct emu_page_visitor *dropped);

void emu_visit_resident(const struct emu_page_visitor *visitor);

void emu_region(struct emu *emu, const struct emu_region *region);

/* Acts on the counters and the profile alone. A new instance is counting. */
void emu_control(struct emu *emu, enum emu_control action);

/*
 * Calls @emit for every counter; its key is "group.name". The keys and their
 * order depend only on the configuration, and the values of several instances
 * can be added. With sampling they are estimates. @now_ns is on the clock of the region records.
 */
void emu_read(struct emu *emu, u64 now_ns,
	      void (*emit)(void *context, const char *group, const char *name,
			   u64 value),
	      void *context);

/*
 * With config.sample, adds to the sums of sample_sums.h; either part may be NULL. Returns
 * false, and leaves @rows alone, if everything was counted.
 */
bool emu_read_sample(struct emu *emu, u64 now_ns, u64 *facts, u64 *rows);

/*
 * Where the walks were, in lines of these forms. Numbers are decimal, or hex
 * after "0x". NAME is a path or "[kind]", with each byte below 0x20, 0x7f and
 * the backslash as a backslash and three octal digits.
 *
 *	mapping WALKS START END NAME	walks for data in this mapping
 *	pc WALKS PC OFFSET NAME		walks by the instruction at this file offset
 *	other_mappings WALKS		the rest, so that each kind adds up to tlb.walks
 *	other_pcs WALKS
 *
 * The rows of a kind are in no order, and none has 0 walks.
 */
void emu_print_profile(const struct emu *emu, struct emu_text *text);

/*
 * The configuration with every parameter spelt out, as a "tlb SPEC" line and a "model SPEC"
 * line for each model, and a "sample SPEC" line if the run is sampled. emu_create() accepts
 * those SPECs. The string lives as long as @emu.
 */
const char *emu_describe(const struct emu *emu);

#endif /* TLBTRAP_EMULATOR_H */
