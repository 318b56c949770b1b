// SPDX-License-Identifier: GPL-2.0
/* Runs one scenario, attached to itself, and prints the final counters. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "commands.h"
#include "scenario.h"

extern const struct scenario __start_scenarios[], __stop_scenarios[];

static const char *mode;
int attachment;

static void attach_self(void)
{
	unsigned int engine = strstr(mode, "fast") ? TLBTRAP_ENGINE_FAST : TLBTRAP_ENGINE_PRECISE;
	unsigned int flags = strstr(mode, "private") ? TLBTRAP_PRIVATE_TLBS : 0;

	attachment = attach(getpid(), engine, TLBTRAP_CHILDREN | flags, NULL);
	must(attachment >= 0);
}

void happened(void)
{
	if (strstr(mode, "reattach")) {
		detach(attachment);
		attach_self();
	}
}

void verify_at(const char *file, int line, struct area area, size_t page_size)
{
	check_at(file, line, area);
	sweep_at(file, line, area, page_size);
}

void exec_verifier(int fd, struct area area)
{
	char operands[3][24];

	sprintf(operands[0], "%d", fd);
	sprintf(operands[1], "%zu", area.size);
	sprintf(operands[2], "%lu", area.tag);
	execl("/proc/thread-self/exe", "mmstress", "verifier", operands[0], operands[1],
	      operands[2], NULL);
	err(1, "exec");
}

void run_verifier(char **operands)
{
	struct area inherited = map(atol(operands[1]), MAP_SHARED, atoi(operands[0]));

	inherited.tag = strtoul(operands[2], NULL, 10);
	verify(inherited, PAGE);
	verify(anonymous(SMALL_AREA, PAGE), PAGE);
}

void run_scenario(char **operands)
{
	const struct scenario *scenario = __start_scenarios;

	while (strcmp(scenario->name, operands[0])) {
		if (++scenario == __stop_scenarios)
			errx(2, "there is no scenario '%s'", operands[0]);
	}
	mode = operands[1];
	attach_self();
	scenario->run();
	fputs(detach(attachment), stdout);
}
