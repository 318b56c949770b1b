// SPDX-License-Identifier: GPL-2.0
/*
 * The attachments by process, each with its folder in /proc/tlbtrap.
 *
 * Removing a folder waits for its readers, who can stall for as long as they like.
 * Every exec and exit in the system looks here, so those take only list_lock.
 */
#include <linux/proc_fs.h>
#include <linux/seq_file.h>

#include "attachment.h"

/* How many finished TLBTRAP_PERSIST attachments stay readable. */
#define MAX_KEPT	128

static DEFINE_MUTEX(registry_lock);
/* Inside registry_lock. Changing a list takes both, and reading it either. */
static DEFINE_SPINLOCK(list_lock);
/* Each entry holds a reference, and no two have the same PID. */
static LIST_HEAD(active);
static LIST_HEAD(kept);		/* oldest first */
static struct proc_dir_entry *proc_root;

static int config_show(struct seq_file *m, void *unused)
{
	const struct tlbtrap_attachment *att = m->private;

	seq_puts(m, att->config);
	return 0;
}

static void drop(struct tlbtrap_attachment *att)
{
	/* Waits for readers, and fails their later reads. */
	proc_remove(att->proc_dir);
	scoped_guard(spinlock, &list_lock)
		list_del_init(&att->node);
	attachment_put(att);
}

/* By number, which a finished attachment may share with a new process. */
static struct tlbtrap_attachment *find(struct list_head *list, pid_t nr)
{
	struct tlbtrap_attachment *att;

	list_for_each_entry(att, list, node)
		if (pid_nr(att->pid) == nr)
			return att;
	return NULL;
}

/* Returns -EBUSY if the process is attached already. */
int registry_add(struct tlbtrap_attachment *att)
{
	struct tlbtrap_attachment *old;

	guard(mutex)(&registry_lock);

	old = find(&active, pid_nr(att->pid)) ?: find(&kept, pid_nr(att->pid));
	if (old && !READ_ONCE(old->finished))
		return -EBUSY;
	if (old)
		drop(old);

	kref_get(&att->refs);
	scoped_guard(spinlock, &list_lock)
		list_add(&att->node, &active);
	return 0;
}

/* A step of its own, so that a folder is a sign that counting has begun. */
int registry_publish(struct tlbtrap_attachment *att)
{
	char name[16];

	guard(mutex)(&registry_lock);

	snprintf(name, sizeof(name), "%d", pid_nr(att->pid));
	att->proc_dir = proc_mkdir(name, proc_root);
	if (att->proc_dir &&
	    proc_create_single_data("config", 0444, att->proc_dir, config_show, att) &&
	    proc_create_single_data("stats", 0444, att->proc_dir, stats_show, att))
		return 0;
	return -ENOMEM;
}

/* Does nothing if @att was never added, or has been replaced. */
void registry_remove(struct tlbtrap_attachment *att)
{
	guard(mutex)(&registry_lock);

	if (!list_empty(&att->node))
		drop(att);
}

/* Keeps a finished attachment readable until newer ones push it out. */
void registry_keep(struct tlbtrap_attachment *att)
{
	guard(mutex)(&registry_lock);

	if (list_empty(&att->node))
		return;
	scoped_guard(spinlock, &list_lock)
		list_move_tail(&att->node, &kept);
	if (list_count_nodes(&kept) > MAX_KEPT)
		drop(list_first_entry(&kept, struct tlbtrap_attachment, node));
}

/* Returns a reference to the process's unfinished attachment, or NULL. */
struct tlbtrap_attachment *registry_get_live(struct pid *pid)
{
	struct tlbtrap_attachment *att;

	guard(spinlock)(&list_lock);

	att = find(&active, pid_nr(pid));
	if (!att || READ_ONCE(att->finished))
		return NULL;
	kref_get(&att->refs);
	return att;
}

int registry_init(void)
{
	proc_root = proc_mkdir("tlbtrap", NULL);
	return proc_root ? 0 : -ENOMEM;
}

/* Active attachments hold the module, so only kept ones are left. */
void registry_exit(void)
{
	struct tlbtrap_attachment *att, *next;

	list_for_each_entry_safe(att, next, &kept, node)
		drop(att);
	proc_remove(proc_root);
}
