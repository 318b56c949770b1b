// SPDX-License-Identifier: GPL-2.0
/* The agent's control of the whole guest: keeping the guest quiet, and stopping it. */
#include <err.h>
#include <linux/sched.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/reboot.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../../common/setting.h"
#include "agent.h"

void guest_take_over(void)
{
	struct sched_param priority = { .sched_priority = sched_get_priority_max(SCHED_FIFO) };

	/* udevd and its workers would wake later, and allocate or free memory. */
	kill(-1, SIGKILL);

	/* Init does not reap orphans. */
	if (prctl(PR_SET_CHILD_SUBREAPER, 1))
		err(1, "cannot adopt orphans");

	/* The heartbeat must go on in a busy or full guest, or the host would think it hung. */
	if (sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &priority))
		err(1, "cannot take real-time priority");
	if (!set_oom_score(OOM_SCORE_EXEMPT))
		err(1, "cannot escape the OOM killer");

	/* A page faulted in later could take a frame from the middle of a job's range. */
	if (mlockall(MCL_CURRENT))
		err(1, "cannot lock memory");
}

void guest_power_off(void)
{
	job_await_counts();
	kill(-1, SIGKILL);
	sync();	/* sync early, in case a process cannot die */

	/* Wait for the teardown: it flushes shared mappings, and it may warn. */
	while (wait(NULL) > 0)
		;
	sync();

	/* QEMU exits on a reset, which unlike a power-off needs no ACPI. */
	reboot(RB_AUTOBOOT);
	err(1, "cannot stop the VM");
}
