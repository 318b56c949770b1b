// SPDX-License-Identifier: GPL-2.0
/* The file descriptor that tlbtrap_attach() returns. */
#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/module.h>
#include <linux/poll.h>
#include <linux/seq_file.h>

#include "attachment.h"

static struct tlbtrap_attachment *attachment_of(struct file *file)
{
	return ((struct seq_file *)file->private_data)->private;
}

static __poll_t handle_poll(struct file *file, poll_table *table)
{
	struct tlbtrap_attachment *att = attachment_of(file);

	poll_wait(file, &att->finish_waiters, table);
	return READ_ONCE(att->finished) ? EPOLLIN | EPOLLHUP : 0;
}

static long handle_ioctl(struct file *file, unsigned int command, unsigned long arg)
{
	if (command != TLBTRAP_IOC_DETACH)
		return -ENOTTY;
	attachment_finish(attachment_of(file));
	return 0;
}

static int handle_release(struct inode *inode, struct file *file)
{
	/* NULL if handle_create() failed half way. */
	if (!file->private_data)
		return 0;
	attachment_close(attachment_of(file));
	return single_release(inode, file);
}

static const struct file_operations handle_fops = {
	.owner		= THIS_MODULE,
	.read		= seq_read,
	.llseek		= seq_lseek,
	.poll		= handle_poll,
	.unlocked_ioctl	= handle_ioctl,
	.compat_ioctl	= handle_ioctl,
	.release	= handle_release,
};

/* Returns a new descriptor, which holds its own reference to @att. */
int handle_create(struct tlbtrap_attachment *att)
{
	int fd = get_unused_fd_flags(O_CLOEXEC);
	struct file *file;
	int err;

	if (fd < 0)
		return fd;

	file = anon_inode_getfile_fmode("[tlbtrap]", &handle_fops, NULL, O_RDONLY,
					FMODE_LSEEK | FMODE_PREAD);
	err = IS_ERR(file) ? PTR_ERR(file) : single_open(file, stats_show, att);
	if (err) {
		if (!IS_ERR(file))
			fput(file);
		put_unused_fd(fd);
		return err;
	}

	kref_get(&att->refs);
	fd_install(fd, file);
	return fd;
}
