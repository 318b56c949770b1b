/* SPDX-License-Identifier: GPL-2.0 */
/*
 * libtlbtrap: count a process's TLB misses, and choose where its memory goes.
 *
 * A function that fails returns a negative errno value and, unless @error is NULL, leaves
 * one line in @error that is fit to show to a user. The library keeps no state, prints
 * nothing and installs no signal handlers.
 */
#ifndef LIBTLBTRAP_H
#define LIBTLBTRAP_H

#include <stdint.h>
#include <sys/types.h>

#include <linux/tlbtrap.h>

#ifdef __cplusplus
extern "C" {
#endif

struct tlbtrap_error {
	char message[512];
};

/**
 * struct tlbtrap_options - what to model
 * @flags: the flags of <linux/tlbtrap.h>, except TLBTRAP_BY_NAME
 * @engine: a TLBTRAP_ENGINE_* value
 * @tlb: "PRESET[:key=value,...]"
 * @models: a "NAME[:key=value,...]" for each model, and then NULL
 * @sample: "bursts[:key=value,...]", for estimates in place of exact counts
 * @stop_after: detach once this many walks have been counted
 *
 * Zero is the default for every field, including fields added later, so use an initializer.
 */
struct tlbtrap_options {
	unsigned int flags;
	unsigned int engine;
	const char *tlb;
	const char *const *models;
	const char *sample;
	uint64_t stop_after;
};

/*
 * Starts trapping process @pid; @options may be NULL. Returns a close-on-exec
 * descriptor. Closing it detaches, unless TLBTRAP_PERSIST is set.
 *
 * For the hardware engine, it first traps the caller for a moment to see that
 * the engine works here. A caller that is itself trapped gets -EBUSY.
 */
int tlbtrap_attach(pid_t pid, const struct tlbtrap_options *options,
		   struct tlbtrap_error *error);

/*
 * Traps every process that starts a program with one of these file names, until it exits. A
 * path stands for its last part. @names ends with NULL and replaces the previous list, so
 * an empty list, or NULL, clears it. Returns 0.
 */
int tlbtrap_attach_by_name(const char *const *names, const struct tlbtrap_options *options,
			   struct tlbtrap_error *error);

/* @action is TLBTRAP_START, TLBTRAP_STOP or TLBTRAP_RESET. */
int tlbtrap_control(int fd, unsigned int action, struct tlbtrap_error *error);

/* Stops trapping, if it has not stopped yet. The final counts stay readable. */
int tlbtrap_detach(int fd, struct tlbtrap_error *error);

/*
 * Returns 1 once the counts are final, or 0 after @timeout_ms, which is
 * negative for no limit. A signal handler ends the wait with -EINTR.
 */
int tlbtrap_wait(int fd, int timeout_ms, struct tlbtrap_error *error);

/* Points @stats at the counters' "key value" lines, for the caller to free(). */
int tlbtrap_read_stats(int fd, char **stats, struct tlbtrap_error *error);

/* Like tlbtrap_read_stats(), for the view that a TLBTRAP_VIEW_* value names. */
int tlbtrap_read_view(int fd, unsigned int view, char **text, struct tlbtrap_error *error);

/*
 * Finds @key in text from tlbtrap_read_stats(), or fails with -ENOENT. Taking
 * several counters from one text keeps them consistent with each other.
 */
int tlbtrap_get_counter(const char *stats, const char *key, uint64_t *value,
			struct tlbtrap_error *error);

/* "precise", "fast" or "hardware"; NULL if @engine is no TLBTRAP_ENGINE_* value. */
const char *tlbtrap_engine_name(unsigned int engine);

/* Returns the TLBTRAP_ENGINE_* value with this name. */
int tlbtrap_find_engine(const char *name, struct tlbtrap_error *error);

/*
 * Sets the paging policy of the calling process, its future children and the
 * programs that they run: a name from <linux/paging_policy.h>, such as "default"
 * or "ca", or "system" to follow vm.paging_policy.
 */
int tlbtrap_set_paging(const char *name, struct tlbtrap_error *error);

/*
 * Turns ordered page tables on, or off with 0, for the same processes as tlbtrap_set_paging().
 * Their new page tables then go into contiguous frames, in address order, as ASAP needs.
 */
int tlbtrap_set_ordered_tables(int ordered, struct tlbtrap_error *error);

#ifdef __cplusplus
}
#endif

#endif /* LIBTLBTRAP_H */
