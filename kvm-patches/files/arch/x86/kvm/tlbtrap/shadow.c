// SPDX-License-Identifier: GPL-2.0
/*
 * Traces what shadow paging exits for, by guest virtual address. A shadow page does not
 * know which addresses it maps, so it is told each time that it is linked.
 *
 * Each such exit gives one event: from the first hook in the MMU that it reaches, or else
 * from the CPU's own reason for it, once it has been handled.
 */
#include <asm/svm.h>
#include <asm/vmx.h>

#include "internal.h"
#include "kvm_cache_regs.h"
#include "vmx/vmcs.h"

#define CREATE_TRACE_POINTS
#include "trace.h"

/* In the qualification of VMX's exit for a control register. */
#define VMX_MOV_TO_CR3		0x03
#define VMX_MOV_FROM_CR3	0x13

/* Traces only 64-bit guests, whose tables have the same shape as the shadow tables. */
static bool is_traced(struct kvm_vcpu *vcpu)
{
	return !tdp_enabled && !is_guest_mode(vcpu) &&
	       vcpu->arch.mmu->cpu_role.base.level >= PT64_ROOT_4LEVEL;
}

static gfn_t current_root(struct kvm_vcpu *vcpu)
{
	return gpa_to_gfn(kvm_read_cr3(vcpu) & PTE_PFN_MASK);
}

/*
 * Write-protects the tables that are out of sync already. Such a table would hide its
 * writes until the guest next switches address spaces, and so would a new table in the same
 * frame, long after the first table's process has gone.
 */
void shadow_keep_sync(struct kvm *kvm, bool on)
{
	struct kvm_memory_slot *slot;
	struct kvm_mmu_page *sp;

	guard(srcu)(&kvm->srcu);
	guard(write_lock)(&kvm->mmu_lock);

	WRITE_ONCE(kvm->arch.keeps_sync, on);
	if (!on)
		return;
	list_for_each_entry(sp, &kvm->arch.active_mmu_pages, link) {
		if (!sp->unsync)
			continue;
		slot = __gfn_to_memslot(kvm_memslots_for_spte_role(kvm, sp->role), sp->gfn);
		if (slot)
			kvm_mmu_slot_gfn_write_protect(kvm, slot, sp->gfn, PG_LEVEL_4K);
	}
	kvm_flush_remote_tlbs(kvm);
}

/* Needs mmu_lock. @sp is an error pointer if the shadow page was linked already. */
void kvm_shadow_linked(struct kvm_vcpu *vcpu, struct kvm_mmu_page *sp, u64 va)
{
	if (IS_ERR(sp) || !is_traced(vcpu))
		return;
	sp->guest_root = current_root(vcpu);
	sp->guest_va = va & -BIT_ULL(SPTE_LEVEL_SHIFT(sp->role.level + 1));
}

void kvm_shadow_begin_exit(struct kvm_vcpu *vcpu)
{
	vcpu->arch.shadow_exit_untraced =
		(trace_kvm_shadow_exit_enabled() || trace_kvm_shadow_write_enabled()) &&
		is_traced(vcpu);
	if (vcpu->arch.shadow_exit_untraced)
		vcpu->arch.shadow_exit_had_pge = kvm_is_cr4_bit_set(vcpu, X86_CR4_PGE);
}

/* Only an exit's first hook traces it: an exit may write several entries, or several shadows. */
static bool claim_exit(struct kvm_vcpu *vcpu)
{
	bool untraced = vcpu->arch.shadow_exit_untraced;

	vcpu->arch.shadow_exit_untraced = false;
	return untraced;
}

void kvm_shadow_written(struct kvm_vcpu *vcpu, struct kvm_mmu_page *sp, gpa_t gpa)
{
	unsigned int shift = SPTE_LEVEL_SHIFT(sp->role.level);
	u64 within = (u64)(offset_in_page(gpa) / sizeof(u64)) << shift;

	if (!claim_exit(vcpu))
		return;
	if (sp->guest_root)
		trace_kvm_shadow_write(sp->guest_root, sp->guest_va + within, sp->role.level, gpa);
	else
		trace_kvm_shadow_write(sp->gfn, sign_extend64(within, shift + SPTE_LEVEL_BITS - 1),
				       sp->role.level, gpa);
}

