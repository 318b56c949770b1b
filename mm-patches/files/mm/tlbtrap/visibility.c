// SPDX-License-Identifier: GPL-2.0
/*
 * Who may know of a trapped process: ptrace's verdict, and a /proc/tlbtrap that hides
 * what the /proc around it hides. A module can reach neither.
 */
#include <linux/cred.h>
#include <linux/oom.h>
#include <linux/pid_namespace.h>
#include <linux/printk.h>
#include <linux/proc_fs.h>
#include <linux/sched/task.h>

#include "../../fs/proc/internal.h"
#include "poison.h"

/**
 * tlbtrap_may_inspect - whether the current task could read a process's /proc/PID/maps
 * @pid: the process, in the initial namespace
 *
 * Return: true also if the process has gone, or has no memory any more.
 */
bool tlbtrap_may_inspect(pid_t pid)
{
	struct task_struct *task;
	bool allowed;

	scoped_guard(rcu) {
		task = find_task_by_pid_ns(pid, &init_pid_ns);
		/* The leader may have exited, and the mm says whether the rest can be dumped. */
		task = task ? find_lock_task_mm(task) : NULL;
		if (!task)
			return true;
		task_unlock(get_task_struct(task));
	}
	allowed = ptrace_may_access(task, PTRACE_MODE_READ_FSCREDS | PTRACE_MODE_NOAUDIT);
	put_task_struct(task);
	return allowed;
}
EXPORT_SYMBOL_GPL(tlbtrap_may_inspect);

/* Whether reading the kernel's log takes a privilege. */
bool tlbtrap_log_is_private(void)
{
#ifdef CONFIG_PRINTK
	return READ_ONCE(dmesg_restrict);
#else
	return true;
#endif
}
EXPORT_SYMBOL_GPL(tlbtrap_log_is_private);

/*
 * Whether this /proc shows every process. A container's does not, yet our folders span
 * namespaces.
 */
static bool shows_all(struct super_block *sb)
{
	struct proc_fs_info *mount = proc_sb_info(sb);

	if (mount->pid_ns != &init_pid_ns || mount->hide_pid == HIDEPID_NOT_PTRACEABLE)
		return false;
	return mount->hide_pid == HIDEPID_OFF || in_group_p(mount->pid_gid);
}

static bool is_hidden(struct super_block *sb, const char *name)
{
	pid_t pid;

	if (shows_all(sb) || kstrtoint(name, 10, &pid))
		return false;

	guard(rwsem_read)(&tlbtrap_consumer_lock);

	return !tlbtrap_consumer || !tlbtrap_consumer->may_see(pid);
}

static struct dentry *look_up(struct inode *dir, struct dentry *dentry, unsigned int flags)
{
	if (is_hidden(dir->i_sb, dentry->d_name.name))
		return ERR_PTR(-ENOENT);
	return proc_lookup(dir, dentry, flags);
}

struct listing {
	struct dir_context filter;
	struct dir_context *reader;
	struct super_block *sb;
};

static bool list_if_shown(struct dir_context *filter, const char *name, int length, loff_t position,
			  u64 inode, unsigned int type)
{
	struct listing *listing = container_of(filter, struct listing, filter);

	return is_hidden(listing->sb, name) ||
	       listing->reader->actor(listing->reader, name, length, position, inode, type);
}

static int list(struct file *file, struct dir_context *reader)
{
	struct listing listing = {
		.filter = { .actor = list_if_shown, .pos = reader->pos },
		.reader = reader,
		.sb = file_inode(file)->i_sb,
	};
	int ret = proc_readdir(file, &listing.filter);

	reader->pos = listing.filter.pos;
	return ret;
}

static const struct inode_operations root_inode_ops = { .lookup = look_up };

static const struct file_operations root_file_ops = {
	.llseek		= generic_file_llseek,
	.read		= generic_read_dir,
	.iterate_shared	= list,
};

/**
 * tlbtrap_proc_mkdir - make /proc/tlbtrap, for folders that are named by PID
 *
 * Return: the folder, for proc_remove(), or NULL.
 */
struct proc_dir_entry *tlbtrap_proc_mkdir(void)
{
	/*
	 * Force a lookup each time, so that a cached name cannot bypass the check of each
	 * reader.
	 */
	struct proc_dir_entry *root = _proc_mkdir("tlbtrap", 0500, NULL, NULL, true);

	if (!root)
		return NULL;
	root->proc_iops = &root_inode_ops;
	root->proc_dir_ops = &root_file_ops;
	/* Install the filter before the mode lets other users in. */
	smp_wmb();
	root->mode |= 0055;
	return root;
}
EXPORT_SYMBOL_GPL(tlbtrap_proc_mkdir);
