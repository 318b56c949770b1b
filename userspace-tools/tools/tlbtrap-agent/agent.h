/* SPDX-License-Identifier: GPL-2.0 */
#ifndef AGENT_H
#define AGENT_H

#include <poll.h>
#include <stdbool.h>
#include <stddef.h>

#include "protocol.h"

#define JOB_STREAMS 3

struct frame {
	struct frame_header header;
	char *payload;
	size_t taken;		/* bytes of the payload parsed so far */
};

/* channel.c. Once the host has gone, any receive or send stops the VM. */
int channel_open(void);
void channel_receive(struct frame *frame);
void channel_send(enum frame_type type, unsigned int arg, const void *payload, size_t size);
void channel_send_failure(const char *action, const char *object, const char *reason);
void *frame_take(struct frame *frame, size_t size);
char *frame_take_string(struct frame *frame);
void frame_release(struct frame *frame);

/* setup.c */
void setup_folders(void);
void setup_mount(struct frame *request);
void setup_install(struct frame *request);
void setup_load_module(struct frame *request);

/* files.c */
void files_read(struct frame *request);
void files_write(struct frame *request);

/* shortage.c */
void shortage_prepare(void);
void shortage_check(void);

/* job.c */
void job_start(struct frame *request);
void job_handle_frame(struct frame *frame);
void job_child_exited(int pid, int wait_status);
bool job_is_running(void);
void job_relay(void);
void job_await_counts(void);
void job_fill_pollfds(struct pollfd *fds);

/* guest.c */
void guest_take_over(void);
_Noreturn void guest_power_off(void);

#endif