void kvm_shadow_exit(struct kvm_vcpu *vcpu, enum kvm_shadow_reason reason, u64 va, int level)
{
	if (claim_exit(vcpu))
		trace_kvm_shadow_exit(current_root(vcpu), va, level, reason);
}

/* A fault that ends in an emulated write is traced as that write. */
void kvm_shadow_fetched(struct kvm_vcpu *vcpu, struct kvm_page_fault *fault, int result)
{
	if (result == RET_PF_FIXED || result == RET_PF_SPURIOUS)
		kvm_shadow_exit(vcpu, fault->present && fault->write ? KVM_SHADOW_DIRTY : KVM_SHADOW_FILL,
				fault->addr, fault->goal_level);
}

/* Leaves out accesses to devices, which exit under nested paging too. */
static void trace_other_fault(struct kvm_vcpu *vcpu, u64 va)
{
	if (!vcpu_match_mmio_gva(vcpu, va))
		kvm_shadow_exit(vcpu, KVM_SHADOW_RETRY, va, 0);
}

static void trace_svm_exit(struct kvm_vcpu *vcpu, u32 code, u64 fault_va)
{
	if (code == SVM_EXIT_WRITE_CR3)
		kvm_shadow_exit(vcpu, KVM_SHADOW_SWITCH, 0, 0);
	else if (code == SVM_EXIT_READ_CR3)
		kvm_shadow_exit(vcpu, KVM_SHADOW_READ_CR3, 0, 0);
	else if (code == SVM_EXIT_INVPCID)
		kvm_shadow_exit(vcpu, KVM_SHADOW_FLUSH, 0, 0);
	else if (code == SVM_EXIT_EXCP_BASE + PF_VECTOR)
		trace_other_fault(vcpu, fault_va);
}

static void trace_vmx_exit(struct kvm_vcpu *vcpu, u16 reason, u64 qualification, u32 interruption)
{
	u32 access = qualification & (CONTROL_REG_ACCESS_TYPE | GENMASK(3, 0));

	if (reason == EXIT_REASON_CR_ACCESS && access == VMX_MOV_TO_CR3)
		kvm_shadow_exit(vcpu, KVM_SHADOW_SWITCH, 0, 0);
	else if (reason == EXIT_REASON_CR_ACCESS && access == VMX_MOV_FROM_CR3)
		kvm_shadow_exit(vcpu, KVM_SHADOW_READ_CR3, 0, 0);
	else if (reason == EXIT_REASON_INVPCID)
		kvm_shadow_exit(vcpu, KVM_SHADOW_FLUSH, 0, 0);
	else if (reason == EXIT_REASON_EXCEPTION_NMI && is_page_fault(interruption))
		trace_other_fault(vcpu, qualification);
}

/* Runs after the exit is handled, so CR3 has its new root. */
void kvm_shadow_end_exit(struct kvm_vcpu *vcpu)
{
	u32 reason, interruption, error_code;
	u64 first, second;

	if (!vcpu->arch.shadow_exit_untraced)
		return;

	kvm_x86_call(get_exit_info)(vcpu, &reason, &first, &second, &interruption, &error_code);
	if (vcpu->arch.shadow_exit_had_pge != kvm_is_cr4_bit_set(vcpu, X86_CR4_PGE))
		kvm_shadow_exit(vcpu, KVM_SHADOW_FLUSH, 0, 0);
	else if (cpu_feature_enabled(X86_FEATURE_SVM))
		trace_svm_exit(vcpu, reason, second);
	else
		trace_vmx_exit(vcpu, reason, first, interruption);
	vcpu->arch.shadow_exit_untraced = false;
}
