// SPDX-License-Identifier: GPL-2.0
/*
 * tlbtrap-fragment: a hog that fragments physical memory, and ages the free
 * lists. This is its command line and its life; the files beside it do the work.
 * See docs/contiguity.md.
 */
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../../common/command_line.h"
#include "fragment.h"

#define MAX_PERCENT	90
#define PARTIAL_SPREAD	25
#define MAX_PIECE_BYTES	(1UL << 30)

enum {
	KEY_PERCENT = FIRST_KEY,
	KEY_PIECE,
	KEY_FINE,
	KEY_KERNEL,
	KEY_SPREAD,
	KEY_PARTIAL,
	KEY_KINDS,
	KEY_AGE,
	KEY_SEED,
	KEY_OUTPUT,
	KEY_SUPERVISED,
};

static const char purpose[] =
	"Hold a part of the free memory while CMD runs, and exit with its status. With\n"
	"no CMD, hold it until a signal comes or the parent dies. It needs\n"
	"CAP_SYS_ADMIN.";

static const struct argp_option known[] = {
	OPTION("percent", KEY_PERCENT, "P", "hold P% of the free memory, from 0 to 90"),
	OPTION("piece", KEY_PIECE, "SIZE",
	       "hold aligned pieces of this size: 2M, 4M (default), 8M, up to 1G"),
	OPTION("fine", KEY_FINE, NULL, "hold scattered 4K pages"),
	OPTION("kernel", KEY_KERNEL, NULL,
	       "instead make kernel objects, until P% of all memory is unmovable"),
	OPTION("spread", KEY_SPREAD, "S",
	       "scatter the objects over S% of the free memory (default: 100)"),
	OPTION("partial", KEY_PARTIAL, NULL, "the same as --spread 25"),
	OPTION("kinds", KEY_KINDS, "LIST",
	       "of sockets, pipes, dentries, tables and pins (default: all)"),
	OPTION("age", KEY_AGE, NULL, "leave the free lists in random order"),
	OPTION("seed", KEY_SEED, "N", "(default: 1)"),
	OPTION("output", KEY_OUTPUT, "FILE",
	       "for what was achieved (default: stdout, or with CMD stderr)"),
	OPTION("supervised", KEY_SUPERVISED, NULL, "report errors in FILE alone"),
	{}
};

struct arguments {
	struct settings settings;
	const char *output;
	bool fine, has_percent, supervised, about_objects;
};

static uint64_t parse_piece(const char *text)
{
	uint64_t bytes = parse_number("--piece", text);

	if (bytes < HUGE_BYTES || bytes > MAX_PIECE_BYTES || (bytes & (bytes - 1)))
		misused("--piece takes a power of two from 2M to 1G");
	return bytes / PAGE_BYTES;
}

static error_t take_option(int key, char *value, struct argp_state *state)
{
	struct arguments *given = state->input;
	struct settings *settings = &given->settings;

	given->about_objects |= key == KEY_SPREAD || key == KEY_PARTIAL || key == KEY_KINDS;
	switch (key) {
	case KEY_PERCENT:
		settings->percent = parse_number("--percent", value);
		if (settings->percent > MAX_PERCENT)
			misused("--percent takes a whole number from 0 to %d", MAX_PERCENT);
		given->has_percent = true;
		break;
	case KEY_PIECE:
		settings->piece_pages = parse_piece(value);
		break;
	case KEY_FINE:
		given->fine = true;
		break;
	case KEY_KERNEL:
		settings->kernel = true;
		break;
	case KEY_SPREAD:
		settings->spread = parse_between("--spread", value, 0, 100);
		break;
	case KEY_PARTIAL:
		settings->spread = PARTIAL_SPREAD;
		break;
	case KEY_KINDS:
		settings->kinds = parse_kinds(value);
		break;
	case KEY_AGE:
		settings->age = true;
		break;
	case KEY_SEED:
		settings->seed = parse_number("--seed", value);
		break;
	case KEY_OUTPUT:
		given->output = value;
		break;
	case KEY_SUPERVISED:
		given->supervised = true;
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static void check_arguments(const struct arguments *given)
{
	const struct settings *settings = &given->settings;
	bool about_pieces = given->fine || settings->piece_pages;

	if (given->about_objects && !settings->kernel)
		misused("--spread, --partial and --kinds need --kernel");
	if (settings->kernel && (!settings->percent || about_pieces))
		misused("--kernel needs a --percent above 0, and takes neither --fine nor --piece");
	if (!given->has_percent && about_pieces)
		misused("--fine and --piece need --percent");
	if (!given->has_percent && !settings->age)
		misused("give --percent, --age or both; see --help");
	if (given->fine && settings->piece_pages)
		misused("give either --fine or --piece");
}

static struct settings parse_arguments(int argc, char **argv)
{
	static const struct argp argp = {
		.options = known,
		.parser = take_option,
		.args_doc = "[-- CMD...]",
		.doc = purpose,
	};
	struct arguments given = { .settings = { .seed = 1, .spread = 100 } };
	char **command = read_command_line(&argp, argc, argv, ARGP_IN_ORDER, &given);
	struct settings settings = given.settings;

	check_arguments(&given);
	if (!settings.piece_pages)
		settings.piece_pages = given.fine ? 1 : 2 * HUGE_PAGES;
	settings.command = *command ? command : NULL;
	output_open(given.output, settings.command ? stderr : stdout, given.supervised);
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
		/* A signal from the terminal has reached the command already. */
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
