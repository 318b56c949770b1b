// SPDX-License-Identifier: GPL-2.0
/* The page allocator's state, and getting its per-CPU lists emptied. */
#include <fcntl.h>
#include <sys/sysinfo.h>
#include <sys/wait.h>
#include <unistd.h>

#include "memory.h"

/* The kernel drains for a placement at most this often. */
#define DRAIN_INTERVAL_US	110000
#define DRAIN_ATTEMPTS		3
/* A list refills by up to 63 pages at once, for each of three kinds of page. */
#define REFILL_PAGES_PER_CPU	256
/* Each refresh lowers a list's limit by an eighth. */
#define TRIM_ROUNDS		48

/* The last figure of "protection: (0, 1, 2)" is the one for a program's pages. */
static uint64_t protection(const char *line)
{
	const char *last = strrchr(line, ',');

	return last ? strtoull(last + 1, NULL, 10) : 0;
}

struct zones read_zones(void)
{
	FILE *file = open_text("/proc/zoneinfo");
	uint64_t value, free = 0, high = 0, spanned = 0;
	struct zones zones = {};
	char line[256], list[16];

	while (fgets(line, sizeof(line), file)) {
		if (sscanf(line, " pages free %" SCNu64, &free) == 1)
			zones.free += free;
		else if (sscanf(line, " high %" SCNu64, &value) == 1)
			high = value;
		else if (sscanf(line, " spanned %" SCNu64, &value) == 1)
			spanned = value;
		else if (sscanf(line, " present %" SCNu64, &value) == 1)
			zones.present += value;
		else if (sscanf(line, " nr_zone_%15[a-z_] %" SCNu64, list, &value) == 2)
			zones.on_lru += strstr(list, "active") || !strcmp(list, "unevictable") ? value : 0;
		else if (strstr(line, "protection:"))
			zones.reserved += smaller(free, high + protection(line));
		else if (sscanf(line, " count: %" SCNu64, &value) == 1)
			zones.per_cpu += value;
		else if (sscanf(line, " start_pfn: %" SCNu64, &value) == 1 &&
			 value + spanned > zones.end_frame)
			zones.end_frame = value + spanned;
	}
	fclose(file);
	return zones;
}

uint64_t free_in_small_blocks(void)
{
	FILE *file = open_text("/proc/buddyinfo");
	uint64_t pages = 0;
	char line[512];

	while (fgets(line, sizeof(line), file)) {
		int node, start;
		char *at;

		if (sscanf(line, "Node %d, zone %*s%n", &node, &start) != 1)
			continue;
		at = line + start;
		for (int order = 0; order < HUGE_ORDER; order++)
			pages += strtoull(at, &at, 10) << order;
	}
	fclose(file);
	return pages;
}

/* CA paging drains the lists when a VMA fits no free run, so map a VMA as large as memory. */
static bool place_oversized_vma(void)
{
	int status;
	pid_t pid = fork();

	if (!pid) {
		uint64_t pages = get_phys_pages();
		char *area;

		if (tlbtrap_set_paging("ca", NULL))
			_exit(EXIT_FAILURE);
		area = mmap(NULL, pages * PAGE_BYTES, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		if (area == MAP_FAILED)
			_exit(EXIT_FAILURE);
		madvise(area, pages * PAGE_BYTES, MADV_NOHUGEPAGE);
		*area = 1;
		_exit(EXIT_SUCCESS);
	}
	return pid > 0 && waitpid(pid, &status, 0) == pid && !status;
}

bool drain_per_cpu_lists(void)
{
	for (int attempt = 0; attempt < DRAIN_ATTEMPTS; attempt++) {
		if (attempt)
			usleep(DRAIN_INTERVAL_US);
		if (!place_oversized_vma())
			return false;
		if (read_zones().per_cpu <= (uint64_t)get_nprocs() * REFILL_PAGES_PER_CPU)
			break;
	}
	return true;
}

void trim_per_cpu_lists(void)
{
	int fd = open("/proc/sys/vm/stat_refresh", O_RDONLY | O_CLOEXEC);
	char nothing;

	if (fd < 0)
		return;
	for (int round = 0; round < TRIM_ROUNDS && !pread(fd, &nothing, 1, 0); round++)
		;
	close(fd);
}
