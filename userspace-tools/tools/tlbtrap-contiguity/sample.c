// SPDX-License-Identifier: GPL-2.0
/* One sample: the figures of a process at one time, and their keys. */
#include <malloc.h>
#include <math.h>
#include <sys/sysinfo.h>

#include "contiguity.h"

#define STACK_BYTES	(128 << 10)
#define HEAP_BYTES	(128 << 10)
/*
 * Room for five sets of sizes and the anchors' sets, each of which may double, and for the
 * old copies that growing leaves behind.
 */
#define HEAP_WORDS_PER_LARGE_SIZE 32

/* The runs that are being collected. The last one is still open. */
struct runs {
	struct sizes sizes;
	uint64_t open_pages;
};

static const struct free_runs *free_before;
static struct resident_walk walk;
static uint64_t bloat_pages;
static struct bloat bloat;
static struct runs mappings, stretches;
static uint64_t last_page, last_frame, last_in_host;
static bool in_host;

static void close_run(struct runs *runs)
{
	sizes_add(&runs->sizes, runs->open_pages, 1);
	runs->open_pages = 0;
}

static void visit(uint64_t page, uint64_t entry, bool huge, bool first_in_vma)
{
	uint64_t frame = entry & PAGEMAP_FRAME;
	uint64_t frame_in_host = in_host ? host_frame(frame, &huge) : frame;
	bool first_in_mapping = !mappings.open_pages || page != last_page + 1 ||
				frame != last_frame + 1 || frame_in_host != last_in_host + 1;

	anchors_visit(page, huge, first_in_mapping);
	if (first_in_mapping)
		close_run(&mappings);
	if (page != last_page + 1 || first_in_vma)
		close_run(&stretches);
	mappings.open_pages++;
	stretches.open_pages++;
	last_page = page;
	last_frame = frame;
	last_in_host = frame_in_host;
	if (bloat_pages && !(entry & PAGEMAP_FILE))
		bloat_visit(&bloat, page);
}

/* Faults all memory in now, because a later fault would take a frame from among the program's. */
static __attribute__((__noinline__)) void take_memory(void)
{
	size_t heap_bytes = HEAP_BYTES + get_phys_pages() / SMALL_SIZES *
					 HEAP_WORDS_PER_LARGE_SIZE * sizeof(uint64_t);
	char stack[STACK_BYTES], *heap;

	explicit_bzero(stack, sizeof(stack));
	mallopt(M_MMAP_MAX, 0);
	mallopt(M_TRIM_THRESHOLD, -1);
	heap = resize(NULL, heap_bytes, 1);
	explicit_bzero(heap, heap_bytes);
	free(heap);
	/* This fails without the privilege to lock, which risks only a few pages. */
	mlockall(MCL_CURRENT);
}

void sampling_prepare(const struct request *request, const struct free_runs *free_runs)
{
	in_host = request->dimensions != 1 && host_open();
	if (request->dimensions == 2 && !in_host)
		die("this is no guest that is told its host addresses, so it has one dimension only");
	/* The ideal packing knows only the guest's free memory, so it is off in two dimensions. */
	free_before = in_host ? NULL : free_runs;
	bloat_pages = request->bloat_pages;
	walk = (struct resident_walk){ .visit = visit, .pagemap_scan = request->pagemap_scan };
	/* This fails only on a kernel that has no other policy. */
	tlbtrap_set_paging("default", NULL);
	take_memory();
}

static void model_ideal(struct figures *figures)
{
	static struct sizes unused_runs, packed;

	sizes_copy(&unused_runs, &free_before->sizes);
	sizes_clear(&packed);
	figures->unplaced_pages = pack_best_fit(&stretches.sizes, &unused_runs, &packed);
	figures->ideal = sizes_coverage(&packed);
}

bool take_sample(pid_t pid, struct figures *figures)
{
	bool whole;

	*figures = (struct figures){};
	host_forget();
	sizes_clear(&mappings.sizes);
	sizes_clear(&stretches.sizes);
	if (bloat_pages) {
		figures->lazy_free_pages = lazy_free_pages(pid);
		bloat_begin(&bloat, pid, bloat_pages);
	}
	whole = walk_resident(&walk, pid);
	close_run(&mappings);
	close_run(&stretches);
	figures->anchoring = anchors_end();
	if (bloat_pages) {
		figures->zero_pages = bloat_end(&bloat);
		figures->examined_pages = bloat.examined;
	}

	figures->entries_read = walk.entries_read;
	figures->measured = sizes_coverage(&mappings.sizes);
	figures->ranges = sizes_distribution(&mappings.sizes);
	if (free_before)
		model_ideal(figures);
	return whole && figures->measured.pages;
}

/*
 * Rounds down to hundredths, so that 100 means all. The 1e-10 absorbs an average's rounding
 * error.
 */
static void print_figure(const char *prefix, const char *key, double value)
{
	fprintf(output, "%s.%s %.15g\n", prefix, key, floor(value * (100 + 1e-10)) / 100);
}

void print_distribution(const char *prefix, const char *name, const struct distribution *sizes)
{
	char key[64];

	for (int class = 0; class < SIZE_CLASSES; class++) {
		if (!sizes->count[class])
			continue;
		snprintf(key, sizeof(key), "%s.%lu.count", name, 1UL << class);
		print_figure(prefix, key, sizes->count[class]);
		snprintf(key, sizeof(key), "%s.%lu.pages", name, 1UL << class);
		print_figure(prefix, key, sizes->pages[class]);
	}
}

void print_figures(const char *prefix, const struct figures *figures)
{
	if (in_host)
		print_figure(prefix, "dimensions", 2);
	print_figure(prefix, "footprint_pages", figures->measured.pages);
	print_figure(prefix, "mappings", figures->measured.mappings);
	print_figure(prefix, "mappings_99", figures->measured.mappings_99);
	print_figure(prefix, "coverage_32", figures->measured.percent_32);
	print_figure(prefix, "coverage_128", figures->measured.percent_128);
	print_figure(prefix, "anchors.entries_99", figures->anchoring.entries_99);
	print_figure(prefix, "anchors.distance", figures->anchoring.distance);
	if (free_before) {
		print_figure(prefix, "ideal.mappings_99", figures->ideal.mappings_99);
		print_figure(prefix, "ideal.coverage_32", figures->ideal.percent_32);
		print_figure(prefix, "ideal.coverage_128", figures->ideal.percent_128);
		print_figure(prefix, "ideal.unplaced_pages", figures->unplaced_pages);
	}
	if (bloat_pages) {
		print_figure(prefix, "bloat.zero_pages", figures->zero_pages);
		print_figure(prefix, "bloat.examined_pages", figures->examined_pages);
		print_figure(prefix, "bloat.lazy_free_pages", figures->lazy_free_pages);
	}
	print_figure(prefix, "pagemap_entries", figures->entries_read);
	print_distribution(prefix, "sizes", &figures->ranges);
}
