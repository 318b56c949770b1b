// SPDX-License-Identifier: GPL-2.0
/*
 * Tells the host map when a guest sleeps and wakes. That takes a device, because only
 * a device's callbacks run while every task is frozen, and so while nothing can trap.
 */
#include <linux/kvm_para.h>
#include <linux/platform_device.h>

#include "host_map.h"

static struct platform_device *device;

static int suspend(struct device *unused)
{
	host_map_suspend();
	return 0;
}

static int resume(struct device *unused)
{
	host_map_resume();
	return 0;
}

static DEFINE_NOIRQ_DEV_PM_OPS(sleep_ops, suspend, resume);

static struct platform_driver driver = {
	.driver = { .name = KBUILD_MODNAME, .pm = pm_sleep_ptr(&sleep_ops), .suppress_bind_attrs = true },
};

int host_sleep_init(void)
{
	int err;

	if (!IS_ENABLED(CONFIG_PM_SLEEP) || !kvm_para_available())
		return 0;
	err = platform_driver_register(&driver);
	if (err)
		return err;
	device = platform_device_register_simple(KBUILD_MODNAME, PLATFORM_DEVID_NONE, NULL, 0);
	if (IS_ERR(device))
		platform_driver_unregister(&driver);
	return PTR_ERR_OR_ZERO(device);
}

void host_sleep_exit(void)
{
	if (IS_ERR_OR_NULL(device))
		return;
	platform_device_unregister(device);
	platform_driver_unregister(&driver);
}
