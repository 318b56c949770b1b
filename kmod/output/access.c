// SPDX-License-Identifier: GPL-2.0
/*
 * Who may read an attachment's counts in /proc: those whom ptrace would let read every program
 * that has added to them, or those whom perf lets monitor any process.
 *
 * Counts outlive their programs, so the attachment remembers whose they were. Without an
 * exec, a program can take on no identity that it could not take at its start, so its
 * credentials are checked at its start.
 */
#include <linux/cred.h>
#include <linux/fs.h>
#include <linux/sched/coredump.h>

#include "attach/process.h"

static bool is_wholly(const struct cred *cred, kuid_t uid, kgid_t gid)
{
	return uid_eq(cred->uid, uid) && uid_eq(cred->euid, uid) && uid_eq(cred->suid, uid) &&
	       gid_eq(cred->gid, gid) && gid_eq(cred->egid, gid) && gid_eq(cred->sgid, gid);
}

/* @task is about to be trapped in a program. */
void access_note_program(struct tlbtrap_process *process, struct task_struct *task)
{
	const struct cred *cred = get_task_cred(task);
	const struct cred *first = cmpxchg(&process->att->owner, NULL, cred);
	const struct cred *owner = first ?: cred;

	if (!is_wholly(cred, owner->uid, owner->gid) || cred->user_ns != owner->user_ns ||
	    !cap_issubset(cred->cap_permitted, owner->cap_permitted))
		WRITE_ONCE(process->att->secret, true);
	if (first)
		put_cred(cred);
}

/* Called at the start and the end of a program. A program with secrets makes itself undumpable. */
void access_note_memory(struct tlbtrap_process *process)
{
	if (get_dumpable(process->mm) != SUID_DUMP_USER)
		WRITE_ONCE(process->att->secret, true);
}

/* Whether the current task's new program has rights, or code, that its user may not have. */
bool access_exec_gained_privilege(void)
{
	const struct cred *cred = current_cred();

	return !uid_eq(cred->uid, GLOBAL_ROOT_UID) &&
	       (get_dumpable(current->mm) != SUID_DUMP_USER || !is_wholly(cred, cred->uid, cred->gid));
}

static bool may_monitor_all(void)
{
	return ns_capable_noaudit(&init_user_ns, CAP_SYS_ADMIN) ||
	       ns_capable_noaudit(&init_user_ns, CAP_PERFMON) ||
	       ns_capable_noaudit(&init_user_ns, CAP_SYS_PTRACE);
}

static bool may_read_past(struct attachment *att)
{
	const struct cred *owner = READ_ONCE(att->owner), *reader = current_cred();

	if (READ_ONCE(att->secret))
		return false;
	/* Nothing has been trapped, so only the check of a live process can grant access. */
	if (!owner)
		return !READ_ONCE(att->finished);
	if (ns_capable_noaudit(owner->user_ns, CAP_SYS_PTRACE))
		return true;
	return is_wholly(owner, reader->fsuid, reader->fsgid) && owner->user_ns == reader->user_ns &&
	       cap_issubset(owner->cap_permitted, reader->cap_effective);
}

/* Whether the current task may know that @process exists, where /proc hides processes. */
bool access_may_see(struct tlbtrap_process *process)
{
	return may_monitor_all() ||
	       ((READ_ONCE(process->finished) || tlbtrap_may_inspect(process->pid)) &&
		may_read_past(process->att));
}

static bool current_may_read(struct attachment *att)
{
	struct tlbtrap_process *process;

	if (may_monitor_all())
		return true;

	guard(mutex)(&att->lock);

	list_for_each_entry(process, &att->live, live_node)
		if (!tlbtrap_may_inspect(process->pid))
			return false;
	/*
	 * Check this last, because a program that has just left att->live was noted before
	 * it left.
	 */
	return may_read_past(att);
}

/* The opener must pass too, or it could have a setuid program do the reading. */
bool access_may_read(struct attachment *att, const struct file *file)
{
	const struct cred *reader;
	bool allowed;

	if (!current_may_read(att))
		return false;
	reader = override_creds(file->f_cred);
	allowed = current_may_read(att);
	revert_creds(reader);
	return allowed;
}
