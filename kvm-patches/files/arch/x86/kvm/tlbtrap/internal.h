/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Shared by the files that show a guest its host frames.
 *
 * Lock order:
 *   kvm->srcu
 *     disclosure->publishing
 *       mmap_lock, to write to the guest
 *         kvm->mmu_lock
 *           disclosure->lock, or the locks of mm/tlbtrap/tables
 */
#ifndef __KVM_X86_TLBTRAP_INTERNAL_H
#define __KVM_X86_TLBTRAP_INTERNAL_H

#include "mmu.h"
#include "mmu/mmu_internal.h"
#include "mmu/spte.h"

#include "hooks.h"

struct kvm_disclosure {
	/* Guards the fields up to @lock, which are also read without the mutex. */
	struct mutex publishing;
	bool enabled;
	gpa_t page;		/* of the guest's log, or 0 */
	u64 cookie;
	u64 published;		/* the generation that the guest's log has */
	u64 outgoing_losses;
	u64 outgoing[KVM_FRAMES_LOG_SIZE];

	spinlock_t lock;	/* guards the rest */
	u64 generation;
	u64 losses;
	u64 copied;		/* the generation that has gone to @outgoing */
	u64 fetched;		/* the generation at the guest's last fetch */
	u64 changes[KVM_FRAMES_LOG_SIZE];
};

/* log.c */
int disclosure_switch(struct kvm *kvm, bool on);
void disclosure_fetching(struct kvm *kvm);
long disclosure_share(struct kvm *kvm, gpa_t page, u64 cookie);

/* blocks.c */
void block_read(struct kvm_mmu_page *root, struct kvm_frames_block *block, u64 *frames);
void block_map_resident(struct kvm_vcpu *vcpu, gfn_t first, const u64 *frames);

/* shadow.c */
void shadow_keep_sync(struct kvm *kvm, bool on);

static inline bool is_disclosed(struct kvm *kvm)
{
	struct kvm_disclosure *disclosure = kvm_disclosure(kvm);

	return disclosure && READ_ONCE(disclosure->enabled);
}

/* A table of the VM's own memory: not of SMM's, nor of a guest's guest. */
static inline bool is_plain_table(const struct kvm_mmu_page *sp)
{
	return sp && sp->tdp_mmu_page && !sp->role.smm && !sp->role.guest_mode;
}

#endif /* __KVM_X86_TLBTRAP_INTERNAL_H */
