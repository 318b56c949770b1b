// SPDX-License-Identifier: GPL-2.0
/*
 * Traces what shadow paging exits for, by guest virtual address. A shadow page does not
 * know which addresses it maps, so it is told each time that it is linked.
 */
#include "internal.h"
#include "kvm_cache_regs.h"

#define CREATE_TRACE_POINTS
#include "trace.h"

/* Only 64-bit guests, whose tables have the shape of the shadow ones. */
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
 * A table that is out of sync already would hide its writes until the guest next switches
 * address spaces. So would a new table in its frame, long after its own process has gone.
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

/* Under mmu_lock. @sp may be an error, for one that was linked already. */
void kvm_shadow_linked(struct kvm_vcpu *vcpu, struct kvm_mmu_page *sp, u64 va)
{
	if (IS_ERR(sp) || !is_traced(vcpu))
		return;
	sp->guest_root = current_root(vcpu);
	sp->guest_va = va & -BIT_ULL(SPTE_LEVEL_SHIFT(sp->role.level + 1));
}

void kvm_shadow_written(struct kvm_vcpu *vcpu, struct kvm_mmu_page *sp, gpa_t gpa)
{
	unsigned int shift = SPTE_LEVEL_SHIFT(sp->role.level);
	u64 within = (u64)(offset_in_page(gpa) / sizeof(u64)) << shift;

	if (!trace_kvm_shadow_write_enabled() || !is_traced(vcpu))
		return;
	if (sp->guest_root)
		trace_kvm_shadow_write(sp->guest_root, sp->guest_va + within, sp->role.level, gpa);
	else
		trace_kvm_shadow_write(sp->gfn, sign_extend64(within, shift + SPTE_LEVEL_BITS - 1),
				       sp->role.level, gpa);
}

void kvm_shadow_exit(struct kvm_vcpu *vcpu, enum kvm_shadow_reason reason, u64 va, int level)
{
	if (trace_kvm_shadow_exit_enabled() && is_traced(vcpu))
		trace_kvm_shadow_exit(current_root(vcpu), va, level, reason);
}

/* The vCPU's CR3 still has the old root. */
void kvm_shadow_switched(struct kvm_vcpu *vcpu, gpa_t new_root)
{
	if (trace_kvm_shadow_exit_enabled() && is_traced(vcpu))
		trace_kvm_shadow_exit(gpa_to_gfn(new_root & PTE_PFN_MASK), 0, 0, KVM_SHADOW_SWITCH);
}

/* A fault that ends in an emulated write is traced as that write. */
void kvm_shadow_fetched(struct kvm_vcpu *vcpu, struct kvm_page_fault *fault, int result)
{
	if (result == RET_PF_FIXED || result == RET_PF_SPURIOUS)
		kvm_shadow_exit(vcpu, fault->present && fault->write ? KVM_SHADOW_DIRTY : KVM_SHADOW_FILL,
				fault->addr, fault->goal_level);
}
