// SPDX-License-Identifier: GPL-2.0
/* Spare copies of the tool's files, for a reader that may outlive this machine. */
#include <fcntl.h>
#include <unistd.h>

#include "measure.h"

#define DRAFT "draft"

static bool copy_bytes(int from, int to)
{
	char buffer[64 << 10];
	ssize_t length;

	while ((length = read(from, buffer, sizeof(buffer))) > 0) {
		if (write(to, buffer, length) != length)
			return false;
	}
	return !length;
}

bool copy_whole(const char *path, const char *folder, const char *name)
{
	int place = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
	int from = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	int to = openat(place, DRAFT, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
	bool copied = copy_bytes(from, to);

	copied = !close(to) && copied && !renameat(place, DRAFT, place, name);
	close(from);
	close(place);
	return copied;
}
