// SPDX-License-Identifier: GPL-2.0
/*
 * The life of a trapped process: it joins an attachment, is armed at once or at its
 * next exec, moves to each new program, and is finished by its exit or a detach.
 */
#include <linux/mm.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include <asm/tlbflush.h>

#include "nested/host_map.h"
#include "low_pfn.h"
#include "process.h"
#include "trap/audit.h"

/* This takes under 1 MiB, and holds every range that is worth caching in 1 GiB. */
#define CACHED_RANGES	16384

DEFINE_PER_CPU(unsigned int, trap_locks_held);

/* A finished process may be kept for long, so it keeps only its counts. */
static void free_live_state(struct tlbtrap_process *process)
{
	emu_destroy(process->emu);
	process->emu = NULL;
	range_cache_destroy(&process->ranges);
	kfree(process->path_buffer);
	process->path_buffer = NULL;
	kvfree(process->footprint);
	process->footprint = NULL;
}

static void release(struct kref *refs)
{
	struct tlbtrap_process *process = container_of(refs, typeof(*process), refs);

	free_live_state(process);
	kvfree(process->profile);
	reading_free(process->final);
	kfree(process);
}

/* Drops the reference that att->listed holds, which includes no reference to the attachment. */
void process_unlist(struct tlbtrap_process *process)
{
	kref_put(&process->refs, release);
}

void process_put(struct tlbtrap_process *process)
{
	struct attachment *att = process->att;

	kref_put(&process->refs, release);
	attachment_put(att);
}

static struct tlbtrap_process *create(struct attachment *att, struct task_struct *task,
				      pid_t parent)
{
	struct tlbtrap_process *process = kzalloc(sizeof(*process), GFP_KERNEL);
	const struct setup *setup = att->setup;

	if (!process)
		return NULL;

	guard(low_pfn)();

	kref_init(&process->refs);
	kref_get(&att->refs);
	process->att = att;
	process->ring = att->ring;
	process->pid = task_tgid_nr(task);
	process->parent = parent;
	process->private_tlbs = setup->flags & TLBTRAP_PRIVATE_TLBS;
	process->hardware_engine = setup->engine == TLBTRAP_ENGINE_HARDWARE;
	process->sampled = setup->emu.sample;
	process->nested = setup->emu.nested;
	if (process->nested) {
		process->host_losses = host_map_losses();
		process->windows_generation = WINDOWS_UNKNOWN;
	}
	process->counting = true;
	get_task_comm(process->name, task);
	INIT_LIST_HEAD(&process->listed_node);
	INIT_LIST_HEAD(&process->kept_node);
	mutex_init(&process->folder_lock);
	mutex_init(&process->life);
	spin_lock_init(&process->lock);

	process->final = reading_alloc(setup);
	process->path_buffer = kmalloc(EMU_NAME_MAX, GFP_KERNEL);
	process->footprint = kvzalloc(sizeof(*process->footprint), GFP_KERNEL);
	/* The keys may not fit: a model's module can have been replaced since @setup was made. */
	if (!process->final || !process->path_buffer || !process->footprint ||
	    emu_create(&process->emu, &setup->emu, NULL, 0) ||
	    !emu_keys_fit(&setup->keys, process->emu) ||
	    range_cache_init(&process->ranges, CACHED_RANGES)) {
		process_put(process);
		return NULL;
	}
	/* In a replay any miss may be a walk, and any model may see it. */
	process->needs = process->ring ? ~0U : emu_needs(process->emu);
	process->footprint->nested = process->nested;
	threads_init(process, task);
	return process;
}

/*
 * Adds @task's process to @att, or fails with -EEXIST if the process is attached already.
 * Returns a reference, with process->life held for process_start(). The process also holds
 * a reference to itself until it is finished.
 */
struct tlbtrap_process *process_join(struct attachment *att, struct task_struct *task,
				     pid_t parent)
{
	struct tlbtrap_process *process = create(att, task, parent);
	int err;

	if (!process)
		return ERR_PTR(-ENOMEM);

	mutex_lock(&process->life);
	err = registry_add(process) ?: attachment_admit(process);
	if (!err)
		return process_get(process);

	process->finished = true;
	mutex_unlock(&process->life);
	registry_remove(process);
	process_put(process);
	return ERR_PTR(err);
}

