/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One trapped process, through all the programs that it executes. It has an emulator
 * of its own. attachment.h has the lock order.
 */
#ifndef TLBTRAP_PROCESS_H
#define TLBTRAP_PROCESS_H

#include <linux/sched.h>
#include <linux/spinlock.h>

#include "attachment.h"
#include "threads.h"
#include "trap/range_cache.h"
#include "trap/reentry.h"
#include "trap/watchdog.h"

#define WINDOWS_UNKNOWN	ULONG_MAX

struct tlbtrap_process {
	/* Constant. */
	struct kref refs;
	struct attachment *att;
	struct ring *ring;		/* a copy of att->ring */
	pid_t pid;			/* in the initial namespace */
	pid_t parent;			/* 0 for the first process */
	bool private_tlbs;
	bool hardware_engine;
	bool sampled;
	bool nested;			/* misses have the host's side too */
	u32 needs;			/* EMU_NEEDS_*, of the models and the recorder */

	/* Under att->lock. */
	struct list_head live_node;
	struct list_head listed_node;
	char name[TASK_COMM_LEN];
	bool finished;			/* set under @life too */
	struct reading *final;		/* zeros until @finished */
	char *profile;			/* once @finished, if there was room */

	/* Used by registry.c. */
	struct hlist_node pid_node;
	struct list_head kept_node;
	struct mutex folder_lock;
	struct proc_dir_entry *folder;

	/* Orders arming, exec, the coming and going of threads, and the end. */
	struct mutex life;
	/*
	 * Changed under @life and @lock, and constant while armed. Held with mmgrab() only:
	 * the process's own tasks keep mm_users above zero.
	 */
	struct mm_struct *mm;
	struct watchdog watchdog;
	/* Under @mm's mmap lock. */
	struct footprint_tracker *footprint;	/* NULL once @finished */
	char *path_buffer;

	/* Guards the rest. Never taken in an interrupt; take it with guard(process). */
	spinlock_t lock;
	bool counting;
	bool asleep;			/* no page is watched */
	bool starting;			/* counting is about to start, so do not fall asleep */
	bool waking;			/* no longer asleep, but not yet covered */
	u64 traps_stopped;		/* with sampling: traps since counting was last on */
	unsigned int wakings;		/* from the sleeps that @traps_stopped caused */
	u64 walks_reported;		/* already added to att->walks */
	bool flush_owed;		/* other CPUs' real TLBs may hold pages that are poisoned */
	bool met_hints;			/* a range may hold an entry that NUMA balancing marked */
	unsigned long last_batch;	/* the last batch of flushes: see struct tlbtrap_flush */
	unsigned int traps_unaudited;
	u64 counts[NR_COUNTERS];
	atomic64_t untrappable;		/* counted without the lock */
	struct emu *emu;		/* NULL once @finished */
	struct range_cache ranges;
	/* The generation and the number of the windows that @emu was last given. */
	unsigned long windows_generation;
	unsigned int nr_windows;
	unsigned long host_losses;	/* host_map_losses() when the TLBs were last emptied */
	struct threads threads;
};

static inline void process_lock(struct tlbtrap_process *process)
{
	traps_forbid();
	spin_lock(&process->lock);
}

static inline bool process_trylock(struct tlbtrap_process *process)
{
	traps_forbid();
	if (spin_trylock(&process->lock))
		return true;
	traps_allow();
	return false;
}

static inline void process_unlock(struct tlbtrap_process *process)
{
	spin_unlock(&process->lock);
	traps_allow();
}

DEFINE_GUARD(process, struct tlbtrap_process *, process_lock(_T), process_unlock(_T))

/* Needs process->lock. */
static inline void process_count(struct tlbtrap_process *process, enum counter counter)
{
	process->counts[counter] += counter >= NR_EVENT_COUNTERS || process->counting;
}

/* The hardware engine's threads have real TLBs, and only their models are private. */
static inline bool process_takes_turns(const struct tlbtrap_process *process)
{
	return process->private_tlbs && !process->hardware_engine;
}

/* A reference to a process is also a reference to its attachment. */
static inline struct tlbtrap_process *process_get(struct tlbtrap_process *process)
{
	kref_get(&process->att->refs);
	kref_get(&process->refs);
	return process;
}

/* process.c */
struct tlbtrap_process *process_join(struct attachment *att, struct task_struct *task,
				     pid_t parent);
int process_start(struct tlbtrap_process *process, struct task_struct *task,
		  struct mm_struct *mm);
void process_leave_program(struct tlbtrap_process *process);
void process_exec(struct tlbtrap_process *process);
void process_rename(struct tlbtrap_process *process, struct task_struct *task);
void process_finish(struct tlbtrap_process *process);
void process_pay_flush(struct tlbtrap_process *process);
void process_put(struct tlbtrap_process *process);
void process_unlist(struct tlbtrap_process *process);

DEFINE_FREE(process, struct tlbtrap_process *, _T ? process_put(_T) : (void)0)

/* counting.c */
void process_record(struct tlbtrap_process *process, struct emu_event *event);
void process_announce(struct tlbtrap_process *process);
void process_control(struct tlbtrap_process *process, enum emu_control action);
void process_read(struct tlbtrap_process *process, struct reading *sum);
bool process_reaches_limit(struct tlbtrap_process *process);
size_t process_freeze(struct tlbtrap_process *process, size_t profile_room);
void process_forget_counts(struct tlbtrap_process *process);

/* follow.c */
void follow_clone(struct task_struct *child, unsigned long clone_flags);
void follow_leaving(struct mm_struct *mm);
void follow_exec(const char *filename);
void follow_exit(void);
int follow_control(unsigned long action);
void follow_pause(void);

/* sampling.c. All but sampling_start() need process->lock. */
void sampling_start(struct tlbtrap_process *process, u64 ordinal);
void sampling_note_stopped_trap(struct tlbtrap_process *process);
void sampling_resume(struct tlbtrap_process *process);

/* regions.c */
void regions_mapped(struct tlbtrap_process *process, struct vm_area_struct *vma,
		    enum tlbtrap_region_change change, unsigned long start, unsigned long end);
void regions_unmapping(struct tlbtrap_process *process, struct maple_tree *vmas,
		       unsigned long start, unsigned long end);
void regions_start_program(struct tlbtrap_process *process);

/* access.c */
void access_note_program(struct tlbtrap_process *process, struct task_struct *task);
void access_note_memory(struct tlbtrap_process *process);
bool access_may_see(struct tlbtrap_process *process);
bool access_may_read(struct attachment *att, const struct file *file);
bool access_exec_gained_privilege(void);

/* registry.c */
int registry_init(void);
void registry_exit(void);
int registry_add(struct tlbtrap_process *process);
int registry_publish(struct tlbtrap_process *process);
void registry_remove(struct tlbtrap_process *process);
void registry_keep(struct tlbtrap_process *process);
struct tlbtrap_process *registry_get_live(pid_t pid);
bool registry_may_see(pid_t pid);

#endif /* TLBTRAP_PROCESS_H */
