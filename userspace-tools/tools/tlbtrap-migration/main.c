// SPDX-License-Identifier: GPL-2.0
/*
 * tlbtrap-migration: the modelled cycles of moving one page, by software and by
 * Contiguitas-HW. See docs/models/migration.md.
 *
 * Exits with 0, with 2 after one line on stderr for bad input, or with 1 if
 * it cannot do its job.
 */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../../common/command_line.h"
#include "migration/migration.h"

#define ALL_METHODS	EMU_MIG_METHODS

enum { KEY_VARIANT = FIRST_KEY, KEY_FIRST_NUMBER };

static const char *const methods[] = {
	[EMU_MIG_SOFTWARE] = "software",
	[EMU_MIG_NONCACHEABLE] = "noncacheable",
	[EMU_MIG_CACHEABLE] = "cacheable",
	[ALL_METHODS] = "all",
};

static u32 victims = 8, slices = 8;
static struct emu_mig_costs costs;

#define COST(name, field, least, help) \
	{ name "-cycles", &costs.field, least, EMU_MIG_MAX_COST, help }

static const struct number {
	const char *name;
	u32 *value;
	u32 least;
	u32 most;
	const char *help;
} numbers[] = {
	{ "cores", &victims, 1, EMU_MIG_MAX_CORES - 1, "cores besides the one that migrates" },
	{ "slices", &slices, 1, EMU_MIG_MAX_SLICES, "slices of the last-level cache" },
	COST("invlpg", invlpg, 0, "a local TLB invalidation"),
	COST("copy", copy, 0, "software's copy of the page"),
	COST("table", table, 0, "a look-up in the table of migrations"),
	COST("snoop", snoop, 0, "a round trip to the private caches"),
	COST("llc", llc, 0, "a round trip to the last-level cache"),
	COST("kernel-period", kernel_period, 1, "between a core's entries to the kernel"),
	COST("hop", hop, 0, "assumed: a message between slices"),
	COST("ipi", ipi, 0, "assumed: sending one IPI"),
	COST("interrupt", interrupt, 0, "assumed: from there to its handler"),
};

static void parse_number(const struct number *number, const char *text)
{
	char *end;
	unsigned long long value = strtoull(text, &end, 10);

	if (!isdigit((unsigned char)*text) || *end || value < number->least || value > number->most)
		errx(STATUS_USAGE, "--%s takes a whole number from %u to %u",
		     number->name, number->least, number->most);
	*number->value = value;
}

static enum emu_mig_method parse_variant(const char *text)
{
	for (size_t i = 0; i < ARRAY_SIZE(methods); i++) {
		if (!strcmp(text, methods[i]))
			return i;
	}
	errx(STATUS_USAGE, "--variant takes software, noncacheable, cacheable or all");
}

static error_t take_option(int key, char *value, struct argp_state *state)
{
	if (key == KEY_VARIANT)
		*(enum emu_mig_method *)state->input = parse_variant(value);
	else if (key >= KEY_FIRST_NUMBER && key < KEY_FIRST_NUMBER + (int)ARRAY_SIZE(numbers))
		parse_number(&numbers[key - KEY_FIRST_NUMBER], value);
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static enum emu_mig_method parse_arguments(int argc, char **argv)
{
	struct argp_option known[ARRAY_SIZE(numbers) + 2] = {
		OPTION("variant", KEY_VARIANT, "NAME",
		       "software, noncacheable, cacheable or all (default)"),
	};
	const struct argp argp = {
		.options = known,
		.parser = take_option,
		.doc = "Model the move of one 4 KiB page, by software and by Contiguitas-HW.",
	};
	enum emu_mig_method chosen = ALL_METHODS;
	char helps[ARRAY_SIZE(numbers)][100];

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		snprintf(helps[i], sizeof(helps[i]), "%s (default: %u)", numbers[i].help,
			 *numbers[i].value);
		known[1 + i] = (struct argp_option)OPTION(numbers[i].name, KEY_FIRST_NUMBER + i, "N",
							  helps[i]);
	}
	if (*read_command_line(&argp, argc, argv, 0, &chosen))
		errx(STATUS_USAGE, "only options are taken; see --help");
	return chosen;
}

static void print_method(enum emu_mig_method method)
{
	const char *name = methods[method];
	struct emu_mig_cycles cycles;
	int error = emu_mig_measure(method, victims, slices, &costs, &cycles);

	if (error)
		errx(EXIT_FAILURE, "cannot build the machine: %s", strerror(-error));
	printf("%s.unavailable_cycles %llu\n", name, cycles.unavailable);
	if (method != EMU_MIG_SOFTWARE)
		printf("%s.line_held_cycles %llu\n", name, cycles.line_held);
	printf("%s.copy_cycles %llu\n", name, cycles.copy);
	printf("%s.total_cycles %llu\n", name, cycles.total);
}

int main(int argc, char **argv)
{
	enum emu_mig_method chosen;

	costs = emu_mig_default_costs;
	chosen = parse_arguments(argc, argv);

	printf("format_version 1\ncores %u\nslices %u\n", victims, slices);
	for (enum emu_mig_method method = 0; method < EMU_MIG_METHODS; method++) {
		if (chosen == method || chosen == ALL_METHODS)
			print_method(method);
	}
	if (fflush(stdout) || ferror(stdout))
		err(EXIT_FAILURE, "cannot write the figures");
	return EXIT_SUCCESS;
}
