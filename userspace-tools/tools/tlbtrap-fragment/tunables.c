// SPDX-License-Identifier: GPL-2.0
/* The settings in /proc that the hog changes. The hog goes on if it may not write one. */
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../../common/setting.h"
#include "fragment.h"

#define PROACTIVENESS	"/proc/sys/vm/compaction_proactiveness"

void volunteer_for_oom_killer(void)
{
	set_oom_score(1000);
}

/*
 * On a real machine the OOM killer should take the hog before a stranger's process. The
 * test VM has no strangers. There the program must go instead, because without the hog it
 * would run on in memory that is no longer fragmented.
 */
void stop_volunteering_in_test_vm(void)
{
	if (getenv("TLBTRAP_TOOLS"))
		set_oom_score(OOM_SCORE_EXEMPT);
}

/*
 * Runs in its own process and session, so that it restores the setting even if the hog is
 * killed.
 */
static void keep_paused(int link, int proactiveness)
{
	char nothing = 0;
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	setsid();
	/*
	 * The keeper must outlive a hog that the OOM killer takes. Without privilege, 0 is
	 * the lowest.
	 */
	if (!set_oom_score(OOM_SCORE_EXEMPT))
		set_oom_score(0);
	if (!write_setting(PROACTIVENESS, 0))
		_exit(EXIT_FAILURE);
	if (write(link, &nothing, 1) == 1)
		while (read(link, &nothing, 1) > 0)
			;
	_exit(write_setting(PROACTIVENESS, proactiveness) ? EXIT_SUCCESS : EXIT_FAILURE);
}

struct pause pause_compaction(void)
{
	int proactiveness, ends[2];
	struct pause pause = {};
	char nothing;

	if (!read_setting(PROACTIVENESS, &proactiveness) || !proactiveness)
		return pause;
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		die("cannot pause compaction: %m");
	pause = (struct pause){ .keeper = fork(), .link = ends[0] };
	if (pause.keeper < 0)
		die("cannot pause compaction: %m");
	if (!pause.keeper) {
		close(ends[0]);
		keep_paused(ends[1], proactiveness);
	}
	close(ends[1]);
	if (read(pause.link, &nothing, 1) != 1)
		warnx("cannot write " PROACTIVENESS ": the objects may scatter less");
	return pause;
}

void resume_compaction(struct pause pause)
{
	if (!pause.keeper)
		return;
	close(pause.link);
	waitpid(pause.keeper, NULL, 0);
}
