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

#include "../../common/command_line.h"
#include "engines.h"
#include "inspect.h"
#include "spec.h"

enum {
	KEY_TLB = FIRST_KEY,
	KEY_MODEL,
	KEY_SAMPLE,
	KEY_ENGINE,
	KEY_SEES_HITS,
	KEY_NESTED,
	KEY_SCHEMES,
};

static const struct argp_option known[] = {
	OPTION("tlb", KEY_TLB, "SPEC", "(default: broadwell)"),
	OPTION("model", KEY_MODEL, "SPEC", "repeatable (default: range, spot, segment)"),
	OPTION("sample", KEY_SAMPLE, "SPEC", "check that the run can be sampled so"),
	OPTION("engine", KEY_ENGINE, "precise|fast|hardware", "the engine that is to feed them"),
	OPTION("sees-hits", KEY_SEES_HITS, NULL, "allow what only a lackey log can feed"),
	OPTION("nested", KEY_NESTED, NULL, "allow the models of two dimensions"),
	OPTION("schemes", KEY_SCHEMES, NULL, "print what the models' outcomes cost"),
	{}
};

struct options {
	struct emu_config config;
	struct emu_text models;
	struct emu_text error;
	bool schemes;
};

static const char *const engines[] = TLBTRAP_ENGINE_NAMES;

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
			config->resident = emu_resident_of(i);
			return 0;
		}
	}
	return emu_refuse(error, "engine: use one of: precise, fast, hardware");
}

static int take_tlb(const char *spec, struct options *options)
{
	if (check_one_spec("--tlb", spec, &options->error))
		return -EINVAL;
	if (options->config.tlb)
		return emu_refuse(&options->error, "--tlb is given twice; keep one");
	options->config.tlb = spec;
	return 0;
}

static int take_model(const char *spec, struct options *options)
{
	if (check_one_spec("--model", spec, &options->error))
		return -EINVAL;
	emu_print(&options->models, "%s%s", options->config.models ? " " : "", spec);
	options->config.models = options->models.buffer;
	return 0;
}

static int refuse(int err, const char *message)
{
	/* Leave out the tool's name, because `tlbtrap` passes the message on as its own. */
	fprintf(stderr, "%s\n", message);
	return err == -EINVAL ? STATUS_USAGE : EXIT_FAILURE;
}

static error_t take_option(int key, char *value, struct argp_state *state)
{
	struct options *options = state->input;
	int err = 0;

	if (key == KEY_TLB)
		err = take_tlb(value, options);
	else if (key == KEY_MODEL)
		err = take_model(value, options);
	else if (key == KEY_ENGINE)
		err = parse_engine(value, &options->config, &options->error);
	else if (key == KEY_SAMPLE)
		options->config.sample = value;
	else if (key == KEY_SEES_HITS)
		options->config.sees_hits = true;
	else if (key == KEY_NESTED)
		options->config.nested = true;
	else if (key == KEY_SCHEMES)
		options->schemes = true;
	else
		return ARGP_ERR_UNKNOWN;
	if (err)
		refuse(err, options->error.buffer);
	return -err;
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
	static const struct argp argp = {
		.options = known,
		.parser = take_option,
		.doc = "Check the specs of a TLB and of models, and print them with every parameter.",
	};
	/* One character over the limit, so that a list cut short is still refused. */
	char models[EMU_MAX_SPEC + 2];
	char message[512];
	struct options options = {
		.models = { models, sizeof(models), 0 },
		.error = { message, sizeof(message), 0 },
	};
	struct emu *emu;
	int err;

	if (*read_command_line(&argp, argc, argv, 0, &options))
		errx(STATUS_USAGE, "only options are taken; see --help");
	err = emu_create(&emu, &options.config, message, sizeof(message));
	if (err)
		return refuse(err, message);

	err = options.schemes ? print_schemes(emu) : fputs(emu_describe(emu), stdout);
	emu_destroy(emu);
	if (err == EOF || fflush(stdout)) {
		perror("cannot write the configuration");
		return EXIT_FAILURE;
	}
	return EXIT_SUCCESS;
}
