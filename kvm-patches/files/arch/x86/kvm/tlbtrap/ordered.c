// SPDX-License-Identifier: GPL-2.0
/* ASAP's host side: a VM whose process has ordered page tables gets ordered nested tables. */
#include <linux/ordered_tables.h>
#include <linux/sizes.h>

#include "internal.h"
#include "mmu/tdp_iter.h"

/* ROMs and frame buffers are not worth a gigabyte's slots. */
#define MIN_SLOT_PAGES	PHYS_PFN(SZ_32M)

/*
 * Needs slots_lock. A window outlives its memory slot, because a VMM remakes slots while it
 * boots.
 */
void kvm_order_slot(struct kvm *kvm, const struct kvm_memory_slot *slot)
{
	/* Deleting a memory slot zaps tables, whose frames stay busy until RCU has freed them. */
	if (!slot && kvm->arch.ordered_tables)
		rcu_barrier();
	if (!slot || slot->as_id || slot->npages < MIN_SLOT_PAGES || !tdp_mmu_enabled ||
	    !tables_are_ordered(kvm->mm))
		return;
	if (!kvm->arch.ordered_tables)
		/* Pairs with the dependent loads of readers that find the pointer set. */
		smp_store_release(&kvm->arch.ordered_tables, nested_tables_create());
	if (kvm->arch.ordered_tables)
		nested_tables_cover(kvm->arch.ordered_tables, gfn_to_gpa(slot->base_gfn),
				    gfn_to_gpa(slot->base_gfn + slot->npages));
}

/* @sp is new, and is about to be linked at @parent. Under mmu_lock and RCU. */
void kvm_order_table(struct kvm *kvm, struct kvm_mmu_page *sp, const struct tdp_iter *parent)
{
	struct mm_struct *ordered = READ_ONCE(kvm->arch.ordered_tables);

	if (ordered && parent->level <= PG_LEVEL_1G &&
	    is_plain_table(sptep_to_sp(rcu_dereference(parent->sptep))))
		sp->spt = nested_tables_place(ordered, sp->spt, parent->level == PG_LEVEL_1G,
					      gfn_to_gpa(parent->gfn));
}
