// SPDX-License-Identifier: GPL-2.0
/*
 * tlbtrap-fragment: a hog that fragments physical memory, and ages the free
 * lists. This is its command line and its life; the files beside it do the work.
 * See docs/contiguity.md.
 */
#include <getopt.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fragment.h"

#define MAX_PERCENT	90
#define PARTIAL_SPREAD	25
#define MAX_PIECE_BYTES	(1UL << 30)

static const char usage[] =
	"usage: tlbtrap-fragment [--age] [--percent P [--fine | --piece SIZE]] [--seed N]\n"
	"                        [--output FILE] [-- CMD...]\n"
	"       tlbtrap-fragment --kernel --percent P [--partial | --spread S] [--kinds LIST] ...\n"
	"\n"
	"Hold a part of the free memory while CMD runs, and exit with its status. With no\n"
	"CMD, hold it until a signal comes or the parent dies. It needs CAP_SYS_ADMIN.\n"
	"\n"
	"  --percent P     hold P% of the free memory, from 0 to 90\n"
	"  --piece SIZE    in aligned pieces of this size: 2M, 4M (default), 8M, up to 1G\n"
	"  --fine          in scattered 4K pages\n"
	"  --kernel        instead make kernel objects, until P% of all memory is unmovable\n"
	"  --spread S      scatter them over S% of the free memory (default: 100)\n"
	"  --partial       the same as --spread 25\n"
	"  --kinds LIST    of sockets, pipes, dentries, tables and pins (default: all)\n"
	"  --age           leave the free lists in random order\n"
	"  --seed N        (default: 1)\n"
	"  --output FILE   for what was achieved (default: stdout, or with CMD stderr)\n"
	"  --supervised    report errors in FILE alone\n";

static uint64_t parse_piece(const char *text)
{
	uint64_t bytes = parse_number("--piece", text);

	if (bytes < HUGE_BYTES || bytes > MAX_PIECE_BYTES || (bytes & (bytes - 1)))
		misused("--piece takes a power of two from 2M to 1G");
	return bytes / PAGE_BYTES;
}

static struct settings parse_arguments(int argc, char **argv)
{
	static const struct option known[] = {
		{ "percent", required_argument, NULL, 'p' },
		{ "piece", required_argument, NULL, 'c' },
		{ "fine", no_argument, NULL, 'f' },
		{ "kernel", no_argument, NULL, 'k' },
		{ "spread", required_argument, NULL, 'd' },
		{ "partial", no_argument, NULL, 't' },
		{ "kinds", required_argument, NULL, 'i' },
		{ "age", no_argument, NULL, 'a' },
		{ "seed", required_argument, NULL, 'r' },
		{ "output", required_argument, NULL, 'o' },
		{ "supervised", no_argument, NULL, 's' },
		{ "help", no_argument, NULL, 'h' },
		{}
	};
	bool fine = false, has_percent = false, supervised = false, about_objects = false;
	struct settings settings = { .seed = 1, .spread = 100 };
	const char *path = NULL;
	int option;

	while ((option = getopt_long(argc, argv, "+h", known, NULL)) != -1) {
		about_objects |= !!strchr("dti", option);
		switch (option) {
		case 'p':
			settings.percent = parse_number("--percent", optarg);
			if (settings.percent > MAX_PERCENT)
				misused("--percent takes a whole number from 0 to %d", MAX_PERCENT);
			has_percent = true;
			break;
		case 'c':
			settings.piece_pages = parse_piece(optarg);
			break;
		case 'f':
			fine = true;
			break;
		case 'k':
			settings.kernel = true;
			break;
		case 'd':
			settings.spread = parse_between("--spread", optarg, 0, 100);
			break;
		case 't':
			settings.spread = PARTIAL_SPREAD;
			break;
		case 'i':
			settings.kinds = parse_kinds(optarg);
			break;
		case 'a':
			settings.age = true;
			break;
		case 'r':
			settings.seed = parse_number("--seed", optarg);
			break;
		case 'o':
			path = optarg;
			break;
		case 's':
			supervised = true;
			break;
		case 'h':
			fputs(usage, stdout);
			exit(0);
		default:
			exit(STATUS_USAGE);
		}
	}
	if (about_objects && !settings.kernel)
		misused("--spread, --partial and --kinds need --kernel");
	if (settings.kernel && (!settings.percent || fine || settings.piece_pages))
		misused("--kernel needs a --percent above 0, and takes neither --fine nor --piece");
	if (!has_percent && (fine || settings.piece_pages))
		misused("--fine and --piece need --percent");
	if (!has_percent && !settings.age)
		misused("give --percent, --age or both; see --help");
	if (fine && settings.piece_pages)
		misused("give either --fine or --piece");
	if (!settings.piece_pages)
		settings.piece_pages = fine ? 1 : 2 * HUGE_PAGES;
	settings.command = argv[optind] ? argv + optind : NULL;
	output_open(path, settings.command ? stderr : stdout, supervised);
	return settings;
}

static int supervise(const struct tlbtrap_launch *command, pid_t parent)
{
	sigset_t signals = block_signals();
	siginfo_t info;
	int status;

	tlbtrap_launch_go(command);
	while (waitpid(command->pid, &status, WNOHANG) != command->pid) {
		if (sigwaitinfo(&signals, &info) < 0 || info.si_signo == SIGCHLD)
			continue;
		if (getppid() != parent)
			release_held_pages();
		/* What the terminal sends has reached the command already. */
		if (info.si_code != SI_KERNEL)
			kill(command->pid, info.si_signo);
	}
	return command_status(command, status);
}

static int hold_until_signal(void)
{
	sigset_t signals = block_ending_signals();

	while (sigwaitinfo(&signals, NULL) < 0)
		;
	return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
	pid_t parent = getppid();
	struct settings settings = parse_arguments(argc, argv);
	struct tlbtrap_launch command = {};

	require_frames();
	if (settings.command)
		command = command_prepare(settings.command, NULL);
	signal(SIGCHLD, SIG_DFL);
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	if (getppid() != parent)
		die("its parent has died");
	/* This fails only on a kernel that has no other policy. */
	tlbtrap_set_paging("default", NULL);
	volunteer_for_oom_killer();

	fragment(&settings);
	stop_volunteering_in_test_vm();
	if (settings.command)
		return supervise(&command, parent);
	return settings.percent ? hold_until_signal() : EXIT_SUCCESS;
}
