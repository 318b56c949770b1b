/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The hypercall by which a guest kernel learns where its memory is in the host.
 * Host and guest may be of different releases: add to this, and change nothing.
 *
 * It returns 0, or -KVM_EINVAL, -KVM_EFAULT or -KVM_E2BIG for a bad argument. A VM that
 * has not been given the feature gets -KVM_ENOSYS, as it would from any other host.
 */
#ifndef _LINUX_KVM_FRAMES_H
#define _LINUX_KVM_FRAMES_H

#include <linux/kvm_para.h>
#include <linux/types.h>

/* "TLBF": clear of upstream's small numbers. The first argument is one of the operations below. */
#define KVM_HC_FRAMES		0x544c4246

/* (page, cookie): keep a struct kvm_frames_log in this page, or stop if the page is 0. */
#define KVM_FRAMES_SHARE	0
/* (address, count): fill in these struct kvm_frames_block. */
#define KVM_FRAMES_FETCH	1
/* (address, 0): write KVM_FRAMES_MAX_WINDOWS of struct kvm_frames_window. */
#define KVM_FRAMES_WINDOWS	2
/* (gfn, pages): make these pages contiguous in the host. Needs the VM to have ordered tables. */
#define KVM_FRAMES_GATHER	3

#define KVM_FRAMES_MAX_BATCH	16
#define KVM_FRAMES_MAX_WINDOWS	32
#define KVM_FRAMES_MAX_GATHER	65536
#define KVM_FRAMES_BLOCK_PAGES	512
#define KVM_FRAMES_LEVELS	5

/* Before the fetch, map the block's pages that the host has but the nested table lacks. */
#define KVM_FRAMES_MAP_RESIDENT	0x1

/**
 * struct kvm_frames_block - what the nested page table says of an aligned 2 MiB
 * @gfn: in: its first guest frame
 * @flags: in: 0, or KVM_FRAMES_MAP_RESIDENT
 * @frames: in: a page that, if @shift is 12, gets each page's host frame, or 0
 * @shift: log2 of the host's page size, or 0 if nothing is mapped
 * @frame: the host frame of @gfn, if @shift is larger
 * @tables: the host address of the table at each level, from PL1; 0 for none
 */
struct kvm_frames_block {
	u64 gfn;
	u64 flags;
	u64 frames;
	u64 shift;
	u64 frame;
	u64 tables[KVM_FRAMES_LEVELS];
};

/* Guest addresses whose nested tables have slots, and the host addresses of the first slots. */
struct kvm_frames_window {
	u64 start;
	u64 end;
	u64 pl1_tables;
	u64 pl2_tables;
};

#define KVM_FRAMES_LOG_SIZE	256
/* A change is the first guest frame of a block, with these flags in its low bits. */
#define KVM_FRAMES_LOST		0x1	/* a translation is gone; otherwise one is new */
#define KVM_FRAMES_GIGABYTE	0x2	/* applies to all 512 blocks from there */

/**
 * struct kvm_frames_log - the blocks that have changed
 * @cookie: chosen by the guest. The host stops for good when it finds another value, as
 *	after a reboot
 * @begun: what @generation will be once the host has written what it is writing
 * @generation: the number of changes so far
 * @losses: grows with each change that has KVM_FRAMES_LOST, for a guest that was lapped
 * @changes: change N is at N % KVM_FRAMES_LOG_SIZE, unless @begun has lapped it
 *
 * A block that gains translations is logged once, until the guest has fetched any block.
 * The log is up to date on each CPU before that CPU can use a changed translation.
 */
struct kvm_frames_log {
	u64 cookie;
	u64 begun;
	u64 generation;
	u64 losses;
	u64 changes[KVM_FRAMES_LOG_SIZE];
};

static inline long kvm_frames_call(unsigned long operation, unsigned long first,
				   unsigned long second)
{
	return kvm_para_available() ? kvm_hypercall3(KVM_HC_FRAMES, operation, first, second) :
				      -KVM_ENOSYS;
}

#endif /* _LINUX_KVM_FRAMES_H */
