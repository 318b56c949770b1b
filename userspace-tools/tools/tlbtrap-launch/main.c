// SPDX-License-Identifier: GPL-2.0
/*
 * Becomes a command, with transparent huge pages refused or allowed for it and
 * its descendants. Being one static program, it gives a timed run on the host
 * and a trapped run in the VM the same conditions.
 */
#include <cpuid.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "../../common/command_line.h"
#include "internal.h"

#define HYPERVISOR_LEAF	0x40000000
#define TUNABLES	"GLIBC_TUNABLES"
#define MALLOC_HUGE	"glibc.malloc.hugetlb="

enum { KEY_NULL_STREAMS = FIRST_KEY, KEY_PAGING, KEY_ORDERED_TABLES, KEY_HYPERVISOR };

static const struct argp_option known[] = {
	OPTION("null-streams", KEY_NULL_STREAMS, NULL,
	       "give CMD /dev/null as its input and its output"),
	OPTION("paging", KEY_PAGING, "POLICY", "give CMD this paging policy"),
	OPTION("ordered-tables", KEY_ORDERED_TABLES, NULL,
	       "keep CMD's page tables in order, and those of its VMs"),
	OPTION("hypervisor", KEY_HYPERVISOR, NULL,
	       "print CPUID's hypervisor signature; on bare metal, arbitrary bytes"),
	{}
};

/* The hypervisor feature bit is not consulted: a CPU model can hide it. */
static int print_hypervisor(void)
{
	unsigned int last_leaf, signature[3];

	__cpuid(HYPERVISOR_LEAF, last_leaf, signature[0], signature[1], signature[2]);
	if (write(STDOUT_FILENO, signature, sizeof(signature)) != sizeof(signature))
		err(EXIT_FAILURE, "cannot write the signature");
	return EXIT_SUCCESS;
}

static void null_streams(void)
{
	int null = open("/dev/null", O_RDWR);

	if (null < 0 || dup2(null, STDIN_FILENO) < 0 || dup2(null, STDOUT_FILENO) < 0)
		err(EXIT_FAILURE, "cannot redirect to /dev/null");
	if (null > STDOUT_FILENO)
		close(null);
}

/* Done for 4K runs too, because the tunable changes how malloc aligns and grows its heap. */
static void make_malloc_ask_for_huge_pages(void)
{
	char *rest = getenv(TUNABLES), *merged;
	size_t size;
	FILE *text = open_memstream(&merged, &size);

	if (!text)
		err(EXIT_FAILURE, "cannot set " TUNABLES);
	while (rest) {
		const char *tunable = strsep(&rest, ":");

		if (*tunable && strncmp(tunable, MALLOC_HUGE, strlen(MALLOC_HUGE)))
			fprintf(text, "%s:", tunable);
	}
	fputs(MALLOC_HUGE "1", text);
	if (fclose(text) || setenv(TUNABLES, merged, true))
		err(EXIT_FAILURE, "cannot set " TUNABLES);
}

/* --null-streams only sets the bool at state->input. The other options take effect at once. */
static error_t take_option(int key, char *value, struct argp_state *state)
{
	struct tlbtrap_error error;
	int ret = 0;

	if (key == KEY_NULL_STREAMS)
		*(bool *)state->input = true;
	else if (key == KEY_PAGING)
		ret = tlbtrap_set_paging(value, &error);
	else if (key == KEY_ORDERED_TABLES)
		ret = tlbtrap_set_ordered_tables(true, &error);
	else if (key == KEY_HYPERVISOR)
		exit(print_hypervisor());
	else
		return ARGP_ERR_UNKNOWN;
	if (ret)
		errx(EXIT_FAILURE, "%s", error.message);
	return 0;
}

int main(int argc, char **argv)
{
	static const struct argp argp = {
		.options = known,
		.parser = take_option,
		.args_doc = "4K|THP CMD...\n--hypervisor",
		.doc = "Run CMD with transparent huge pages refused (4K) or allowed (THP).",
	};
	struct tlbtrap_error error;
	bool quiet = false, refused;
	char **args = read_command_line(&argp, argc, argv, ARGP_IN_ORDER, &quiet);
	int status;

	refused = args[0] && !strcmp(args[0], "4K");
	if (!args[0] || !args[1] || (!refused && strcmp(args[0], "THP")))
		errx(STATUS_USAGE, "give 4K or THP, and then a command; see --help");

	if (quiet)
		null_streams();
	/*
	 * For THP, clear the flag, which may be inherited. A kernel without THP accepts
	 * this too.
	 */
	if (prctl(PR_SET_THP_DISABLE, (unsigned long)refused, 0UL, 0UL, 0UL))
		err(EXIT_FAILURE, "cannot choose the page size");
	make_malloc_ask_for_huge_pages();

	status = tlbtrap_exec(args + 1, &error);
	errx(status, "%s", error.message);
}
