// SPDX-License-Identifier: GPL-2.0
/* The runs of free physical memory. */
#include <unistd.h>

#include <linux/kernel-page-flags.h>

#include "contiguity.h"

#define CONTIGUITY_MAP	"/proc/contiguity_map"
#define FLAGS_PER_READ	4096

bool has_contiguity_map(void)
{
	return !access(CONTIGUITY_MAP, F_OK);
}

static void read_contiguity_map(struct sizes *sizes)
{
	FILE *file = open_text(CONTIGUITY_MAP);
	char line[128];
	uint64_t pages;

	while (fgets(line, sizeof(line), file)) {
		if (sscanf(line, "%*d %*s %*s %" SCNu64, &pages) == 1)
			sizes_add(sizes, pages, 1);
	}
	fclose(file);
}

static void read_kpageflags(struct sizes *sizes)
{
	uint64_t flags[FLAGS_PER_READ], run = 0;
	int fd = open_kpageflags();
	size_t count;

	for (uint64_t frame = 0; (count = read_words(fd, frame, flags, FLAGS_PER_READ));
	     frame += count) {
		for (size_t i = 0; i < count; i++) {
			if (flags[i] & (1 << KPF_BUDDY)) {
				run++;
			} else if (run) {
				sizes_add(sizes, run, 1);
				run = 0;
			}
		}
	}
	sizes_add(sizes, run, 1);
	close(fd);
}

void free_runs_read(struct free_runs *runs, bool kpageflags)
{
	runs->per_cpu_pages = read_zones().per_cpu;
	if (kpageflags || !has_contiguity_map()) {
		runs->source = "kpageflags";
		read_kpageflags(&runs->sizes);
	} else {
		runs->source = "contiguity_map";
		read_contiguity_map(&runs->sizes);
	}
}

void free_runs_print(const struct free_runs *runs)
{
	struct distribution distribution = sizes_distribution(&runs->sizes);
	struct coverage coverage = sizes_coverage(&runs->sizes);
	uint64_t largest, count;
	size_t cursor = 0;

	if (!sizes_next(&runs->sizes, &cursor, &largest, &count))
		largest = 0;
	fprintf(output, "free.source %s\n", runs->source);
	output_count("free.pages", coverage.pages);
	output_count("free.runs", coverage.mappings);
	output_count("free.largest_run_pages", largest);
	output_count("free.per_cpu_pages", runs->per_cpu_pages);
	print_distribution("free", "sizes", &distribution);
}
