// SPDX-License-Identifier: GPL-2.0
/* How much memory can be taken safely. */
#include <limits.h>

#include "fragment.h"

#define CGROUP_ROOT	"/sys/fs/cgroup"
/*
 * Left free: SPARE_PAGES for other programs, and 1/SPARE_SHARE for the pools' tables and
 * indexes.
 */
#define SPARE_PAGES	4096
#define SPARE_SHARE	128

/* Returns false for "max", and where the memory controller is off. */
static bool read_pages(const char *cgroup, const char *name, uint64_t *pages)
{
	char path[PATH_MAX + 64];
	uint64_t bytes = 0;
	FILE *file;
	bool found;

	snprintf(path, sizeof(path), CGROUP_ROOT "%s/%s", cgroup, name);
	file = fopen(path, "re");
	if (!file)
		return false;
	found = fscanf(file, "%" SCNu64, &bytes) == 1;
	fclose(file);
	*pages = bytes / PAGE_BYTES;
	return found;
}

static void check_limits(char *cgroup, uint64_t pages)
{
	for (char *end = strchr(cgroup, '\n'); end; end = strrchr(cgroup, '/')) {
		uint64_t limit, used;

		*end = '\0';
		if (read_pages(cgroup, "memory.max", &limit) &&
		    read_pages(cgroup, "memory.current", &used) && used + pages > limit)
			die("the limit of cgroup %s is below the free memory, all of which is needed for a moment: start the hog outside it",
			    *cgroup ? cgroup : "/");
	}
}

static void check_cgroup(uint64_t pages)
{
	FILE *file = fopen("/proc/self/cgroup", "re");
	char line[PATH_MAX];

	if (!file)
		return;
	while (fgets(line, sizeof(line), file)) {
		if (!strncmp(line, "0::", 3))
			check_limits(line + 3, pages);
	}
	fclose(file);
}

uint64_t pages_to_take(const struct zones *zones)
{
	uint64_t left = zones->reserved + SPARE_PAGES + zones->free / SPARE_SHARE;

	if (zones->free <= left)
		die("too little memory is free");
	check_cgroup(zones->free - zones->reserved);
	return zones->free - left;
}
