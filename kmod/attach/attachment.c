// SPDX-License-Identifier: GPL-2.0
/*
 * The life of an attachment: made for its first process, joined by others, and
 * finished when the last of them has exited or been detached.
 *
 * Until then the attachment holds the module and keeps the kernel's hooks on.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/cred.h>
#include <linux/module.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "low_pfn.h"
#include "trap/watching.h"

/* Each live process takes about 1.5 MiB. */
#define MAX_LIVE		4096
#define MAX_LISTED		4096
#define MAX_PROFILE_BYTES	SZ_16M

static_assert(TLBTRAP_START == EMU_START && TLBTRAP_STOP == EMU_STOP && TLBTRAP_RESET == EMU_RESET);

static struct workqueue_struct *detaches;

static void release(struct kref *refs)
{
	struct attachment *att = container_of(refs, struct attachment, refs);
	struct tlbtrap_process *process, *next;

	list_for_each_entry_safe(process, next, &att->listed, listed_node)
		process_unlist(process);
	ring_destroy(att->ring);
	kvfree(att->layout);
	reading_free(att->ended);
	setup_put(att->setup);
	put_cred(att->owner);
	kfree(att);
}

void attachment_put(struct attachment *att)
{
	kref_put(&att->refs, release);
}

static void detach_at_limit(struct work_struct *work)
{
	struct attachment *att = container_of(work, struct attachment, limit_work);

	irq_work_sync(&att->limit_irq_work);
	attachment_detach(att);
	attachment_put(att);
}

static void queue_detach(struct irq_work *work)
{
	queue_work(detaches, &container_of(work, struct attachment, limit_irq_work)->limit_work);
}

/* Defers the detach through an irq_work, because a trap may not wake any task. */
void attachment_detach_soon(struct attachment *att)
{
	if (atomic_xchg(&att->has_reached_limit, 1))
		return;
	kref_get(&att->refs);
	irq_work_queue(&att->limit_irq_work);
}

int attachments_init(void)
{
	detaches = alloc_workqueue("tlbtrap", WQ_UNBOUND, 0);
	return detaches ? 0 : -ENOMEM;
}

/* Waits for a queued detach, which may still be running after it has dropped the module. */
void attachments_exit(void)
{
	destroy_workqueue(detaches);
}

static struct attachment *create(struct setup *setup)
{
	struct attachment *att = kzalloc(sizeof(*att), GFP_KERNEL);
	bool record = setup->flags & TLBTRAP_RECORD;

	if (!att)
		return NULL;

	guard(low_pfn)();

	kref_init(&att->refs);
	init_waitqueue_head(&att->waiters);
	mutex_init(&att->lock);
	INIT_LIST_HEAD(&att->listed);
	INIT_LIST_HEAD(&att->live);
	att->setup = setup_get(setup);
	att->counting = !(setup->flags & (TLBTRAP_STOPPED | TLBTRAP_ASLEEP));
	att->asleep = setup->flags & TLBTRAP_ASLEEP;
	start_at_init(att);
	init_irq_work(&att->limit_irq_work, queue_detach);
	INIT_WORK(&att->limit_work, detach_at_limit);
	att->ended = reading_alloc(setup);
	att->layout = kvzalloc(sizeof(*att->layout), GFP_KERNEL);
	att->ring = record ? ring_create(&att->waiters) : NULL;
	if (!att->ended || !att->layout || (record && !att->ring)) {
		attachment_put(att);
		return NULL;
	}
	att->start_ns = ktime_get_ns();
	return att;
}

/* The process that is returned lives as long as @att. */
struct tlbtrap_process *attachment_first(struct attachment *att)
{
	return list_first_entry(&att->listed, struct tlbtrap_process, listed_node);
}

/* Adds a new process to its attachment. attachment_retire() must follow. */
int attachment_admit(struct tlbtrap_process *process)
{
	struct attachment *att = process->att;

	guard(mutex)(&att->lock);

	if (att->closing)
		return -ESRCH;
	if (att->nr_live == MAX_LIVE)
		return -ENOSPC;

	list_add_tail(&process->live_node, &att->live);
	att->nr_live++;
	if (att->nr_listed < MAX_LISTED) {
		kref_get(&process->refs);
		list_add_tail(&process->listed_node, &att->listed);
		att->nr_listed++;
	} else {
		process->counts[UNLISTED] = 1;
	}

	process_announce(process);
	if (process->sampled)
		sampling_start(process, att->nr_admitted++);
	process->asleep = att->asleep;
	if (!att->counting)
		process_control(process, EMU_STOP);
	return 0;
}

/*
 * Adds a disarmed process's counts to the attachment's totals. Returns true if it was the
 * last process; attachment_end() must then follow.
 */
bool attachment_retire(struct tlbtrap_process *process)
{
	struct attachment *att = process->att;
	size_t room = list_empty(&process->listed_node) ? 0 : MAX_PROFILE_BYTES;

	guard(mutex)(&att->lock);

	att->profile_bytes += process_freeze(process, room ? room - att->profile_bytes : 0);
	reading_add(att->ended, process->final, att->setup);
	reading_shrink(process->final);
	if (process->footprint->at_peak.pages > att->layout->pages) {
		*att->layout = process->footprint->at_peak;
		att->layout->pid = process->pid;
	}
	list_del(&process->live_node);
	if (--att->nr_live)
		return false;

	att->closing = true;
	WRITE_ONCE(att->finished, true);
	return true;
}

