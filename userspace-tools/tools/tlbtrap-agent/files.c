// SPDX-License-Identifier: GPL-2.0
/*
 * Reading and writing the guest's files for the host. A command may leave no memory in which
 * to start cat, and its counts are wanted all the same.
 */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "agent.h"

static void answer(int fd, bool failed)
{
	channel_send(FRAME_DONE, failed ? errno : 0, NULL, 0);
	if (fd >= 0)
		close(fd);
}

void files_read(struct frame *request)
{
	int fd = open(frame_take_string(request), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	ssize_t size = -1;
	char data[8192];

	while (fd >= 0 && (size = read(fd, data, sizeof(data))) > 0)
		channel_send(FRAME_DATA, 0, data, size);
	answer(fd, size < 0);
}

void files_write(struct frame *request)
{
	const char *path = frame_take_string(request);
	const char *text = frame_take_string(request);
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NONBLOCK | O_CLOEXEC, 0666);
	ssize_t size = 0;

	while (fd >= 0 && *text && (size = write(fd, text, strlen(text))) > 0)
		text += size;
	answer(fd, fd < 0 || size < 0);
}
