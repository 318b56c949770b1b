// SPDX-License-Identifier: GPL-2.0
/* Frames to and from the host. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <libgen.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent.h"

/*
 * The driver copies each write into a kmalloc() buffer. Anything larger would
 * come straight from the page allocator and split its free blocks.
 */
#define PORT_WRITE_MAX 8192

static int port = -1;
static char payload_buffer[AGENT_DATA_MAX];

static bool is_our_port(const char *name_path)
{
	FILE *file = fopen(name_path, "re");
	char name[64];
	bool ours;

	if (!file)
		return false;
	ours = fgets(name, sizeof(name), file) && !strcmp(name, AGENT_PORT_NAME "\n");
	fclose(file);
	return ours;
}

/* Returns the port's file descriptor, or -1 if this is not the test VM. */
int channel_open(void)
{
	char device[PATH_MAX];
	glob_t names;

	if (glob("/sys/class/virtio-ports/*/name", 0, NULL, &names))
		return -1;
	for (size_t i = 0; i < names.gl_pathc && port < 0; i++) {
		if (!is_our_port(names.gl_pathv[i]))
			continue;
		snprintf(device, sizeof(device), "/dev/%s", basename(dirname(names.gl_pathv[i])));
		/* A blocking write would sleep for ever once the host has gone. */
		port = open(device, O_RDWR | O_NONBLOCK | O_CLOEXEC);
	}
	globfree(&names);
	return port;
}

/*
 * Takes the result of a read or write, waits if the port is not ready, and returns the
 * bytes moved.
 */
static size_t port_progress(ssize_t result, short event)
{
	struct pollfd wait = { .fd = port, .events = event };

	if (result > 0)
		return result;
	if (result == 0 || errno != EAGAIN)
		guest_power_off();
	if (poll(&wait, 1, -1) > 0 && (wait.revents & POLLHUP))
		guest_power_off();
	return 0;
}

static void port_read(void *buffer, size_t size)
{
	for (size_t done = 0; done < size;)
		done += port_progress(read(port, (char *)buffer + done, size - done), POLLIN);
}

static void port_write(const void *buffer, size_t size)
{
	for (size_t done = 0; done < size;) {
		size_t piece = size - done < PORT_WRITE_MAX ? size - done : PORT_WRITE_MAX;

		done += port_progress(write(port, (const char *)buffer + done, piece), POLLOUT);
	}
}

/* The payload lasts until frame_release(). Only a long command line allocates. */
void channel_receive(struct frame *frame)
{
	port_read(&frame->header, sizeof(frame->header));
	frame->taken = 0;
	frame->payload = payload_buffer;
	if (frame->header.size > sizeof(payload_buffer))
		frame->payload = malloc(frame->header.size);
	if (!frame->payload)
		err(1, "cannot receive %u bytes", frame->header.size);
	port_read(frame->payload, frame->header.size);
}

void frame_release(struct frame *frame)
{
	if (frame->payload != payload_buffer)
		free(frame->payload);
}

void *frame_take(struct frame *frame, size_t size)
{
	void *field = frame->payload + frame->taken;

	if (size > frame->header.size - frame->taken)
		errx(1, "a frame of type %u is cut short", frame->header.type);
	frame->taken += size;
	return field;
}

char *frame_take_string(struct frame *frame)
{
	size_t left = frame->header.size - frame->taken;

	return frame_take(frame, strnlen(frame->payload + frame->taken, left) + 1);
}

void channel_send(enum frame_type type, unsigned int arg, const void *payload, size_t size)
{
	struct frame_header header = { .type = type, .arg = arg, .size = size };

	port_write(&header, sizeof(header));
	port_write(payload, size);
}

void channel_send_failure(const char *action, const char *object, const char *reason)
{
	char text[2 * PATH_MAX];

	snprintf(text, sizeof(text), "the VM cannot %s %s: %s", action, object, reason);
	channel_send(FRAME_FAILED, 0, text, strlen(text));
}
