/* SPDX-License-Identifier: GPL-2.0 */
/* In a guest: where its memory is in the host, as KVM says. */
#ifndef TLBTRAP_HOST_MAP_H
#define TLBTRAP_HOST_MAP_H

#include <linux/kvm_frames.h>

#include "record.h"
#include "trap/range_cache.h"

void host_map_init(void);
void host_map_exit(void);
void host_map_suspend(void);
void host_map_resume(void);

/* host_sleep.c */
int host_sleep_init(void);
void host_sleep_exit(void);

/* Returns 0; -ENODEV if there is no KVM host that discloses; or -ENOMEM. May sleep. */
int host_map_open(void);

/* Flags for host_map_find(). */
#define HOST_MAP_TOUCH		0x1	/* bring in a page that the host has dropped */
#define HOST_MAP_ENTRIES	0x2

/*
 * The functions below need a successful host_map_open(), and never sleep.
 *
 * @range, unless NULL, gets the guest addresses around @gpa that are contiguous in the
 * host. Returns false, and zeroes the results, if the host has no page there.
 */
bool host_map_find(u64 gpa, unsigned int flags, struct emu_host_page *page,
		   struct page_range *range);

/* A count that grows whenever the host takes a translation away. */
unsigned long host_map_losses(void);

/* Gives a host window as of the last host_map_open(). Returns false if there is no such window. */
bool host_map_window(unsigned int index, struct kvm_frames_window *window);

/* host_frames.c */
int host_frames_init(void);
void host_frames_exit(void);

#endif /* TLBTRAP_HOST_MAP_H */
