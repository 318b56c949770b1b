// SPDX-License-Identifier: GPL-2.0
/*
 * The trapped processes by PID, each with its folder in /proc/tlbtrap.
 *
 * Removing a folder waits for its readers, who can stall for as long as they like. So the
 * removal holds only the process's own folder_lock, which no reader or other process needs.
 */
#include <linux/hashtable.h>
#include <linux/proc_fs.h>
#include <linux/seq_file.h>

#include "attach/process.h"

/* How many finished TLBTRAP_PERSIST attachments stay readable. */
#define MAX_KEPT	128

static DEFINE_SPINLOCK(registry_lock);
/* Each entry holds a reference, and no two have the same PID. */
static DEFINE_HASHTABLE(by_pid, 8);
static LIST_HEAD(kept);		/* oldest first; all are in by_pid */
static struct proc_dir_entry *proc_root;

/* Finds by PID, which a finished process may share with a new process. */
static struct tlbtrap_process *find(pid_t pid)
{
	struct tlbtrap_process *process;

	hash_for_each_possible(by_pid, process, pid_node, pid)
		if (process->pid == pid)
			return process;
	return NULL;
}

/* Does nothing if @process was never added, or has been replaced. */
void registry_remove(struct tlbtrap_process *process)
{
	bool was_added;

	scoped_guard(mutex, &process->folder_lock) {
		/* Remove the folder first, so that its name is free once the PID can be added. */
		proc_remove(process->folder);
		process->folder = NULL;

		guard(spinlock)(&registry_lock);

		was_added = hash_hashed(&process->pid_node);
		hash_del(&process->pid_node);
		list_del_init(&process->kept_node);
	}
	if (was_added)
		process_put(process);
}

/* Returns -EEXIST if the process is attached already. */
int registry_add(struct tlbtrap_process *process)
{
	for (;;) {
		struct tlbtrap_process *old;

		scoped_guard(spinlock, &registry_lock) {
			old = find(process->pid);
			if (!old) {
				hash_add(by_pid, &process_get(process)->pid_node, process->pid);
				return 0;
			}
			if (!READ_ONCE(old->finished))
				return -EEXIST;
			process_get(old);
		}
		registry_remove(old);
		process_put(old);
	}
}

static ssize_t control_write(struct file *file, const char __user *buffer, size_t size,
			     loff_t *position)
{
	static const char *const actions[] = TLBTRAP_CONTROL_NAMES;
	struct tlbtrap_process *process = pde_data(file_inode(file));
	char word[8] = "";
	int ret;

	if (!file_ns_capable(file, &init_user_ns, CAP_SYS_ADMIN))
		return -EPERM;
	if (size >= sizeof(word))
		return -EINVAL;
	if (copy_from_user(word, buffer, size))
		return -EFAULT;

	ret = sysfs_match_string(actions, word);
	if (ret >= 0)
		ret = attachment_control(process->att, ret);
	return ret ?: size;
}

static const struct proc_ops control_ops = { .proc_write = control_write };

/* Checks access after reading the counts, so that the check covers every program in them. */
static int show_if_allowed(struct seq_file *m, int (*view)(struct seq_file *m, void *unused))
{
	struct tlbtrap_process *process = m->private;

	return view(m, NULL) ?: access_may_read(process->att, m->file) ? 0 : -EACCES;
}

static int show_stats(struct seq_file *m, void *unused)
{
	return show_if_allowed(m, view_stats);
}

static int show_processes(struct seq_file *m, void *unused)
{
	return show_if_allowed(m, view_processes);
}

static int show_deviations(struct seq_file *m, void *unused)
{
	return show_if_allowed(m, view_deviations);
}

static int show_profile(struct seq_file *m, void *unused)
{
	return show_if_allowed(m, view_profile);
}

/* Separate from registry_add(), so that the folder appears only once counting has begun. */
int registry_publish(struct tlbtrap_process *process)
{
	struct proc_dir_entry *folder;
	char name[16];

	snprintf(name, sizeof(name), "%d", process->pid);
	folder = proc_mkdir(name, proc_root);
	scoped_guard(mutex, &process->folder_lock)
		process->folder = folder;

	/*
	 * The 0400 files show addresses. "stats" comes last, because tools wait for it to
	 * appear.
	 */
	if (folder &&
	    proc_create_single_data("config", 0444, folder, view_config, process) &&
	    proc_create_single_data("processes", 0444, folder, show_processes, process) &&
	    (!process->sampled ||
	     proc_create_single_data("deviations", 0444, folder, show_deviations, process)) &&
	    proc_create_single_data("profile", 0400, folder, show_profile, process) &&
	    proc_create_single_data("placement", 0400, folder, view_layout, process) &&
	    proc_create_data("control", 0200, folder, &control_ops, process) &&
	    proc_create_single_data("stats", 0444, folder, show_stats, process))
		return 0;
	return -ENOMEM;
}

/* Returns a reference to the oldest kept process, if there are more than @limit. */
static struct tlbtrap_process *get_surplus(size_t limit)
{
	struct tlbtrap_process *oldest;

	guard(spinlock)(&registry_lock);

	if (list_count_nodes(&kept) <= limit)
		return NULL;
	oldest = list_first_entry(&kept, struct tlbtrap_process, kept_node);
	list_del_init(&oldest->kept_node);
	return process_get(oldest);
}

static void trim_kept(size_t limit)
{
	struct tlbtrap_process *oldest;

	while ((oldest = get_surplus(limit))) {
		registry_remove(oldest);
		process_put(oldest);
	}
}

/* Keeps a finished attachment's first process readable until newer ones push it out. */
void registry_keep(struct tlbtrap_process *process)
{
	scoped_guard(spinlock, &registry_lock) {
		if (hash_hashed(&process->pid_node))
			list_add_tail(&process->kept_node, &kept);
	}
	trim_kept(MAX_KEPT);
}

/* Returns a reference to the unfinished process with this PID, or NULL. */
struct tlbtrap_process *registry_get_live(pid_t pid)
{
	struct tlbtrap_process *process;

	guard(spinlock)(&registry_lock);

	process = find(pid);
	return process && !READ_ONCE(process->finished) ? process_get(process) : NULL;
}

bool registry_may_see(pid_t pid)
{
	struct tlbtrap_process *process;
	bool visible;

	scoped_guard(spinlock, &registry_lock) {
		process = find(pid);
		if (!process)
			return false;
		process_get(process);
	}
	visible = access_may_see(process);
	process_put(process);
	return visible;
}

int registry_init(void)
{
	proc_root = tlbtrap_proc_mkdir();
	return proc_root ? 0 : -ENOMEM;
}

/* An unfinished attachment pins the module, so only kept attachments can be left. */
void registry_exit(void)
{
	trim_kept(0);
	proc_remove(proc_root);
}
