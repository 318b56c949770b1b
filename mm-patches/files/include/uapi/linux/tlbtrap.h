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

#define TLBTRAP_ENGINE_PRECISE	0

/* The longest TLB or model description, with its NUL. */
#define TLBTRAP_SPEC_MAX	4096

/**
 * struct tlbtrap_attr - what to model; zero is the default for every field
 * @size: sizeof(struct tlbtrap_attr), as the caller was compiled
 * @flags: TLBTRAP_ON_EXEC, TLBTRAP_PERSIST
 * @engine: a TLBTRAP_ENGINE_* value
 * @error_size: size of the buffer at @error
 * @error: buffer that receives a message if the call fails
 * @tlb: string, "PRESET[:key=value,...]"
 * @models: string, "NAME[:key=value,...]" for each model, joined by spaces
 */
struct tlbtrap_attr {
	__u32 size;
	__u32 flags;
	__u32 engine;
	__u32 error_size;
	__aligned_u64 error;
	__aligned_u64 tlb;
	__aligned_u64 models;
};

#define TLBTRAP_ATTR_SIZE_VER0	40

/* Detach now, and keep the final counters readable. */
#define TLBTRAP_IOC_DETACH	_IO(0xBA, 0x70)

#endif /* _UAPI_LINUX_TLBTRAP_H */
