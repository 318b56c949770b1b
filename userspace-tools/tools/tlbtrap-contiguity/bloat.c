// SPDX-License-Identifier: GPL-2.0
/*
 * Bloat: resident memory that the program never touched. Nothing records which parts of a
 * huge page were touched, but an untouched page still holds only zeros, so the count of
 * zero pages is an upper bound.
 *
 * Pages are read through /proc/PID/mem, which neither dirties nor copies them.
 * process_vm_readv() would pin them, and so unshare the pages shared since a fork.
 */
#include <unistd.h>

#include "contiguity.h"

void bloat_begin(struct bloat *bloat, pid_t pid, uint64_t pages_to_read)
{
	uint64_t anonymous = read_rss(pid).anonymous;

	*bloat = (struct bloat){
		.memory = open_process_file(pid, "mem"),
		.stride = anonymous ? (anonymous - 1) / pages_to_read + 1 : 1,
		.seed = bloat->seed,
	};
}

static void examine(struct bloat *bloat, uint64_t page)
{
	static const char zeros[PAGE_BYTES];
	/*
	 * Try a short read first: most written pages show it at once, and copying is slow
	 * under TCG.
	 */
	static const size_t lengths[] = { 64, PAGE_BYTES };
	char content[PAGE_BYTES];
	bool zero = true;

	for (size_t i = 0; zero && i < sizeof(lengths) / sizeof(*lengths); i++) {
		if (pread(bloat->memory, content, lengths[i], page * PAGE_BYTES) <= 0)
			return;
		zero = !memcmp(content, zeros, lengths[i]);
	}
	bloat->examined++;
	bloat->zero += zero;
}

void bloat_visit(struct bloat *bloat, uint64_t anonymous_page)
{
	/*
	 * Read a random page of each stride, as a fixed step could resonate with the
	 * program's own.
	 */
	if (bloat->anonymous % bloat->stride == 0)
		bloat->chosen = bloat->anonymous +
				scale_down(next_random(&bloat->seed), bloat->stride);
	if (bloat->anonymous++ == bloat->chosen)
		examine(bloat, anonymous_page);
}

double bloat_end(struct bloat *bloat)
{
	close(bloat->memory);
	return bloat->examined ? bloat->zero * bloat->anonymous / bloat->examined : 0;
}

uint64_t lazy_free_pages(pid_t pid)
{
	FILE *file = fdopen(open_process_file(pid, "smaps_rollup"), "r");
	uint64_t kib = 0;
	char line[128];

	if (!file)
		return 0;
	while (fgets(line, sizeof(line), file) && sscanf(line, "LazyFree: %" SCNu64, &kib) != 1)
		;
	fclose(file);
	return kib * 1024 / PAGE_BYTES;
}
