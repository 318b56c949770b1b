// SPDX-License-Identifier: GPL-2.0
/*
 * Does what its arguments say, in order. A sweep is PAGES page walks, all by one
 * instruction in sweep(), as the table is far larger than the TLB.
 */
#include <assert.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <tlbtrap_control.h>

#define PAGES 8192

static volatile char table[PAGES][4096];
static const struct sockaddr_un address = { AF_UNIX, "\0tlbtrap-test-sweeper" };

static void __attribute__((__noinline__)) sweep(void)
{
	for (int page = 0; page < PAGES; page++)
		table[page][0] = 1;
}

/* Sweeps once for each client. */
static void serve(void)
{
	int server = socket(AF_UNIX, SOCK_STREAM, 0);

	assert(!bind(server, (const struct sockaddr *)&address, sizeof(address)));
	assert(!listen(server, 1));
	for (;;) {
		int client = accept(server, NULL, NULL);

		sweep();
		assert(write(client, "", 1) == 1);
		close(client);
	}
}

static void ask(void)
{
	int server = socket(AF_UNIX, SOCK_STREAM, 0);
	char reply;

	assert(!connect(server, (const struct sockaddr *)&address, sizeof(address)));
	assert(read(server, &reply, 1) == 1);
}

/* The child goes on with the arguments. */
static void fork_and_wait(void)
{
	if (fork()) {
		wait(NULL);
		_exit(0);
	}
}

static void control(int (*action)(void))
{
	errno = 0;
	printf("%s ", action() ? "refused" : "done");
	assert(!errno);
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		const char *step = argv[i];

		if (!strcmp(step, "sweep"))
			sweep();
		else if (!strcmp(step, "serve"))
			serve();
		else if (!strcmp(step, "ask"))
			ask();
		else if (!strcmp(step, "fork"))
			fork_and_wait();
		else if (!strcmp(step, "daemon"))
			assert(!daemon(1, 1));
		else if (!strcmp(step, "stubborn"))
			signal(SIGTERM, SIG_IGN);
		else if (!strcmp(step, "pause"))
			raise(SIGSTOP);
		else if (!strcmp(step, "nap"))
			usleep(300 * 1000);
		else if (!strcmp(step, "start"))
			control(tlbtrap_start);
		else if (!strcmp(step, "stop"))
			control(tlbtrap_stop);
		else if (!strcmp(step, "reset"))
			control(tlbtrap_reset);
		else
			return 2;
	}
	return 0;
}
