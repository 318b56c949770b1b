// SPDX-License-Identifier: GPL-2.0
/* Reading an attachment's counters. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "internal.h"

#define READ_SIZE 16384

int tlbtrap_read_stats(int fd, char **stats, struct tlbtrap_error *error)
{
	char *text = NULL;
	size_t length = 0;
	int ret;

	for (;;) {
		char *larger = realloc(text, length + READ_SIZE);
		ssize_t got;

		if (!larger)
			break;
		text = larger;

		got = pread(fd, text + length, READ_SIZE, length);
		if (got > 0) {
			length += got;
		} else if (!got) {
			text[length] = '\0';
			*stats = text;
			return 0;
		} else if (errno != EINTR) {
			break;
		}
	}
	ret = tlbtrap_fail(error, errno, "cannot read the counters: %m");
	free(text);
	return ret;
}

int tlbtrap_get_counter(const char *stats, const char *key, uint64_t *value,
			struct tlbtrap_error *error)
{
	size_t length = strlen(key);
	const char *line = stats;

	while (*line) {
		if (!strncmp(line, key, length) && line[length] == ' ') {
			*value = strtoull(line + length, NULL, 10);
			return 0;
		}
		line += strcspn(line, "\n");
		line += strspn(line, "\n");
	}
	return tlbtrap_fail(error, ENOENT, "there is no counter '%s'", key);
}
