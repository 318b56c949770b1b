/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * int tlbtrap_attach(int pidfd, struct tlbtrap_attr *attr);
 *
 * Starts trapping a process's TLB misses, and returns a close-on-exec file
 * descriptor. Reading it gives the counters as "key value" lines; it polls
 * POLLHUP once they are final; closing it detaches.
 */
#ifndef _UAPI_LINUX_TLBTRAP_H
#define _UAPI_LINUX_TLBTRAP_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define TLBTRAP_NR_ATTACH	600

/* Trap nothing until the process next calls execve(). */
#define TLBTRAP_ON_EXEC		(1U << 0)
/* Stay attached after the descriptor is closed, until the process exits. */
#define TLBTRAP_PERSIST		(1U << 1)
/* Also trap the processes that the target starts from now on, and their descendants. */
#define TLBTRAP_CHILDREN	(1U << 2)
/* A TLB and models for each thread. A process's threads then share one CPU. */
#define TLBTRAP_PRIVATE_TLBS	(1U << 3)
/* Count nothing until TLBTRAP_START. */
#define TLBTRAP_STOPPED		(1U << 4)
/* Write a trace to a ring, which the caller maps and must keep emptying. */
#define TLBTRAP_RECORD		(1U << 5)
/*
 * Attach to no process now (pidfd is -1), but with TLBTRAP_PERSIST to each process that
 * starts a program in @names. This replaces the last such list, and returns 0.
 */
#define TLBTRAP_BY_NAME		(1U << 6)
/* As TLBTRAP_STOPPED, and trap nothing either until the first TLBTRAP_START. */
#define TLBTRAP_ASLEEP		(1U << 7)
/*
 * Until TLBTRAP_START, offer each file that is mapped as code to TLBTRAP_IOC_NEXT_CODE. The
 * thread that maps the file waits until the reader is done with it, and the descriptor
 * polls POLLPRI. Needs TLBTRAP_ASLEEP.
 */
#define TLBTRAP_OFFER_CODE	(1U << 8)

#define TLBTRAP_ENGINE_PRECISE	0
#define TLBTRAP_ENGINE_FAST	1
#define TLBTRAP_ENGINE_HARDWARE	2

/* The names that the tools and /proc use, indexed by engine. */
#define TLBTRAP_ENGINE_NAMES	{ "precise", "fast", "hardware" }

/* The longest strings in struct tlbtrap_attr, with their NULs. */
#define TLBTRAP_SPEC_MAX	16384
#define TLBTRAP_NAMES_MAX	4096

/**
 * struct tlbtrap_attr - what to model; zero is the default for every field
 * @size: sizeof(struct tlbtrap_attr), as the caller was compiled
 * @flags: any of the flags above
 * @engine: a TLBTRAP_ENGINE_* value
 * @error_size: size of the buffer at @error
 * @error: buffer that receives a message if the call fails
 * @tlb: string, "PRESET[:key=value,...]"
 * @models: string, "NAME[:key=value,...]" for each model, joined by spaces
 * @names: string, for TLBTRAP_BY_NAME: file names, joined by slashes
 * @sample: string, "bursts[:key=value,...]", for estimates in place of exact counts
 * @stop_after: detach once this many walks have been counted
 */
struct tlbtrap_attr {
	__u32 size;
	__u32 flags;
	__u32 engine;
	__u32 error_size;
	__aligned_u64 error;
	__aligned_u64 tlb;
	__aligned_u64 models;
	__aligned_u64 names;
	__aligned_u64 sample;
	__aligned_u64 stop_after;
};

#define TLBTRAP_ATTR_SIZE_VER0	40
#define TLBTRAP_ATTR_SIZE_VER1	48	/* added names */
#define TLBTRAP_ATTR_SIZE_VER2	64	/* added sample and stop_after */

/* Detach now, and keep the final counters readable. */
#define TLBTRAP_IOC_DETACH	_IO(0xBA, 0x70)
/* The argument is TLBTRAP_START, TLBTRAP_STOP or TLBTRAP_RESET. */
#define TLBTRAP_IOC_CONTROL	_IO(0xBA, 0x71)
/* The argument is a TLBTRAP_VIEW_* value. Returns a descriptor to read it from. */
#define TLBTRAP_IOC_VIEW	_IO(0xBA, 0x72)
/*
 * Finishes with the file that was last offered, and returns a descriptor for the next file,
 * or fails with EAGAIN.
 */
#define TLBTRAP_IOC_NEXT_CODE	_IO(0xBA, 0x73)
/* Does TLBTRAP_START when a process reaches this offset in the file that is on offer. */
#define TLBTRAP_IOC_START_AT	_IO(0xBA, 0x74)

/*
 * These actions apply to the counters of all of an attachment's processes, and leave the
 * TLBs and models as they are. A trapped process may also ask for them itself, with
 * prctl(PR_TLBTRAP_CONTROL, action, 0, 0, 0); others get ESRCH.
 */
#define TLBTRAP_START		0
#define TLBTRAP_STOP		1
#define TLBTRAP_RESET		2

#define TLBTRAP_CONTROL_NAMES	{ "start", "stop", "reset" }

/* "TLBC": clear of upstream's small numbers. */
#define PR_TLBTRAP_CONTROL	0x544c4243

/* The files of the same names in /proc/tlbtrap/PID. */
#define TLBTRAP_VIEW_CONFIG	0
#define TLBTRAP_VIEW_PROCESSES	1
#define TLBTRAP_VIEW_PROFILE	2
#define TLBTRAP_VIEW_PLACEMENT	3
#define TLBTRAP_VIEW_DEVIATIONS	4

/**
 * struct tlbtrap_ring - the first page of a TLBTRAP_RECORD descriptor's mapping
 * @head: bytes ever written; the kernel stores it with release order
 * @lost: events that found the ring full, and so spoilt the trace
 * @unused: keeps the two sides' writes in different cache lines
 * @tail: bytes ever read; the reader stores it with release order
 *
 * Map TLBTRAP_RING_OFFSET + TLBTRAP_RING_SIZE bytes, shared and writable. Byte N
 * of the trace is at TLBTRAP_RING_OFFSET + N % TLBTRAP_RING_SIZE. The descriptor
 * polls POLLIN when the ring is worth emptying. Trapped threads wait while it
 * is too full, until the reader has moved @tail and called poll() again.
 */
struct tlbtrap_ring {
	__aligned_u64 head;
	__aligned_u64 lost;
	__aligned_u64 unused[6];
	__aligned_u64 tail;
};

#define TLBTRAP_RING_OFFSET	4096
#define TLBTRAP_RING_SIZE	(32U << 20)

#endif /* _UAPI_LINUX_TLBTRAP_H */
