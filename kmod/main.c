// SPDX-License-Identifier: GPL-2.0
/*
 * tlbtrap.ko: traps a process's TLB misses and feeds them to the emulator.
 *
 * The module needs the patched kernel. A stock kernel lacks the symbols that the module
 * uses, and so refuses to load it.
 */
#include <linux/module.h>
#include <linux/sysfs.h>

#include "nested/host_map.h"
#include "trap/trap.h"
#include "trap/watching.h"

static const char *const marker_names[] = {
	[TLBTRAP_MARKER_RESERVED] = "reserved",
	[TLBTRAP_MARKER_ABSENT] = "absent",
	[TLBTRAP_MARKER_ANY] = "any",
};

/* The requested marker, until tlbtrap_register() probes and stores the marker in use. */
static enum tlbtrap_marker marker = TLBTRAP_MARKER_ANY;

const char *marker_name(void)
{
	return marker_names[marker];
}

static int set_marker(const char *value, const struct kernel_param *param)
{
	int index = sysfs_match_string(marker_names, value);

	if (index < 0 || THIS_MODULE->state == MODULE_STATE_LIVE)
		return -EINVAL;
	marker = index;
	return 0;
}

static int get_marker(char *buffer, const struct kernel_param *param)
{
	return sysfs_emit(buffer, "%s\n", marker_name());
}

static const struct kernel_param_ops marker_ops = { .set = set_marker, .get = get_marker };
module_param_cb(marker, &marker_ops, NULL, 0444);
MODULE_PARM_DESC(marker, "How entries are poisoned: reserved, absent, or any that works (default)");

static int attach(struct tlbtrap_request *request)
{
	struct setup *setup = setup_create(request);
	int ret;

	if (IS_ERR(setup))
		return PTR_ERR(setup);
	ret = request->task ? attachment_open(setup, request) : names_set(setup, request);
	setup_put(setup);
	return ret;
}

static const struct tlbtrap_consumer consumer = {
	.attach		= attach,
	.cloned		= follow_clone,
	.leaving	= follow_leaving,
	.exec		= follow_exec,
	.exit		= follow_exit,
	.control	= follow_control,
	.pause		= follow_pause,
	.may_see	= registry_may_see,
	.watches	= watching_new_entry,
	.trap		= trap_resolve,
	.flush		= trap_flush,
	.resumed	= threads_resumed,
	.mapped		= regions_mapped,
	.unmapping	= regions_unmapping,
};

static int __init tlbtrap_module_init(void)
{
	int err = attachments_init();

	if (err)
		return err;
	err = registry_init();
	if (err) {
		attachments_exit();
		return err;
	}
	host_map_init();
	err = host_sleep_init() ?: host_frames_init() ?: tlbtrap_register(&consumer, &marker);
	if (err) {
		host_frames_exit();
		host_sleep_exit();
		host_map_exit();
		registry_exit();
		attachments_exit();
	}
	return err;
}
module_init(tlbtrap_module_init);

static void __exit tlbtrap_module_exit(void)
{
	attachments_exit();
	tlbtrap_unregister();
	names_clear();
	registry_exit();
	host_frames_exit();
	host_sleep_exit();
	host_map_exit();
}
module_exit(tlbtrap_module_exit);

MODULE_DESCRIPTION("Traps TLB misses and feeds them to models of MMU hardware");
MODULE_LICENSE("GPL");
