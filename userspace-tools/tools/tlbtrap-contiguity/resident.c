// SPDX-License-Identifier: GPL-2.0
/*
 * Finding a process's resident pages. Reading pagemap costs a word for each page of address
 * space, so it is read only where PAGEMAP_SCAN (Linux 6.7) has found pages. Without
 * PAGEMAP_SCAN, smaps at least tells which VMAs have any.
 */
#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <linux/kernel-page-flags.h>

#include "contiguity.h"

/* From <linux/fs.h>, under other names: the build machine's headers may or may not have them. */
struct scan_region {
	uint64_t start, end, categories;
};

struct scan_request {
	uint64_t size, flags, start, end, walk_end, vec, vec_len, max_pages;
	uint64_t category_inverted, category_mask, category_anyof_mask, return_mask;
};

#define SCAN_IOCTL	_IOWR('f', 16, struct scan_request)
#define SCAN_PRESENT	(1 << 3)
#define SCAN_ZERO_PAGE	(1 << 5)
#define SCAN_HUGE	(1 << 6)

/* Below the kernel's own batch of 512, past which some versions return a stale walk_end. */
#define REGIONS_PER_SCAN	256
/* Reading a few entries too many is cheaper than a system call for each scattered page. */
#define MIN_READ_WORDS		64
#define MAX_READ_WORDS		4096

/* The words of pagemap or kpageflags that were read last. */
struct word_buffer {
	int fd;
	uint64_t first;
	uint64_t count;
	uint64_t total;
	uint64_t words[MAX_READ_WORDS];
};

static struct word_buffer pagemap, kpageflags = { .fd = -1 };
static bool first_in_vma;

int open_process_file(pid_t pid, const char *name)
{
	char path[64];
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0 && errno != ENOENT && errno != ESRCH)
		die("cannot read %s: %m", path);
	return fd;
}

struct rss read_rss(pid_t pid)
{
	int fd = open_process_file(pid, "statm");
	uint64_t pages, shared;
	struct rss rss = {};
	char text[160] = "";

	if (fd < 0)
		return rss;
	if (read(fd, text, sizeof(text) - 1) > 0 &&
	    sscanf(text, "%*u %" SCNu64 " %" SCNu64, &pages, &shared) == 2)
		rss = (struct rss){ pages, pages - shared };
	close(fd);
	return rss;
}

/* Returns word @index, reading ahead up to @end. Words past the file's end are 0. */
static uint64_t word_at(struct word_buffer *buffer, uint64_t index, uint64_t end)
{
	if (index - buffer->first >= buffer->count) {
		uint64_t count = end - index < MIN_READ_WORDS ?
				 MIN_READ_WORDS : smaller(end - index, MAX_READ_WORDS);
		size_t got = read_words(buffer->fd, index, buffer->words, count);

		memset(buffer->words + got, 0, (count - got) * sizeof(uint64_t));
		buffer->first = index;
		buffer->count = count;
		buffer->total += count;
	}
	return buffer->words[index - buffer->first];
}

static bool has_flag(uint64_t frame, int flag)
{
	if (kpageflags.fd < 0)
		kpageflags.fd = open_kpageflags();
	return word_at(&kpageflags, frame, frame) >> flag & 1;
}

static bool is_zero_page(uint64_t entry)
{
	return !(entry & PAGEMAP_EXCLUSIVE) && has_flag(entry & PAGEMAP_FRAME, KPF_ZERO_PAGE);
}

/* @entry is the first page of an aligned 2 MiB. A smaller folio has no tail page at the middle. */
static bool starts_huge_page(uint64_t entry)
{
	uint64_t frame = entry & PAGEMAP_FRAME;

	return entry & PAGEMAP_PRESENT && !(frame % HUGE_PAGES) &&
	       has_flag(frame + HUGE_PAGES / 2, KPF_COMPOUND_TAIL);
}

