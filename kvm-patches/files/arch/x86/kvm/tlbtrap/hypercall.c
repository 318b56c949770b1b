// SPDX-License-Identifier: GPL-2.0
/* KVM_HC_FRAMES. The caller has refused calls from user mode. Every argument is untrusted. */
#include <linux/ordered_tables.h>
#include <linux/paging_policy.h>

#include "internal.h"

static_assert(MAX_TABLE_WINDOWS <= KVM_FRAMES_MAX_WINDOWS);
static_assert(PT64_ROOT_MAX_LEVEL <= KVM_FRAMES_LEVELS);
static_assert(sizeof(struct kvm_frames_log) <= PAGE_SIZE);

static bool is_valid(const struct kvm_frames_block *block, const struct kvm_mmu_page *root)
{
	return IS_ALIGNED(block->gfn, KVM_FRAMES_BLOCK_PAGES) && PAGE_ALIGNED(block->frames) &&
	       block->gfn <= kvm_mmu_max_gfn() && !(block->gfn >> root->role.level * SPTE_LEVEL_BITS) &&
	       !(block->flags & ~KVM_FRAMES_MAP_RESIDENT);
}

static long fetch_block(struct kvm_vcpu *vcpu, struct kvm_mmu_page *root, gpa_t gpa, u64 *frames)
{
	struct kvm_frames_block block;

	if (kvm_read_guest(vcpu->kvm, gpa, &block, sizeof(block)))
		return -KVM_EFAULT;
	if (!is_valid(&block, root))
		return -KVM_EINVAL;

	if (block.flags) {
		block_read(root, &block, frames);
		if (block.shift <= PAGE_SHIFT)
			block_map_resident(vcpu, block.gfn, block.shift ? frames : NULL);
	}
	disclosure_fetching(vcpu->kvm);
	block_read(root, &block, frames);

	if (block.shift == PAGE_SHIFT && kvm_write_guest(vcpu->kvm, block.frames, frames, PAGE_SIZE))
		return -KVM_EFAULT;
	return kvm_write_guest(vcpu->kvm, gpa, &block, sizeof(block)) ? -KVM_EFAULT : 0;
}

static long fetch(struct kvm_vcpu *vcpu, struct kvm_mmu_page *root, gpa_t gpa, unsigned long count)
{
	u64 *frames __free(kfree) = NULL;
	long ret = 0;

	if (count > KVM_FRAMES_MAX_BATCH)
		return -KVM_E2BIG;
	if (!count || offset_in_page(gpa) + count * sizeof(struct kvm_frames_block) > PAGE_SIZE)
		return -KVM_EINVAL;
	frames = kmalloc(PAGE_SIZE, GFP_KERNEL_ACCOUNT);
	if (!frames)
		return -KVM_EFAULT;

	for (; count-- && !ret; gpa += sizeof(struct kvm_frames_block))
		ret = fetch_block(vcpu, root, gpa, frames);
	return ret;
}

static void describe_windows(struct mm_struct *ordered, struct kvm_frames_window *described)
{
	const struct table_windows *windows;

	guard(rcu)();

	windows = ordered ? ordered_tables_windows(ordered) : NULL;
	for (unsigned int i = 0; windows && i < windows->count; i++) {
		const struct table_window *window = &windows->at[i];

		described[i] = (struct kvm_frames_window) {
			window->start, window->end, PFN_PHYS(window->pte_pfn), PFN_PHYS(window->pmd_pfn)
		};
	}
}

static long write_windows(struct kvm *kvm, gpa_t gpa, unsigned long unused)
{
	size_t size = KVM_FRAMES_MAX_WINDOWS * sizeof(struct kvm_frames_window);
	struct kvm_frames_window *described __free(kfree) = NULL;

	if (unused || offset_in_page(gpa) + size > PAGE_SIZE)
		return -KVM_EINVAL;
	described = kzalloc(size, GFP_KERNEL_ACCOUNT);
	if (!described)
		return -KVM_EFAULT;
	describe_windows(READ_ONCE(kvm->arch.ordered_tables), described);
	return kvm_write_guest(kvm, gpa, described, size) ? -KVM_EFAULT : 0;
}

/* Safe for a guest to ask for: only the guest's own pages move, and only into free frames. */
static long gather(struct kvm *kvm, gfn_t gfn, unsigned long pages)
{
	struct kvm_memory_slot *slot = gfn_to_memslot(kvm, gfn);
	unsigned long hva;

	if (pages > KVM_FRAMES_MAX_GATHER)
		return -KVM_E2BIG;
	if (!pages || !kvm_is_visible_memslot(slot) || (slot->flags & KVM_MEM_READONLY) ||
	    pages > slot->base_gfn + slot->npages - gfn)
		return -KVM_EINVAL;

	hva = __gfn_to_hva_memslot(slot, gfn);
	return paging_policy_gather(hva, hva + PFN_PHYS(pages)) ? -KVM_EFAULT : 0;
}

long kvm_frames_hypercall(struct kvm_vcpu *vcpu, unsigned long operation, unsigned long first,
			  unsigned long second)
{
	hpa_t root_hpa = vcpu->arch.mmu->root.hpa;
	struct kvm *kvm = vcpu->kvm;
	struct kvm_mmu_page *root;

	if (!tdp_mmu_enabled || is_guest_mode(vcpu) || kvm->arch.vm_type != KVM_X86_DEFAULT_VM)
		return -KVM_ENOSYS;
	if (operation == KVM_FRAMES_GATHER)
		return READ_ONCE(kvm->arch.ordered_tables) ? gather(kvm, first, second) : -KVM_ENOSYS;

	/* The vCPU has a reference to its root, until it next handles its requests. */
	root = VALID_PAGE(root_hpa) ? root_to_sp(root_hpa) : NULL;
	if (!is_disclosed(kvm) || !is_plain_table(root))
		return -KVM_ENOSYS;

	switch (operation) {
	case KVM_FRAMES_SHARE:
		return disclosure_share(kvm, first, second);
	case KVM_FRAMES_FETCH:
		return fetch(vcpu, root, first, second);
	case KVM_FRAMES_WINDOWS:
		return write_windows(kvm, first, second);
	default:
		return -KVM_EINVAL;
	}
}
