/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the host and the agent say to each other over one virtio-serial port.
 * tlbtrap/vm/protocol.py is the host's copy. Numbers are little-endian, and
 * strings end in NUL.
 *
 * Each stream has at most one FRAME_DATA in flight: the receiver answers with
 * FRAME_ACK once it has passed the data on. So both sides can always read the
 * port, and a stalled stream holds up neither the others nor the heartbeat.
 */
#ifndef AGENT_PROTOCOL_H
#define AGENT_PROTOCOL_H

#include <stdint.h>

#define AGENT_PORT_NAME		"tlbtrap.agent"
#define AGENT_DATA_MAX		65536
#define AGENT_HEARTBEAT_SECONDS	1

enum frame_type {
	/* Requests from the host; FRAME_DONE or FRAME_FAILED answers each. */
	FRAME_MOUNT = 1,	/* strings: 9p tag, mount point, options */
	FRAME_INSTALL,		/* strings: path and text of a script */
	FRAME_LOAD_MODULE,	/* string: path */
	FRAME_READ,		/* string: path; first come any number of FRAME_DATA */
	FRAME_WRITE,		/* strings: path and text */
	FRAME_JOB,		/* struct job_request; strings: cwd, argv, env */

	/* Frames from the agent. It announces its start with an unprompted FRAME_DONE. */
	FRAME_DONE,		/* arg: a job's exit status, or a file's errno */
	FRAME_FAILED,		/* text: why */
	FRAME_HEARTBEAT,	/* only while a job runs */

	/* While a job runs; arg is the stream's file descriptor in the job. */
	FRAME_DATA,
	FRAME_ACK,
	FRAME_CLOSE,		/* the host's end of the stream has closed */
	FRAME_RESIZE,		/* struct winsize */
};

struct frame_header {
	uint16_t type;
	uint16_t arg;
	uint32_t size;		/* of the payload that follows */
};

enum job_wiring {
	JOB_PIPES,
	JOB_MERGED_PIPES,	/* stderr shares stdout's pipe */
	JOB_TERMINAL,
};

struct job_request {
	uint32_t wiring;
	uint32_t umask;
	uint32_t argc;
	uint32_t envc;
	uint16_t rows;
	uint16_t columns;
};

#endif
