// SPDX-License-Identifier: GPL-2.0
/*
 * Checks TLB and model specs with the parser that the module uses, and prints
 * the configuration that they give, so that a typo does not cost a VM's boot.
 * With --schemes it prints what the models' outcomes cost instead.
 *
 * Exits with 0, with 2 after one line on stderr for bad input, or with 1 if
 * it cannot do its job.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "inspect.h"
#include "spec.h"

#define EXIT_BAD_INPUT	2
#define USAGE		"usage: tlbtrap-spec [--engine precise|fast|hardware] [--sees-hits] [--nested] " \
			"[--schemes] [--tlb SPEC] [--model SPEC]... [--sample SPEC]"

struct options {
	struct emu_config config;
	struct emu_text models;
	bool schemes;
};

static const char *const engines[] = {
	[EMU_RESIDENT_L1] = "precise",
	[EMU_RESIDENT_L2] = "fast",
	[EMU_RESIDENT_NONE] = "hardware",
};

/* The emulator would take a space for the start of another model. */
static int check_one_spec(const char *option, const char *spec, struct emu_text *error)
{
	struct emu_slice slice;

	emu_print(error, "%s: ", option + strlen("--"));
	if (emu_spec_accept(spec, &slice, error))
		return -EINVAL;
	if (strchr(spec, ' '))
		return emu_refuse(error, EMU_QUOTE " contains whitespace; give each %s one spec, without spaces",
				  EMU_QUOTED(slice), option);
	emu_text_truncate(error, 0);
	return 0;
}

static int parse_engine(const char *name, struct emu_config *config, struct emu_text *error)
{
	for (size_t i = 0; i < ARRAY_SIZE(engines); i++) {
		if (!strcmp(name, engines[i])) {
			config->resident = i;
			return 0;
		}
	}
	return emu_refuse(error, "engine: use one of: precise, fast, hardware");
}

static int parse_option(const char *option, const char *value, struct options *options,
			struct emu_text *error)
{
	struct emu_config *config = &options->config;
	bool is_tlb = !strcmp(option, "--tlb");

	if (value && !strcmp(option, "--engine"))
		return parse_engine(value, config, error);
	if (value && !strcmp(option, "--sample")) {
		config->sample = value;
		return 0;
	}
	if (!value || (!is_tlb && strcmp(option, "--model")))
		return emu_refuse(error, USAGE);
	if (check_one_spec(option, value, error))
		return -EINVAL;
	if (is_tlb && config->tlb)
		return emu_refuse(error, "--tlb is given twice; keep one");

	if (is_tlb) {
		config->tlb = value;
	} else {
		emu_print(&options->models, "%s%s", config->models ? " " : "", value);
		config->models = options->models.buffer;
	}
	return 0;
}

static int parse_options(char **args, struct options *options, struct emu_text *error)
{
	while (*args) {
		const char *option = *args++;

		if (!strcmp(option, "--sees-hits"))
			options->config.sees_hits = true;
		else if (!strcmp(option, "--nested"))
			options->config.nested = true;
		else if (!strcmp(option, "--schemes"))
			options->schemes = true;
		else if (parse_option(option, *args++, options, error))
			return -EINVAL;
	}
	return 0;
}

static int print_schemes(const struct emu *emu)
{
	struct emu_text text = { NULL, 0, 0 };

	emu_print_schemes(emu, &text);
	text = (struct emu_text){ calloc(text.length + 1, 1), text.length + 1, 0 };
	if (!text.buffer)
		return EOF;
	emu_print_schemes(emu, &text);
	fputs(text.buffer, stdout);
	free(text.buffer);
	return 0;
}

int main(int argc, char **argv)
{
	/* One character over the limit, so that a list cut short is still refused. */
	char models[EMU_MAX_SPEC + 2];
	char message[512];
	struct options options = { .models = { models, sizeof(models), 0 } };
	struct emu_text error = { message, sizeof(message), 0 };
	struct emu *emu;
	int err;

	if (argc == 2 && (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h"))) {
		puts(USAGE);
		return EXIT_SUCCESS;
	}

	err = parse_options(argv + 1, &options, &error);
	if (!err)
		err = emu_create(&emu, &options.config, message, sizeof(message));
	if (err) {
		fprintf(stderr, "%s\n", message);
		return err == -EINVAL ? EXIT_BAD_INPUT : EXIT_FAILURE;
	}

	err = options.schemes ? print_schemes(emu) : fputs(emu_describe(emu), stdout);
	emu_destroy(emu);
	if (err == EOF || fflush(stdout)) {
		perror("cannot write the configuration");
		return EXIT_FAILURE;
	}
	return EXIT_SUCCESS;
}
