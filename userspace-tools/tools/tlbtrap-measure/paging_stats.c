// SPDX-License-Identifier: GPL-2.0
/* What /proc/paging_stats has gained during a run, which says how the paging policy fared. */
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "paging_stats.h"

/* These keys are levels and not counts of events, so their change is not credited to a run. */
static const char *const levels[] = { "held.pages", "tables.issued_pages" };

/* Avoids stdio, whose heap buffer could take a frame from among the program's. */
void paging_stats_read(struct paging_stats *stats)
{
	int fd = open("/proc/paging_stats", O_RDONLY | O_CLOEXEC);
	ssize_t length = fd < 0 ? 0 : read(fd, stats->text, sizeof(stats->text) - 1);

	stats->text[length > 0 ? length : 0] = '\0';
	if (fd >= 0)
		close(fd);
}

static bool is_level(const char *key)
{
	for (size_t i = 0; i < sizeof(levels) / sizeof(*levels); i++)
		if (!strcmp(key, levels[i]))
			return true;
	return false;
}

void paging_stats_print_gains(const struct paging_stats *before, FILE *file)
{
	struct paging_stats now;
	uint64_t count, earlier;
	char key[64];
	int length;

	paging_stats_read(&now);
	for (const char *line = now.text; sscanf(line, "%63s %" SCNu64 "%n", key, &count, &length) == 2;
	     line += length)
		if (!is_level(key) && !tlbtrap_get_counter(before->text, key, &earlier, NULL) &&
		    count > earlier)
			fprintf(file, "paging.%s %" PRIu64 "\n", key, count - earlier);
}
