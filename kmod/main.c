// SPDX-License-Identifier: GPL-2.0
/*
 * tlbtrap.ko: traps a process's TLB misses and feeds them to the emulator.
 *
 * It needs the patched kernel. A stock one lacks the symbols that it uses, and so
 * refuses to load it.
 */
#include <linux/module.h>

#include "attachment.h"

static void count_child(struct tlbtrap_attachment *att)
{
	atomic64_inc(&att->counters.children);
}

static const struct tlbtrap_consumer consumer = {
	.attach		= attachment_open,
	.exec		= attachment_exec,
	.exit		= attachment_exit,
	.trap		= residency_trap,
	.flush		= residency_flush,
	.forked		= count_child,
	.mapped		= regions_mapped,
	.unmapping	= regions_unmapping,
};

static int __init tlbtrap_module_init(void)
{
	int err = registry_init();

	if (err)
		return err;
	err = tlbtrap_register(&consumer);
	if (err)
		registry_exit();
	return err;
}
module_init(tlbtrap_module_init);

static void __exit tlbtrap_module_exit(void)
{
	tlbtrap_unregister();
	registry_exit();
}
module_exit(tlbtrap_module_exit);

MODULE_DESCRIPTION("Traps TLB misses and feeds them to models of MMU hardware");
MODULE_LICENSE("GPL");
