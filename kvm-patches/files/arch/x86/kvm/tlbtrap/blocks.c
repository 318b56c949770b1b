// SPDX-License-Identifier: GPL-2.0
/* Reads the nested page table, an aligned 2 MiB at a time. */
#include <linux/tlbtrap_leaf.h>

#include "internal.h"

/* Fills in @block for its gfn, and all of @frames. The caller keeps @root from being freed. */
void block_read(struct kvm_mmu_page *root, struct kvm_frames_block *block, u64 *frames)
{
	u64 *table = root->spt;

	memset(block->tables, 0, sizeof(block->tables));
	block->shift = 0;
	block->frame = 0;

	guard(rcu)();

	for (int level = root->role.level; level > PG_LEVEL_4K; level--) {
		u64 spte = READ_ONCE(table[SPTE_INDEX(gfn_to_gpa(block->gfn), level)]);

		block->tables[level - 1] = __pa(table);
		if (!is_shadow_present_pte(spte))
			return;
		if (is_large_pte(spte)) {
			block->shift = KVM_HPAGE_SHIFT(level);
			block->frame = spte_to_pfn(spte) + block->gfn % KVM_PAGES_PER_HPAGE(level);
			return;
		}
		table = __va(PFN_PHYS(spte_to_pfn(spte)));
	}

	block->tables[0] = __pa(table);
	block->shift = PAGE_SHIFT;
	for (unsigned int i = 0; i < KVM_FRAMES_BLOCK_PAGES; i++) {
		u64 spte = READ_ONCE(table[i]);

		frames[i] = is_shadow_present_pte(spte) ? spte_to_pfn(spte) : 0;
	}
}

/* Whether the VMM has a page of its own at @gfn. *@pages is how many pages the answer holds for. */
static bool is_resident(struct kvm *kvm, gfn_t gfn, unsigned long *pages)
{
	struct kvm_memory_slot *slot = gfn_to_memslot(kvm, gfn);
	struct tlbtrap_leaf leaf;
	unsigned long hva;
	bool mapped;

	*pages = 1;
	/* Mapping a page would log it as dirty, and this many pages could overflow a dirty ring. */
	if (!kvm_is_visible_memslot(slot) || kvm_slot_dirty_track_enabled(slot))
		return false;
	hva = __gfn_to_hva_memslot(slot, gfn);
	scoped_guard(irqsave)
		mapped = tlbtrap_find_leaf(current->mm, hva, &leaf);
	if (mapped && (leaf.val & _PAGE_RW))
		return true;
	*pages = min_t(u64, PHYS_PFN(BIT(leaf.shift) - hva % BIT(leaf.shift)),
		       slot->base_gfn + slot->npages - gfn);
	return false;
}

/*
 * Maps the block's pages that are resident in the host. The nested table fills on demand, and loses
 * the pages that the host migrates, so a segment would otherwise look no longer than the part that
 * the guest has touched lately. @frames has the pages that are mapped already, or is NULL.
 */
void block_map_resident(struct kvm_vcpu *vcpu, gfn_t first, const u64 *frames)
{
	unsigned long pages;

	for (unsigned long i = 0; i < KVM_FRAMES_BLOCK_PAGES; i += pages) {
		u8 level = PG_LEVEL_4K;

		pages = 1;
		if ((frames && frames[i]) || !is_resident(vcpu->kvm, first + i, &pages))
			continue;
		/* A race with the host leaves the page out, and is logged as a change. */
		if (kvm_mmu_do_page_fault(vcpu, gfn_to_gpa(first + i), PFERR_GUEST_FINAL_MASK, true,
					  NULL, &level) < 0 || level > PG_LEVEL_4K)
			return;
		cond_resched();
	}
}
