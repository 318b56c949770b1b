// SPDX-License-Identifier: GPL-2.0
/* BadgerTrap's system call, ported to libtlbtrap. docs/badgertrap.md explains it. */
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <tlbtrap.h>

/* As in BadgerTrap, later children count too, and no process has to stay to hold a descriptor. */
static const struct tlbtrap_options options = { .flags = TLBTRAP_CHILDREN | TLBTRAP_PERSIST };

static void attach(pid_t pid)
{
	struct tlbtrap_error error;
	int fd = tlbtrap_attach(pid, &options, &error);

	if (fd < 0)
		errx(1, "%s", error.message);
	close(fd);
}

static void attach_by_name(char **words, int count)
{
	const char *names[count + 1];
	struct tlbtrap_error error;

	for (int i = 0; i < count; i++)
		names[i] = words[i];
	names[count] = NULL;
	if (tlbtrap_attach_by_name(names, &options, &error))
		errx(1, "%s", error.message);
}

/* A failure ends the program, so that an untrapped run is never mistaken for a trapped run. */
static void init_badger_trap(char **words, int count, int mode)
{
	if (mode > 0)
		attach_by_name(words, count);
	if (mode == 0)
		attach(getpid());
	for (int i = 0; mode < 0 && i < count; i++)
		attach(atoi(words[i]));
}

int main(int argc, char **argv)
{
	if (argc > 1 && !strcmp(argv[1], "name")) {
		init_badger_trap(argv + 2, argc - 2, 1);
	} else if (argc > 2 && !strcmp(argv[1], "pid")) {
		init_badger_trap(argv + 2, argc - 2, -1);
	} else if (argc > 2 && !strcmp(argv[1], "self")) {
		init_badger_trap(NULL, 0, 0);
		execvp(argv[2], argv + 2);
		err(127, "cannot run %s", argv[2]);
	} else {
		errx(2, "usage: wrapper name [NAME...] | pid PID... | self CMD [ARG...]");
	}
	return 0;
}
