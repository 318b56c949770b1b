/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _LINUX_TLBTRAP_TASK_H
#define _LINUX_TLBTRAP_TASK_H

#include <linux/cpumask_types.h>
#include <linux/types.h>

/**
 * struct tlbtrap_task - the part of a task_struct that TLB miss trapping uses
 * @pin: the one CPU that the task may use, or NULL. Under its pi_lock.
 * @wished_cpus: while pinned, the affinity that it would have otherwise
 * @pause: task work that lets the consumer hold the task up
 * @pause_queued: whether @pause is pending. Only the task itself uses these two fields.
 */
struct tlbtrap_task {
	const struct cpumask *pin;
	struct cpumask wished_cpus;
	struct callback_head pause;
	bool pause_queued;
};

#endif /* _LINUX_TLBTRAP_TASK_H */
