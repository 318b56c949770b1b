/* SPDX-License-Identifier: GPL-2.0 */
/* Call sites of tlbtrap in KVM. KVM's files get this header from the end of x86.h. */
#ifndef __KVM_X86_TLBTRAP_HOOKS_H
#define __KVM_X86_TLBTRAP_HOOKS_H

#include <linux/kvm_frames.h>
#include <linux/kvm_host.h>

struct kvm_mmu_page;
struct kvm_page_fault;
struct tdp_iter;

/* Why shadow paging left the guest, if not for a write to a page table. */
enum kvm_shadow_reason {
	KVM_SHADOW_FILL,	/* the shadow table lacked the guest's entry */
	KVM_SHADOW_DIRTY,	/* the first write to a page that had been read */
	KVM_SHADOW_FAULT,	/* the guest's own page fault */
	KVM_SHADOW_INVLPG,	/* or an INVPCID of one address */
	KVM_SHADOW_SWITCH,	/* a write to CR3, even of the same root */
	KVM_SHADOW_FLUSH,	/* any other INVPCID, or a toggle of CR4.PGE */
	KVM_SHADOW_READ_CR3,
	KVM_SHADOW_RETRY,	/* a page fault after which no table had changed */
};

#ifdef CONFIG_TLBTRAP_KVM

/* log.c */
void __kvm_frames_changed(struct kvm_disclosure *disclosure, gfn_t gfn, u64 old_spte,
			  u64 new_spte, int level);
void __kvm_frames_publish(struct kvm_vcpu *vcpu, struct kvm_disclosure *disclosure);

/* hypercall.c */
long kvm_frames_hypercall(struct kvm_vcpu *vcpu, unsigned long operation, unsigned long first,
			  unsigned long second);

/* ordered.c */
void kvm_order_slot(struct kvm *kvm, const struct kvm_memory_slot *slot);
void kvm_order_table(struct kvm *kvm, struct kvm_mmu_page *sp, const struct tdp_iter *parent);

/* shadow.c */
void kvm_shadow_begin_exit(struct kvm_vcpu *vcpu);
void kvm_shadow_end_exit(struct kvm_vcpu *vcpu);
void kvm_shadow_linked(struct kvm_vcpu *vcpu, struct kvm_mmu_page *sp, u64 va);
void kvm_shadow_written(struct kvm_vcpu *vcpu, struct kvm_mmu_page *sp, gpa_t gpa);
void kvm_shadow_fetched(struct kvm_vcpu *vcpu, struct kvm_page_fault *fault, int result);
void kvm_shadow_exit(struct kvm_vcpu *vcpu, enum kvm_shadow_reason reason, u64 va, int level);

/* vm.c */
void kvm_tlbtrap_create_files(struct kvm *kvm);
void kvm_tlbtrap_destroy(struct kvm *kvm);

static inline struct kvm_disclosure *kvm_disclosure(struct kvm *kvm)
{
	/* Pairs with the release that sets it, once for the VM's life. */
	return smp_load_acquire(&kvm->arch.disclosure);
}

/* Call this after the entry is written, and before any flush for it. */
static inline void kvm_frames_changed(struct kvm *kvm, gfn_t gfn, u64 old_spte, u64 new_spte,
				      int level)
{
	struct kvm_disclosure *disclosure = kvm_disclosure(kvm);

	if (unlikely(disclosure))
		__kvm_frames_changed(disclosure, gfn, old_spte, new_spte, level);
}

/*
 * Call this after the vCPU has handled its flush requests, so that a later change keeps the
 * vCPU out of the guest. May sleep.
 */
static inline void kvm_frames_publish(struct kvm_vcpu *vcpu)
{
	struct kvm_disclosure *disclosure = kvm_disclosure(vcpu->kvm);

	if (unlikely(disclosure))
		__kvm_frames_publish(vcpu, disclosure);
}

static inline bool kvm_shadow_keeps_sync(struct kvm *kvm)
{
	return READ_ONCE(kvm->arch.keeps_sync);
}

#else

static inline long kvm_frames_hypercall(struct kvm_vcpu *vcpu, unsigned long operation,
					unsigned long first, unsigned long second)
{
	return -KVM_ENOSYS;
}

static inline bool kvm_shadow_keeps_sync(struct kvm *kvm)
{
	return false;
}

static inline void kvm_frames_changed(struct kvm *kvm, gfn_t gfn, u64 old_spte, u64 new_spte,
				      int level) { }
static inline void kvm_frames_publish(struct kvm_vcpu *vcpu) { }
static inline void kvm_order_slot(struct kvm *kvm, const struct kvm_memory_slot *slot) { }
static inline void kvm_order_table(struct kvm *kvm, struct kvm_mmu_page *sp,
				   const struct tdp_iter *parent) { }
static inline void kvm_shadow_linked(struct kvm_vcpu *vcpu, struct kvm_mmu_page *sp, u64 va) { }
static inline void kvm_shadow_written(struct kvm_vcpu *vcpu, struct kvm_mmu_page *sp,
				      gpa_t gpa) { }
static inline void kvm_shadow_fetched(struct kvm_vcpu *vcpu, struct kvm_page_fault *fault,
				      int result) { }
static inline void kvm_shadow_exit(struct kvm_vcpu *vcpu, enum kvm_shadow_reason reason, u64 va,
				   int level) { }
static inline void kvm_shadow_begin_exit(struct kvm_vcpu *vcpu) { }
static inline void kvm_shadow_end_exit(struct kvm_vcpu *vcpu) { }
static inline void kvm_tlbtrap_create_files(struct kvm *kvm) { }
static inline void kvm_tlbtrap_destroy(struct kvm *kvm) { }

#endif /* CONFIG_TLBTRAP_KVM */

#endif /* __KVM_X86_TLBTRAP_HOOKS_H */
