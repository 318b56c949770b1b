// SPDX-License-Identifier: GPL-2.0
/* The stacks that page_owner has kept since boot. Each read gives one allocation. */
#include <fcntl.h>
#include <unistd.h>

#include "unmovable.h"

static int fd;

bool page_owner_open(void)
{
	fd = open("/sys/kernel/debug/page_owner", O_RDONLY | O_CLOEXEC);
	return fd >= 0;
}

struct owner page_owner_from(uint64_t frame)
{
	struct owner owner = { .first = UINT64_MAX, .end = UINT64_MAX };
	const char *functions[STACK_DEPTH];
	char text[PAGE_BYTES + 1], *rest, *line;
	ssize_t length = pread(fd, text, PAGE_BYTES, frame);
	unsigned int order = 0;
	size_t depth = 0;

	if (length < 0)
		die("cannot read page_owner: %m");
	text[length] = '\0';
	for (rest = text; (line = strsep(&rest, "\n")); ) {
		if (sscanf(line, "Page allocated via order %u", &order) == 1) {
			owner.is_movable = strstr(line, "MOVABLE") || strstr(line, "GFP_TRANSHUGE");
		} else if (sscanf(line, "PFN %" SCNi64, (int64_t *)&owner.first) == 1) {
			owner.end = owner.first + (1UL << order);
		} else if (*line == ' ' && depth < STACK_DEPTH) {
			line[strcspn(line, ".+")] = '\0';
			functions[depth++] = line + 1;
		}
	}
	owner.source = source_of(functions, depth);
	return owner;
}
