// SPDX-License-Identifier: GPL-2.0
/*
 * The life of an attachment: made by the system call, armed at once or at the next
 * exec, moved to each new program, and finished by a detach or the process's exit.
 *
 * Until it has finished, it holds the module and keeps the kernel's hooks on.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/mm.h>
#include <linux/module.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "attachment.h"

/* Under 1 MiB, and enough for every range that is worth caching in 1 GiB. */
#define CACHED_RANGES	16384

static void release(struct kref *refs)
{
	struct tlbtrap_attachment *att = container_of(refs, typeof(*att), refs);

	if (att->emu)
		emu_destroy(att->emu);
	range_cache_destroy(&att->ranges);
	kvfree(att->final_stats);
	kfree(att->config);
	put_pid(att->pid);
	kvfree(att);
}

void attachment_put(struct tlbtrap_attachment *att)
{
	kref_put(&att->refs, release);
}

static struct tlbtrap_attachment *create(struct tlbtrap_request *request)
{
	struct tlbtrap_attachment *att = kvzalloc(sizeof(*att), GFP_KERNEL);
	int err;

	if (!att)
		return ERR_PTR(-ENOMEM);
	kref_init(&att->refs);
	init_waitqueue_head(&att->finish_waiters);
	INIT_LIST_HEAD(&att->node);
	mutex_init(&att->life);
	spin_lock_init(&att->lock);
	att->pid = get_task_pid(request->task, PIDTYPE_TGID);
	att->flags = request->flags;

	err = att->pid ? emu_create(&att->emu, request->tlb, request->models,
				    request->error, sizeof(request->error)) : -ESRCH;
	if (!err)
		err = range_cache_init(&att->ranges, CACHED_RANGES);
	if (!err) {
		att->config = kasprintf(GFP_KERNEL, "engine precise\nthreads shared\n%s",
					emu_describe(att->emu));
		err = att->config ? 0 : -ENOMEM;
	}
	if (err) {
		attachment_put(att);
		return ERR_PTR(err);
	}
	return att;
}

static int arm(struct tlbtrap_attachment *att, struct mm_struct *mm)
{
	int err = mmap_write_lock_killable(mm);

	if (err)
		return err;

	att->mm = mm;
	/* Traps start during the sweep, and must not meet the last program's state. */
	scoped_guard(spinlock, &att->lock) {
		att->start_ns = att->start_ns ?: ktime_get_ns();
		memset(att->grace, 0, sizeof(att->grace));
		range_cache_forget(&att->ranges, 0, ULONG_MAX);
	}
	regions_start_program(att);

	err = tlbtrap_arm(mm, att);
	if (err)
		att->mm = NULL;
	else
		mmget(mm);
	mmap_write_unlock(mm);
	return err;
}

static void disarm(struct tlbtrap_attachment *att)
{
	struct mm_struct *mm = att->mm;

	if (!mm)
		return;

	mmap_write_lock(mm);
	tlbtrap_disarm(mm);
	footprint_measure(&att->footprint, mm);
	mmap_write_unlock(mm);

	att->mm = NULL;
	mmput(mm);
}

/* Finished attachments may be kept for long, so they keep only their text. */
static void freeze_stats(struct tlbtrap_attachment *att)
{
	char *text = stats_text(att);
	struct emu *emu = att->emu;

	range_cache_destroy(&att->ranges);
	if (!text)
		return;

	scoped_guard(spinlock, &att->lock) {
		att->final_stats = text;
		att->emu = NULL;
	}
	emu_destroy(emu);
}

static void finish_locked(struct tlbtrap_attachment *att)
{
	u64 end_ns = ktime_get_ns();

	if (att->finished)
		return;

	disarm(att);
	scoped_guard(spinlock, &att->lock) {
		att->end_ns = end_ns;
		att->finished = true;
	}
	freeze_stats(att);
	wake_up_all(&att->finish_waiters);

	if (att->flags & TLBTRAP_PERSIST) {
		pr_info("process %d had %llu traps: see /proc/tlbtrap/%d/stats\n",
			pid_nr(att->pid), att->counters.traps, pid_nr(att->pid));
		registry_keep(att);
	}
	tlbtrap_put();
	module_put(THIS_MODULE);
}

void attachment_finish(struct tlbtrap_attachment *att)
{
	guard(mutex)(&att->life);

	finish_locked(att);
}

/* The descriptor is gone. */
void attachment_close(struct tlbtrap_attachment *att)
{
	if (!(att->flags & TLBTRAP_PERSIST)) {
		attachment_finish(att);
		registry_remove(att);
	}
	attachment_put(att);
}

static int start(struct tlbtrap_attachment *att, struct tlbtrap_request *request)
{
	pid_t pid = task_tgid_vnr(request->task);
	int err = registry_add(att);

	if (err == -EBUSY)
		return tlbtrap_refuse(request, err, "process %d is already attached", pid);
	if (err)
		return err;

	/* If this is not 0, the exit is still to come, and will find us registered. */
	if (!atomic_read(&request->task->signal->live))
		return -ESRCH;
	if (att->flags & TLBTRAP_ON_EXEC)
		return 0;

	err = arm(att, request->mm);
	if (err == -EBUSY)
		return tlbtrap_refuse(request, err,
				      "process %d shares its memory with an attached process", pid);
	if (err == -EOPNOTSUPP)
		return tlbtrap_refuse(request, err,
				      "process %d shares its page tables with a device", pid);
	return err;
}

int attachment_open(struct tlbtrap_request *request)
{
	struct tlbtrap_attachment *att;
	int ret;

	if (request->engine != TLBTRAP_ENGINE_PRECISE)
		return tlbtrap_refuse(request, -EINVAL, "unknown engine %u", request->engine);

	att = create(request);
	if (IS_ERR(att))
		return PTR_ERR(att);
	if (!try_module_get(THIS_MODULE)) {
		attachment_put(att);
		return -ENODEV;
	}
	tlbtrap_get();

	scoped_guard(mutex, &att->life) {
		ret = start(att, request) ?: registry_publish(att) ?: handle_create(att);
		if (ret < 0) {
			/* A refused attach leaves no record. */
			att->flags &= ~TLBTRAP_PERSIST;
			finish_locked(att);
			registry_remove(att);
		}
	}
	attachment_put(att);
	return ret;
}

static void follow_exec(struct tlbtrap_attachment *att)
{
	bool lost;

	guard(mutex)(&att->life);

	if (att->finished)
		return;

	disarm(att);
	lost = arm(att, current->mm);

	guard(spinlock)(&att->lock);

	att->counters.execs++;
	att->counters.lost_execs += lost;
}

static void for_current_process(void (*action)(struct tlbtrap_attachment *att))
{
	struct tlbtrap_attachment *att = registry_get_live(task_tgid(current));

	if (att) {
		action(att);
		attachment_put(att);
	}
}

void attachment_exec(void)
{
	for_current_process(follow_exec);
}

void attachment_exit(void)
{
	for_current_process(attachment_finish);
}
