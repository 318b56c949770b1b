// SPDX-License-Identifier: GPL-2.0
/*
 * The file descriptor that tlbtrap_attach() returns, and those for its other views.
 * Each holds the attachment's first process.
 */
#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/module.h>
#include <linux/nospec.h>
#include <linux/poll.h>
#include <linux/seq_file.h>

#include "attach/process.h"

typedef int (*view_fn)(struct seq_file *m, void *unused);

static struct tlbtrap_process *process_of(struct file *file)
{
	return ((struct seq_file *)file->private_data)->private;
}

static int open_text(struct tlbtrap_process *first, const struct file_operations *fops,
		     int access, view_fn view)
{
	int fd = get_unused_fd_flags(O_CLOEXEC);
	struct file *file;
	int err;

	if (fd < 0)
		return fd;

	file = anon_inode_getfile_fmode("[tlbtrap]", fops, NULL, access, FMODE_LSEEK | FMODE_PREAD);
	err = IS_ERR(file) ? PTR_ERR(file) : single_open(file, view, first);
	if (err) {
		if (!IS_ERR(file))
			fput(file);
		put_unused_fd(fd);
		return err;
	}

	process_get(first);
	fd_install(fd, file);
	return fd;
}

static int view_release(struct inode *inode, struct file *file)
{
	/* NULL if open_text() failed half way. */
	if (!file->private_data)
		return 0;
	process_put(process_of(file));
	return single_release(inode, file);
}

static const struct file_operations view_fops = {
	.owner		= THIS_MODULE,
	.read		= seq_read,
	.llseek		= seq_lseek,
	.release	= view_release,
};

static int open_view(struct tlbtrap_process *first, unsigned long view)
{
	static const view_fn views[] = {
		[TLBTRAP_VIEW_CONFIG] = view_config,
		[TLBTRAP_VIEW_PROCESSES] = view_processes,
		[TLBTRAP_VIEW_PROFILE] = view_profile,
		[TLBTRAP_VIEW_PLACEMENT] = view_layout,
		[TLBTRAP_VIEW_DEVIATIONS] = view_deviations,
	};

	if (view >= ARRAY_SIZE(views))
		return -EINVAL;
	return open_text(first, &view_fops, O_RDONLY,
			 views[array_index_nospec(view, ARRAY_SIZE(views))]);
}

static long handle_ioctl(struct file *file, unsigned int command, unsigned long arg)
{
	struct tlbtrap_process *first = process_of(file);

	switch (command) {
	case TLBTRAP_IOC_DETACH:
		attachment_detach(first->att);
		return 0;
	case TLBTRAP_IOC_CONTROL:
		return attachment_control(first->att, arg);
	case TLBTRAP_IOC_VIEW:
		return open_view(first, arg);
	case TLBTRAP_IOC_NEXT_CODE:
		return capable(CAP_SYS_ADMIN) ? start_at_next_file(first->att) : -EPERM;
	case TLBTRAP_IOC_START_AT:
		return capable(CAP_SYS_ADMIN) ? start_at_add_probe(first->att, arg) : -EPERM;
	default:
		return -ENOTTY;
	}
}

static __poll_t handle_poll(struct file *file, poll_table *table)
{
	struct attachment *att = process_of(file)->att;

	poll_wait(file, &att->waiters, table);
	if (READ_ONCE(att->finished))
		return EPOLLIN | EPOLLHUP;
	return (att->ring && ring_poll(att->ring) ? EPOLLIN : 0) |
	       (start_at_has_offer(att) ? EPOLLPRI : 0);
}

static int handle_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct ring *ring = process_of(file)->ring;

	return ring ? ring_mmap(ring, vma) : -ENODEV;
}

static int handle_release(struct inode *inode, struct file *file)
{
	if (file->private_data)
		attachment_close(process_of(file)->att);
	return view_release(inode, file);
}

static const struct file_operations handle_fops = {
	.owner		= THIS_MODULE,
	.read		= seq_read,
	.llseek		= seq_lseek,
	.poll		= handle_poll,
	.mmap		= handle_mmap,
	.unlocked_ioctl	= handle_ioctl,
	.compat_ioctl	= handle_ioctl,
	.release	= handle_release,
};

int handle_create(struct tlbtrap_process *first)
{
	/* The reader of a ring needs write access, to store its tail in the mapping. */
	return open_text(first, &handle_fops, first->ring ? O_RDWR : O_RDONLY, view_stats);
}