static void drop_mm(struct tlbtrap_process *process)
{
	struct mm_struct *mm = process->mm;

	scoped_guard(process, process)
		process->mm = NULL;
	mmdrop(mm);
}

/* Flushes the real TLBs if a flush is owed. Any task that holds no spinlock may call this. */
void process_pay_flush(struct tlbtrap_process *process)
{
	struct mm_struct *mm;

	scoped_guard(process, process) {
		mm = process->flush_owed ? process->mm : NULL;
		if (!mm)
			return;
		process->flush_owed = false;
		mmgrab(mm);
	}
	tlbtrap_flush(mm, 0, TLB_FLUSH_ALL);
	mmdrop(mm);
}

static int poison_all(struct tlbtrap_process *process, struct mm_struct *mm)
{
	int err = mmap_write_lock_killable(mm);

	if (err)
		return err;

	/* Traps start during the sweep, and must not meet the last program's state. */
	mmgrab(mm);
	scoped_guard(process, process) {
		process->mm = mm;
		range_cache_forget(&process->ranges, 0, ULONG_MAX);
	}
	access_note_memory(process);
	regions_start_program(process);

	err = tlbtrap_arm(mm, process);
	mmap_write_unlock(mm);
	if (err)
		drop_mm(process);
	else if (process->sampled)
		watchdog_start(process);
	return err;
}

static int arm(struct tlbtrap_process *process, struct task_struct *task, struct mm_struct *mm)
{
	int err;

	/* Check before pinning any thread, because pinning would upset the other attachment. */
	if (tlbtrap_armed(mm))
		return -EBUSY;

	access_note_program(process, task);
	threads_add_group(process, task);
	err = poison_all(process, mm);
	if (err) {
		threads_remove_all(process);
		return err;
	}
	/* Add the threads that were created before clones were being reported. */
	threads_add_group(process, task);
	start_at_note_armed(process->att);
	return 0;
}

static void disarm(struct tlbtrap_process *process)
{
	struct mm_struct *mm = process->mm;

	if (!mm)
		return;

	if (process->sampled)
		watchdog_stop(process);
	access_note_memory(process);
	mmap_write_lock(mm);
	audit_range(process, 0, TASK_SIZE_MAX);
	tlbtrap_disarm(mm);
	footprint_measure(process->footprint, mm);
	mmap_write_unlock(mm);

	drop_mm(process);
	threads_remove_all(process);
}

/* Arms @mm, unless it is NULL and the process is to wait for an exec. */
int process_start(struct tlbtrap_process *process, struct task_struct *task,
		  struct mm_struct *mm)
{
	return (mm ? arm(process, task, mm) : 0) ?: registry_publish(process);
}

void process_rename(struct tlbtrap_process *process, struct task_struct *task)
{
	guard(mutex)(&process->att->lock);

	get_task_comm(process->name, task);
}

/* The current task, which is the process's only one, is about to lose its mm to an exec. */
void process_leave_program(struct tlbtrap_process *process)
{
	guard(mutex)(&process->life);

	disarm(process);
}

/* The current task has got its new mm from an exec. */
void process_exec(struct tlbtrap_process *process)
{
	int err;

	guard(mutex)(&process->life);

	if (process->finished)
		return;

	process_rename(process, current);
	/* An attach may have armed the new mm already, before the program was loaded. */
	disarm(process);
	err = arm(process, current, current->mm);

	guard(process)(process);

	process_count(process, EXECS);
	if (err)
		process_count(process, UNTRAPPED_EXECS);
}

void process_finish(struct tlbtrap_process *process)
{
	bool last;

	scoped_guard(mutex, &process->life) {
		if (process->finished)
			return;
		disarm(process);
		last = attachment_retire(process);
		free_live_state(process);
	}

	/* The first process's folder shows the totals, so it stays for as long as the totals do. */
	if (process->parent)
		registry_remove(process);
	if (last)
		attachment_end(process->att);
	process_put(process);
}
