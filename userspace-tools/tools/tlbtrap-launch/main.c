// SPDX-License-Identifier: GPL-2.0
/*
 * Becomes a command, with transparent huge pages refused or allowed for it and
 * its descendants. Being one static program, it gives a timed run on the host
 * and a trapped run in the VM the same conditions.
 */
#include <cpuid.h>
#include <err.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "../../common/status.h"
#include "internal.h"

#define HYPERVISOR_LEAF	0x40000000
#define PAGING		"--paging="
#define TUNABLES	"GLIBC_TUNABLES"
#define MALLOC_HUGE	"glibc.malloc.hugetlb="

static const char usage[] =
	"usage: tlbtrap-launch [--null-streams] [--paging=POLICY] [--ordered-tables] 4K|THP CMD...\n"
	"       tlbtrap-launch --hypervisor\n"
	"\n"
	"Run CMD with transparent huge pages refused (4K) or allowed (THP).\n"
	"\n"
	"  --null-streams   give CMD /dev/null as its input and its output\n"
	"  --paging=POLICY  give it this paging policy\n"
	"  --ordered-tables keep its page tables in order, and those of its VMs\n"
	"  --hypervisor     print CPUID's hypervisor signature; on bare metal, arbitrary bytes\n";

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

/* Also for 4K, because the tunable changes how malloc aligns and grows its heap. */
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

static bool take(char ***args, const char *word)
{
	if (!**args || strcmp(**args, word))
		return false;
	++*args;
	return true;
}

static void take_os_options(char ***args)
{
	struct tlbtrap_error error;

	if (**args && !strncmp(**args, PAGING, strlen(PAGING)) &&
	    tlbtrap_set_paging(*(*args)++ + strlen(PAGING), &error))
		errx(EXIT_FAILURE, "%s", error.message);
	if (take(args, "--ordered-tables") && tlbtrap_set_ordered_tables(true, &error))
		errx(EXIT_FAILURE, "%s", error.message);
}

int main(int argc, char **argv)
{
	struct tlbtrap_error error;
	char **args = argv + 1;
	bool quiet, refused;
	int status;

	if (argc == 2 && take(&args, "--hypervisor"))
		return print_hypervisor();
	if (take(&args, "--help") || take(&args, "-h")) {
		fputs(usage, stdout);
		return EXIT_SUCCESS;
	}
	quiet = take(&args, "--null-streams");
	take_os_options(&args);
	refused = take(&args, "4K");
	if (!(refused || take(&args, "THP")) || !*args)
		errx(STATUS_USAGE, "give 4K or THP, and then a command; see --help");

	if (quiet)
		null_streams();
	/* THP clears the flag, which may be inherited. A kernel without THP takes it too. */
	if (prctl(PR_SET_THP_DISABLE, (unsigned long)refused, 0UL, 0UL, 0UL))
		err(EXIT_FAILURE, "cannot choose the page size");
	make_malloc_ask_for_huge_pages();

	status = tlbtrap_exec(args, &error);
	errx(status, "%s", error.message);
}
