/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of tlbtrap-contiguity. All sizes are in pages of 4 KiB. */
#ifndef TLBTRAP_CONTIGUITY_H
#define TLBTRAP_CONTIGUITY_H

#include "../../common/memory/memory.h"
#include "seconds.h"

#define FORMAT_VERSION	1
#define NEVER		UINT64_MAX

struct request {
	char **command;
	const char *paging;
	bool stops;
	pid_t pid;
	uint64_t interval_ns;
	uint64_t duration_ns;	/* or NEVER */
	uint64_t bloat_pages;	/* how many to read in a sample */
	unsigned int dimensions;	/* 0 for as many as are available */
	bool pagemap_scan;
	bool kpageflags;	/* find free runs there, even if there is a contiguity map */
};

static inline uint64_t deadline_after(uint64_t start_ns, uint64_t duration_ns)
{
	return duration_ns == NEVER ? NEVER : start_ns + duration_ns;
}

/* sizes.c: a multiset of sizes, which takes a word for each 4 MiB of their sum at most. */

#define SMALL_SIZES	1024
#define SIZE_CLASSES	36

struct sizes {
	uint64_t small[SMALL_SIZES];	/* how many there are of each size */
	uint64_t *large;		/* ascending */
	size_t nr_large;
	size_t room;
};

/* The sizes from 2^i to below 2^(i+1) are in class i. */
struct distribution {
	double count[SIZE_CLASSES];
	double pages[SIZE_CLASSES];
};

struct coverage {
	double pages;
	double mappings;
	double mappings_99;
	double percent_32;
	double percent_128;
};

void sizes_clear(struct sizes *sizes);
void sizes_copy(struct sizes *to, const struct sizes *from);
void sizes_add(struct sizes *sizes, uint64_t size, uint64_t count);
/* Removes the least size that is at least @wanted, or else the largest. Returns it, or 0. */
uint64_t sizes_take_best_fit(struct sizes *sizes, uint64_t wanted);
/* Gives the sizes from the largest down, each with its count. @cursor starts at 0. */
bool sizes_next(const struct sizes *sizes, size_t *cursor, uint64_t *size, uint64_t *count);
struct coverage sizes_coverage(const struct sizes *sizes);
struct distribution sizes_distribution(const struct sizes *sizes);

/* host.c */

bool host_open(void);
/* Drops the cached host frames. Call this before each sample. */
void host_forget(void);
/* Returns 0 if the host has no frame for @frame. Clears @huge if the host's page is small. */
uint64_t host_frame(uint64_t frame, bool *huge);

/* ideal.c */

/*
 * Packs @stretches into @free_runs, which it uses up, and adds the pieces to
 * @mappings. Returns the pages that found no run; each is a mapping of its own.
 */
uint64_t pack_best_fit(const struct sizes *stretches, struct sizes *free_runs,
		       struct sizes *mappings);

/* anchors.c */

/*
 * The figures at the anchor distance that needs the fewest entries; in a tie, the smallest
 * distance.
 */
struct anchoring {
	double entries_99;
	double distance;
};

void anchors_visit(uint64_t page, bool huge, bool first_in_mapping);
/* Also resets the state for the next sample. */
struct anchoring anchors_end(void);

/* free_runs.c */

struct free_runs {
	struct sizes sizes;
	const char *source;
	uint64_t per_cpu_pages;
};

bool has_contiguity_map(void);
void free_runs_read(struct free_runs *runs, bool kpageflags);
void free_runs_print(const struct free_runs *runs);

/* resident.c: a process's resident pages. */

struct resident_walk {
	/* Called in order of address, with pagemap's entry. The zero page is left out. */
	void (*visit)(uint64_t page, uint64_t entry, bool huge, bool first_in_vma);
	bool pagemap_scan;	/* cleared if the kernel lacks it */
	uint64_t entries_read;
};

struct rss {
	uint64_t pages;
	uint64_t anonymous;
};

/* Returns -1 if the process has gone. */
int open_process_file(pid_t pid, const char *name);
/* The kernel's own rough count, which is cheap. All zero if the process has gone. */
struct rss read_rss(pid_t pid);
/* Returns false if the process went, or ran another program, before the walk was done. */
bool walk_resident(struct resident_walk *walk, pid_t pid);

/* bloat.c */

struct bloat {
	int memory;
	uint64_t stride;
	uint64_t seed;
	uint64_t chosen;	/* the next page to read, counting anonymous ones */
	uint64_t anonymous;
	uint64_t examined;
	uint64_t zero;
};

void bloat_begin(struct bloat *bloat, pid_t pid, uint64_t pages_to_read);
void bloat_visit(struct bloat *bloat, uint64_t anonymous_page);
/* Returns the estimate of the pages that hold only zeros. */
double bloat_end(struct bloat *bloat);
uint64_t lazy_free_pages(pid_t pid);

/* sample.c */

/* Holds nothing but doubles, so that the figures can be averaged as an array. */
struct figures {
	struct coverage measured;
	struct distribution ranges;
	struct anchoring anchoring;
	struct coverage ideal;
	double unplaced_pages;
	double zero_pages;
	double examined_pages;
	double lazy_free_pages;
	double entries_read;
};

/*
 * Takes the memory that sampling will need. @free_runs is for the ideal packing, and may be
 * NULL.
 */
void sampling_prepare(const struct request *request, const struct free_runs *free_runs);
/* Returns false if the process has no memory any more. */
bool take_sample(pid_t pid, struct figures *figures);
void print_figures(const char *prefix, const struct figures *figures);
void print_distribution(const char *prefix, const char *name, const struct distribution *sizes);

/* series.c: the samples of a run. */

/* Samples @pid, @time_ns into the run. Returns false if it has no memory any more. */
bool series_sample(pid_t pid, uint64_t time_ns);
void series_print(void);
/* When the next sample is due, given that the last one began at @began_ns and has just ended. */
uint64_t next_due(uint64_t began_ns, uint64_t interval_ns);
/* Returns the signal, or 0 at @deadline_ns. */
int wait_for_signal(const sigset_t *signals, uint64_t deadline_ns);

/* tracees.c: the command's processes, stopped by ptrace before they give memory back. */

/* The PTRACE_EVENT_* in a status from waitpid(), or 0. */
static inline int stop_event(int status)
{
	return status >> 16;
}

void tracees_begin(pid_t pid, bool stops);
/* Records a status from waitpid(). Returns whether @tid is about to give memory back. */
bool tracees_note(pid_t tid, int status);
void tracees_resume(pid_t tid, int status);
pid_t tracees_largest(void);
void tracees_signal(int signo);

/* command.c and process.c: the two ways to sample. Both return the tool's status. */

int sample_command(const struct request *request);
int sample_process(const struct request *request);

#endif /* TLBTRAP_CONTIGUITY_H */
