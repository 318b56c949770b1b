// SPDX-License-Identifier: GPL-2.0
/* /proc/host_frames: a 64-bit word for each guest frame, as kpageflags has. */
#include <linux/capability.h>
#include <linux/proc_fs.h>
#include <linux/sched/signal.h>
#include <linux/uaccess.h>

#include "host_map.h"

/* The low 55 bits hold the host's frame, or 0. The bits above hold log2 of the host's page size. */
#define SHIFT_SHIFT	55

static struct proc_dir_entry *entry;

static int frames_open(struct inode *inode, struct file *file)
{
	return capable(CAP_SYS_ADMIN) ? host_map_open() : -EPERM;
}

static ssize_t frames_read(struct file *file, char __user *buffer, size_t size, loff_t *position)
{
	u64 gfn = *position / sizeof(u64);
	size_t done = 0;

	if (*position < 0 || (*position | size) % sizeof(u64))
		return -EINVAL;
	for (; done < size && gfn < BIT_ULL(MAX_PHYSMEM_BITS - PAGE_SHIFT); done += sizeof(u64)) {
		struct emu_host_page page;

		host_map_find(PFN_PHYS(gfn++), 0, &page, NULL);
		if (put_user(PHYS_PFN(page.pa) | (u64)page.shift << SHIFT_SHIFT,
			     (u64 __user *)(buffer + done)))
			return -EFAULT;
		if (fatal_signal_pending(current))
			return -EINTR;
		cond_resched();
	}
	*position += done;
	return done;
}

static const struct proc_ops frames_ops = {
	.proc_open = frames_open,
	.proc_read = frames_read,
	.proc_lseek = default_llseek,
};

int host_frames_init(void)
{
	if (!kvm_para_available())
		return 0;
	entry = proc_create("host_frames", 0400, NULL, &frames_ops);
	return entry ? 0 : -ENOMEM;
}

void host_frames_exit(void)
{
	proc_remove(entry);
}
