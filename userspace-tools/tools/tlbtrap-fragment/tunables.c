// SPDX-License-Identifier: GPL-2.0
/* What the hog changes in /proc. It does without a setting that it may not write. */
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
 * On a real machine the hog goes first, before a stranger's process. The test VM has none,
 * and there it is the program that must go: it would run on in memory that is whole again.
 */
void stop_volunteering_in_test_vm(void)
{
	if (getenv("TLBTRAP_TOOLS"))
		set_oom_score(OOM_SCORE_EXEMPT);
}

/* In a process and a session of its own, which outlast a hog that is killed. */
static void keep_paused(int link, int proactiveness)
{
	char nothing = 0;
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	setsid();
	/* It must outlive a hog that the OOM killer takes. Without privilege, 0 is the least. */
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