static void log_summary(struct attachment *att)
{
	struct tlbtrap_process *first = attachment_first(att);
	const struct reading *total = att->ended;
	const struct setup *setup = att->setup;

	if (!tlbtrap_log_is_private()) {
		pr_info("an attachment has ended; with kernel.dmesg_restrict=1 its summary would be here\n");
		return;
	}
	pr_info("process %d (%*pE) and %llu children: %llu traps, %llu page walks%s (4K %llu, 2M %llu, 1G %llu); see /proc/tlbtrap/%d/stats\n",
		first->pid, (int)strlen(first->name), first->name, total->own[CHILDREN],
		total->own[TRAPS], reading_find(total, setup, "tlb.walks"),
		total->facts[EMU_SAMPLE_BURSTS] ? ", sampled" : "",
		reading_find(total, setup, "tlb.walks_4k"),
		reading_find(total, setup, "tlb.walks_2m"),
		reading_find(total, setup, "tlb.walks_1g"), first->pid);
}

void attachment_end(struct attachment *att)
{
	if (att->ring)
		ring_close(att->ring);
	start_at_end(att);

	if (att->persistent) {
		log_summary(att);
		registry_keep(attachment_first(att));
	}
	tlbtrap_put();
	module_put(THIS_MODULE);
}

static struct tlbtrap_process *close_and_get_live(struct attachment *att)
{
	guard(mutex)(&att->lock);

	att->closing = true;
	if (!att->nr_live)
		return NULL;
	return process_get(list_first_entry(&att->live, struct tlbtrap_process, live_node));
}

void attachment_detach(struct attachment *att)
{
	struct tlbtrap_process *process;

	while ((process = close_and_get_live(att))) {
		process_finish(process);
		process_put(process);
	}
}

/* Called when the descriptor is closed, or could not be made. */
void attachment_close(struct attachment *att)
{
	if (att->persistent)
		return;
	attachment_detach(att);
	registry_remove(attachment_first(att));
}

static void reset_ended(struct attachment *att)
{
	struct emu_event event = { .type = EMU_EVENT_CONTROL, .control = EMU_RESET };
	struct tlbtrap_process *process;

	list_for_each_entry(process, &att->listed, listed_node)
		if (process->finished)
			process_forget_counts(process);
	reading_reset(att->ended, att->setup);
	att->profile_bytes = 0;
	att->resets++;
	atomic64_set(&att->walks, 0);

	event.time_ns = attachment_now(att);
	if (att->ring)
		ring_write(att->ring, &event);
}

int attachment_control(struct attachment *att, unsigned long action)
{
	struct tlbtrap_process *process;

	if (action > TLBTRAP_RESET)
		return -EINVAL;

	guard(mutex)(&att->lock);

	if (att->finished)
		return -ESRCH;
	if (action == TLBTRAP_START)
		watching_wake_all(att);
	list_for_each_entry(process, &att->live, live_node) {
		process_control(process, action);
		process_pay_flush(process);
	}
	if (action == TLBTRAP_START) {
		att->asleep = false;
		start_at_stop_offering(att);
	}
	if (action == TLBTRAP_RESET)
		reset_ended(att);
	else
		att->counting = action == TLBTRAP_START;
	return 0;
}

static int explain(struct tlbtrap_request *request, int err)
{
	pid_t pid = task_tgid_vnr(request->task);

	switch (err) {
	case -EEXIST:
		return tlbtrap_refuse(request, -EBUSY, "process %d is already attached", pid);
	case -EBUSY:
		return tlbtrap_refuse(request, err,
				      "process %d shares its memory with an attached process", pid);
	case -EOPNOTSUPP:
		return tlbtrap_refuse(request, err,
				      "process %d shares its page tables with a device", pid);
	default:
		return err;
	}
}

/* Needs first->life, which keeps the attachment from ending meanwhile. */
static int start(struct tlbtrap_process *first, struct tlbtrap_request *request)
{
	u32 flags = first->att->setup->flags;
	int ret;

	/* If a thread is live, the exit is still to come, and will find the process registered. */
	if (!atomic_read(&request->task->signal->live))
		return -ESRCH;

	ret = process_start(first, request->task, flags & TLBTRAP_ON_EXEC ? NULL : request->mm);
	if (!ret && !(flags & TLBTRAP_BY_NAME))
		ret = handle_create(first);
	/* A refused attach leaves no record. */
	first->att->persistent = ret >= 0 && (flags & TLBTRAP_PERSIST);
	return ret;
}

/* Attaches to request->task. Returns a descriptor, or 0 for an attachment by name. */
int attachment_open(struct setup *setup, struct tlbtrap_request *request)
{
	struct tlbtrap_process *first;
	struct attachment *att;
	int ret;

	if (!try_module_get(THIS_MODULE))
		return -ENODEV;
	tlbtrap_get();

	att = create(setup);
	first = att ? process_join(att, request->task, 0) : ERR_PTR(-ENOMEM);
	if (att)
		attachment_put(att);
	if (IS_ERR(first)) {
		tlbtrap_put();
		module_put(THIS_MODULE);
		return explain(request, PTR_ERR(first));
	}

	ret = start(first, request);
	mutex_unlock(&first->life);
	if (ret < 0)
		attachment_close(att);
	process_put(first);
	return explain(request, ret);
}
