// SPDX-License-Identifier: GPL-2.0
/* Reading an attachment's counters and views. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "internal.h"

#define FIRST_SIZE 16384

static int read_whole(int fd, const char *what, char **whole, struct tlbtrap_error *error)
{
	size_t length = 0, size = 0;
	char *text = NULL;
	int ret;

	for (;;) {
		ssize_t got;

		if (length == size) {
			char *larger;

			size = size ? 2 * size : FIRST_SIZE;
			larger = realloc(text, size);
			if (!larger)
				break;
			text = larger;
		}

		got = pread(fd, text + length, size - length, length);
		if (got > 0) {
			length += got;
		} else if (!got) {
			text[length] = '\0';
			*whole = text;
			return 0;
		} else if (errno != EINTR) {
			break;
		}
	}
	ret = tlbtrap_fail(error, errno, "cannot read the %s: %m", what);
	free(text);
	return ret;
}

int tlbtrap_read_stats(int fd, char **stats, struct tlbtrap_error *error)
{
	return read_whole(fd, "counters", stats, error);
}

int tlbtrap_read_view(int fd, unsigned int view, char **text, struct tlbtrap_error *error)
{
	int source = ioctl(fd, TLBTRAP_IOC_VIEW, (unsigned long)view);
	int ret;

	if (source < 0)
		return tlbtrap_fail(error, errno, "cannot open view %u of the attachment: %m",
				    view);
	ret = read_whole(source, "attachment's view", text, error);
	close(source);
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
