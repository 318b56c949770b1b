// SPDX-License-Identifier: GPL-2.0
/* A VM's files in debugfs: its contiguity map, and switches that an unmodified VMM cannot set. */
#include <linux/debugfs.h>
#include <linux/moduleparam.h>
#include <linux/seq_file.h>

#include "internal.h"

static bool disclose_frames;
module_param(disclose_frames, bool, 0644);
MODULE_PARM_DESC(disclose_frames, "Let root show a chosen VM its host addresses (default: no)");

static int get_disclosed(void *kvm, u64 *value)
{
	*value = is_disclosed(kvm);
	return 0;
}

static int set_disclosed(void *kvm, u64 value)
{
	if (value > 1)
		return -EINVAL;
	if (!capable(CAP_SYS_ADMIN) || (value && !READ_ONCE(disclose_frames)))
		return -EPERM;
	if (value && !tdp_mmu_enabled)
		return -EOPNOTSUPP;
	return disclosure_switch(kvm, value);
}

DEFINE_DEBUGFS_ATTRIBUTE(disclosed_fops, get_disclosed, set_disclosed, "%llu\n");

static int get_keeps_sync(void *kvm, u64 *value)
{
	*value = kvm_shadow_keeps_sync(kvm);
	return 0;
}

static int set_keeps_sync(void *kvm, u64 value)
{
	if (value > 1)
		return -EINVAL;
	shadow_keep_sync(kvm, value);
	return 0;
}

DEFINE_DEBUGFS_ATTRIBUTE(keeps_sync_fops, get_keeps_sync, set_keeps_sync, "%llu\n");

struct run {
	gfn_t gfn;
	u64 frame;
	u64 pages;
};

static void extend_run(struct seq_file *m, struct run *run, gfn_t gfn, u64 frame, u64 pages)
{
	if (gfn == run->gfn + run->pages && frame == run->frame + run->pages) {
		run->pages += pages;
		return;
	}
	if (run->pages)
		seq_printf(m, "%#llx %#llx %llu\n", run->gfn, run->frame, run->pages);
	*run = (struct run) { gfn, frame, pages };
}

/* Returns false if the VM has no nested table. */
static bool read_current(struct kvm *kvm, struct kvm_frames_block *block, u64 *frames)
{
	struct kvm_mmu_page *root;

	guard(rcu)();

	list_for_each_entry_rcu(root, &kvm->arch.tdp_mmu_roots, link) {
		if (is_plain_table(root) && !root->role.invalid) {
			block_read(root, block, frames);
			return true;
		}
	}
	return false;
}

/* Moves @gfn up to the next block that has part of a memory slot. */
static bool find_block(struct kvm *kvm, gfn_t *gfn)
{
	struct kvm_memslot_iter iter;

	guard(srcu)(&kvm->srcu);

	kvm_for_each_memslot_in_gfn_range(&iter, kvm_memslots(kvm), *gfn, kvm_mmu_max_gfn()) {
		*gfn = max(*gfn, ALIGN_DOWN(iter.slot->base_gfn, KVM_FRAMES_BLOCK_PAGES));
		return true;
	}
	return false;
}

static int contiguity_map_show(struct seq_file *m, void *unused)
{
	u64 *frames __free(kfree) = kmalloc(PAGE_SIZE, GFP_KERNEL);
	struct kvm_frames_block block = {};
	struct kvm *kvm = m->private;
	struct run run = {};

	if (!file_ns_capable(m->file, &init_user_ns, CAP_SYS_ADMIN))
		return -EPERM;
	if (!tdp_mmu_enabled)
		return -EOPNOTSUPP;
	if (!frames)
		return -ENOMEM;

	seq_puts(m, "guest_pfn host_pfn pages\n");
	for (; !seq_has_overflowed(m) && find_block(kvm, &block.gfn) &&
	       read_current(kvm, &block, frames); block.gfn += KVM_FRAMES_BLOCK_PAGES) {
		if (block.shift > PAGE_SHIFT)
			extend_run(m, &run, block.gfn, block.frame, KVM_FRAMES_BLOCK_PAGES);
		for (unsigned int i = 0; block.shift == PAGE_SHIFT && i < KVM_FRAMES_BLOCK_PAGES; i++)
			if (frames[i])
				extend_run(m, &run, block.gfn + i, frames[i], 1);
		cond_resched();
	}
	extend_run(m, &run, 0, 0, 0);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(contiguity_map);

/* KVM removes these files, and waits for their users, before it takes the VM apart. */
void kvm_tlbtrap_create_files(struct kvm *kvm)
{
	debugfs_create_file("disclose_frames", 0600, kvm->debugfs_dentry, kvm, &disclosed_fops);
	debugfs_create_file("contiguity_map", 0400, kvm->debugfs_dentry, kvm, &contiguity_map_fops);
	debugfs_create_file("keep_tables_in_sync", 0600, kvm->debugfs_dentry, kvm, &keeps_sync_fops);
}

/* Called after the nested tables are freed. */
void kvm_tlbtrap_destroy(struct kvm *kvm)
{
	kfree(kvm->arch.disclosure);
	if (kvm->arch.ordered_tables)
		mmput(kvm->arch.ordered_tables);
}
