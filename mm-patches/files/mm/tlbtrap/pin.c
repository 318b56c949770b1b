// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps a task on one CPU without its knowledge. While the task is pinned, the affinity that it or
 * its cpuset asks for is only noted and reported back. The task gets that affinity when unpinned.
 */
#include <linux/cpumask.h>
#include <linux/sched.h>

#include "poison.h"

const struct cpumask *__tlbtrap_set_cpus(struct task_struct *task, const struct cpumask *cpus)
{
	/* Pass an impossible affinity through, for the scheduler to refuse. */
	if (!cpumask_intersects(cpus, cpu_active_mask))
		return cpus;

	cpumask_copy(&task->tlbtrap.wished_cpus, cpus);
	return cpumask_intersects(task->tlbtrap.pin, cpu_active_mask) ? task->tlbtrap.pin : cpus;
}

static void set_pin(struct task_struct *task, const struct cpumask *pin)
{
	scoped_guard(raw_spinlock_irq, &task->pi_lock) {
		if (!task->tlbtrap.pin)
			cpumask_copy(&task->tlbtrap.wished_cpus, &task->cpus_mask);
		WRITE_ONCE(task->tlbtrap.pin, pin);
	}
	/* The wished CPUs may all have gone offline. */
	if (set_cpus_allowed_ptr(task, &task->tlbtrap.wished_cpus))
		set_cpus_allowed_ptr(task, cpu_possible_mask);
}

/**
 * tlbtrap_pin - move a task to a CPU, and keep it there while that is online
 * @task: the task, which gets the resumed callback from now on
 * @cpu: the CPU, even if the task's affinity or cpuset excludes it
 *
 * May sleep. The task's children start unpinned.
 */
void tlbtrap_pin(struct task_struct *task, unsigned int cpu)
{
	set_pin(task, cpumask_of(cpu));
}
EXPORT_SYMBOL_GPL(tlbtrap_pin);

void tlbtrap_unpin(struct task_struct *task)
{
	/* Restore the affinity first, so that the task never looks unpinned while on one CPU. */
	set_pin(task, cpu_none_mask);

	guard(raw_spinlock_irq)(&task->pi_lock);

	WRITE_ONCE(task->tlbtrap.pin, NULL);
}
EXPORT_SYMBOL_GPL(tlbtrap_unpin);

static bool has_parents_cgroups(struct task_struct *child)
{
#ifdef CONFIG_CGROUPS
	return rcu_access_pointer(child->cgroups) == rcu_access_pointer(current->cgroups);
#else
	return true;
#endif
}

/* Gives a new task the affinity that it would have inherited if its parent were not pinned. */
void tlbtrap_unpin_child(struct task_struct *child)
{
	bool ever_pinned = !cpumask_empty(&child->tlbtrap.wished_cpus);

	if (tlbtrap_pinned(child)) {
		tlbtrap_unpin(child);
	} else if (ever_pinned && child->nr_cpus_allowed == 1 && has_parents_cgroups(child)) {
		/* The parent may have been unpinned while its task_struct was being copied. */
		set_cpus_allowed_ptr(child, tlbtrap_visible_cpus(current, &current->cpus_mask));
	}
}