/* @huge is what PAGEMAP_SCAN said of the range. Without PAGEMAP_SCAN it is worked out here. */
static void visit_range(const struct resident_walk *walk, uint64_t start, uint64_t end, bool huge)
{
	for (uint64_t page = start / PAGE_BYTES; page < end / PAGE_BYTES; page++) {
		uint64_t entry = word_at(&pagemap, page, end / PAGE_BYTES);

		if (!walk->pagemap_scan && !(page % HUGE_PAGES))
			huge = page + HUGE_PAGES <= end / PAGE_BYTES && starts_huge_page(entry);
		if (!(entry & PAGEMAP_PRESENT) || (!walk->pagemap_scan && is_zero_page(entry)))
			continue;
		walk->visit(page, entry, huge, first_in_vma);
		first_in_vma = false;
	}
}

static int scan(struct scan_region *regions, uint64_t start, uint64_t end)
{
	struct scan_request request = {
		.size = sizeof(request),
		.start = start,
		.end = end,
		.vec = (uintptr_t)regions,
		.vec_len = REGIONS_PER_SCAN,
		.category_inverted = SCAN_ZERO_PAGE,
		.category_mask = SCAN_PRESENT | SCAN_ZERO_PAGE,
		.return_mask = SCAN_PRESENT | SCAN_HUGE,
	};

	return ioctl(pagemap.fd, SCAN_IOCTL, &request);
}

static void scan_vma(const struct resident_walk *walk, uint64_t start, uint64_t end)
{
	struct scan_region regions[REGIONS_PER_SCAN];
	int count;

	do {
		count = scan(regions, start, end);
		if (count < 0 && errno != ESRCH)
			die("cannot scan pagemap: %m");
		for (int i = 0; i < count; i++) {
			visit_range(walk, regions[i].start, regions[i].end,
				    regions[i].categories & SCAN_HUGE);
			start = regions[i].end;
		}
	} while (count == REGIONS_PER_SCAN && start < end);
}

static bool shows_pages(const char *smaps_line)
{
	uint64_t kib;

	return (sscanf(smaps_line, "Rss: %" SCNu64, &kib) == 1 ||
		sscanf(smaps_line, "%*[A-Za-z]_Hugetlb: %" SCNu64, &kib) == 1) && kib;
}

static void walk_vmas(const struct resident_walk *walk, FILE *vmas)
{
	uint64_t start = 0, end = 0, from, to;
	static size_t room;
	static char *line;

	while (getline(&line, &room, vmas) > 0) {
		if (sscanf(line, "%" SCNx64 "-%" SCNx64, &from, &to) == 2) {
			/* Skip [vsyscall], and the repeat of a VMA that has grown meanwhile. */
			if ((int64_t)from < 0 || to <= end)
				continue;
			start = from < end ? end : from;
			end = to;
			first_in_vma = true;
			if (walk->pagemap_scan)
				scan_vma(walk, start, end);
		} else if (shows_pages(line)) {
			visit_range(walk, start, end, false);
			start = end;
		}
	}
}

bool walk_resident(struct resident_walk *walk, pid_t pid)
{
	struct scan_region unused[REGIONS_PER_SCAN];
	bool whole = false;
	uint64_t entry;
	FILE *vmas;

	pagemap.fd = open_process_file(pid, "pagemap");
	if (pagemap.fd < 0)
		return false;
	pagemap.count = 0;
	pagemap.total = 0;
	kpageflags.count = 0;
	if (walk->pagemap_scan && scan(unused, 0, PAGE_BYTES) < 0 && errno == ENOTTY)
		walk->pagemap_scan = false;

	vmas = fdopen(open_process_file(pid, walk->pagemap_scan ? "maps" : "smaps"), "r");
	if (vmas) {
		walk_vmas(walk, vmas);
		/* pagemap is empty once the address space has gone. */
		whole = !ferror(vmas) && read_words(pagemap.fd, 0, &entry, 1);
		fclose(vmas);
	}
	close(pagemap.fd);
	walk->entries_read = pagemap.total;
	return whole;
}
