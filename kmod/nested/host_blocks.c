// SPDX-License-Identifier: GPL-2.0
/* Allocates blocks for a guest's memory ahead of use, even if hot-added: a trap cannot allocate. */
#include <linux/memory.h>
#include <linux/slab.h>

#include "host_blocks.h"

#define BLOCK_PAGES	KVM_FRAMES_BLOCK_PAGES

DEFINE_XARRAY(host_blocks);

static DEFINE_MUTEX(adding_lock);
static bool is_covering;	/* under adding_lock */

static void free_block(struct host_block *block)
{
	free_page((unsigned long)block->frames);
	kfree(block);
}

static int add_block(unsigned long pfn)
{
	struct host_block *block;

	if (host_block_of(PFN_PHYS(pfn)))
		return 0;
	block = kzalloc(sizeof(*block), GFP_KERNEL);
	if (!block)
		return -ENOMEM;
	/* Zero the page now, so that the host's first write to it changes no translation. */
	block->frames = (u64 *)get_zeroed_page(GFP_KERNEL);
	if (block->frames && !xa_insert(&host_blocks, pfn / BLOCK_PAGES, block, GFP_KERNEL))
		return 0;
	free_block(block);
	return -ENOMEM;
}

static int add_blocks(unsigned long pfn, unsigned long end, bool if_online)
{
	int err = 0;

	for (pfn = ALIGN_DOWN(pfn, BLOCK_PAGES); !err && pfn < end; pfn += BLOCK_PAGES) {
		if (!if_online || pfn_to_online_page(pfn + BLOCK_PAGES - 1))
			err = add_block(pfn);
		cond_resched();
	}
	return err;
}

/* Memory that gets no block counts as unbacked. */
static int memory_changed(struct notifier_block *notifier, unsigned long action, void *data)
{
	const struct memory_notify *memory = data;

	guard(mutex)(&adding_lock);

	if (action == MEM_GOING_ONLINE && is_covering)
		add_blocks(memory->start_pfn, memory->start_pfn + memory->nr_pages, false);
	return NOTIFY_OK;
}

static struct notifier_block memory_notifier = { .notifier_call = memory_changed };

int host_blocks_cover(void)
{
	int nid, err = 0;

	guard(mutex)(&adding_lock);

	is_covering = true;
	for_each_online_node(nid)
		err = err ?: add_blocks(node_start_pfn(nid), node_end_pfn(nid), true);
	return err;
}

void host_blocks_init(void)
{
	register_memory_notifier(&memory_notifier);
}

void host_blocks_exit(void)
{
	struct host_block *block;
	unsigned long number;

	unregister_memory_notifier(&memory_notifier);
	xa_for_each(&host_blocks, number, block)
		free_block(block);
	xa_destroy(&host_blocks);
}
