// SPDX-License-Identifier: GPL-2.0
/*
 * A trace holds the misses of the resident level and no hits, so that level must stay as it
 * was recorded. The exception is the minimal preset: an access that hits in its L1s would
 * hit in any L1, and leave that L1 as it was.
 */
#include "setup.h"

#include "engines.h"
#include "inspect.h"

static const char *const engines[] = TLBTRAP_ENGINE_NAMES;

/* Returns the rest of each line that starts with @key, joined by spaces, or NULL. */
static char *values_of(const char *view, const char *key)
{
	char *values = calloc(1, strlen(view) + 1), *end = values;

	for (const char *line = view; values && *line; line = next_line(line)) {
		if (!starts_with(line, key))
			continue;
		if (end > values)
			*end++ = ' ';
		end = mempcpy(end, line + strlen(key), line_length(line) - strlen(key));
	}
	return values;
}

static int read_view(struct setup *setup, const char *view, struct tlbtrap_error *error)
{
	char *engine = values_of(view, "engine ");
	size_t known = 0;

	setup->recorded_tlb = values_of(view, "tlb ");
	setup->recorded_models = values_of(view, "model ");
	setup->recorded_sample = values_of(view, "sample ");
	if (!engine || !setup->recorded_tlb || !setup->recorded_models || !setup->recorded_sample) {
		free(engine);
		return out_of_memory(error);
	}
	while (known < ARRAY_SIZE(engines) && strcmp(engine, engines[known]))
		known++;
	free(engine);
	if (known == ARRAY_SIZE(engines))
		return trace_damaged(error, "it names no known engine");
	setup->config.resident = emu_resident_of(known);
	setup->config.nested = strstr(view, "\ndimensions 2\n");
	return 0;
}

/* A later release may have recorded a preset or a model that this release lacks. */
static int create_recorded(struct emu **emu, const struct setup *setup, const char *models,
			   struct tlbtrap_error *error)
{
	struct emu_config config = {
		.tlb = setup->recorded_tlb,
		.models = models,
		.resident = setup->config.resident,
		.nested = setup->config.nested,
		.sample = *setup->recorded_sample ? setup->recorded_sample : NULL,
	};
	struct tlbtrap_error cause;
	int ret = create_emulator(emu, &config, &cause);

	if (!ret)
		return 0;
	return tlbtrap_fail(error, EBADMSG, "cannot use the recorded configuration: %s%s",
			    cause.message, starts_with(cause.message, "unknown model") ?
			    "; give its --model-file, or choose others with --model" : "");
}

static bool same_tlb_line(const struct emu *one, const struct emu *other)
{
	const char *line = emu_describe(one);

	return !strncmp(line, emu_describe(other), line_length(line) + 1);
}

static int check_tlb(struct setup *setup, const struct emu *recorded, const struct emu *wanted,
		     struct tlbtrap_error *error)
{
	char difference[128] = "";
	struct emu_text text = { difference, sizeof(difference), 0 };
	bool same = emu_same_resident_set(recorded, wanted, &text);

	if (same_tlb_line(recorded, wanted))
		return 0;
	if (emu_is_minimal(recorded)) {
		setup->config.sees_hits = !same || strstr(emu_describe(wanted), "l1_policy=lru");
		return 0;
	}

	switch (setup->config.resident) {
	case EMU_RESIDENT_L1:
		if (same)
			return 0;
		return tlbtrap_fail(error, EINVAL,
				    "the trace holds the misses of another L1: %s as recorded; change only the L2s, record again with this TLB, or record with --tlb minimal, which suits any L1",
				    difference);
	case EMU_RESIDENT_L2:
		return tlbtrap_fail(error, EINVAL,
				    "the fast engine recorded only the walks of another TLB: %s%s; leave --tlb out, or record again with --engine precise, which suits any L2",
				    same ? "it saw no L1" : difference, same ? "" : " as recorded");
	default:
		return tlbtrap_fail(error, EINVAL,
				    "the hardware engine recorded only the walks of a real TLB; leave --tlb out, or record again with --engine precise, which suits any L2");
	}
}

static int choose_tlb(struct setup *setup, const char *tlb, struct tlbtrap_error *error)
{
	struct emu_config config = {
		.tlb = tlb,
		.models = EMU_NO_MODELS,
		.resident = setup->config.resident,
		.sees_hits = true,
	};
	struct emu *recorded = NULL, *wanted = NULL;
	int ret = create_recorded(&recorded, setup, EMU_NO_MODELS, error);

	if (!ret && tlb)
		ret = create_emulator(&wanted, &config, error) ?:
		      check_tlb(setup, recorded, wanted, error);
	setup->config.tlb = tlb ?: setup->recorded_tlb;
	emu_destroy(recorded);
	emu_destroy(wanted);
	return ret;
}

static int choose_models(struct setup *setup, const char *models, struct tlbtrap_error *error)
{
	struct emu *recorded = NULL;
	int ret = models ? 0 : create_recorded(&recorded, setup, setup->recorded_models, error);

	setup->config.models = models ?: setup->recorded_models;
	emu_destroy(recorded);
	return ret;
}

static int choose_sampling(struct setup *setup, const char *sample, struct tlbtrap_error *error)
{
	if (sample && *setup->recorded_sample)
		return tlbtrap_fail(error, EINVAL,
				    "the trace has only the bursts of a sampled run; leave the sampling options out");
	setup->config.sample = *setup->recorded_sample ? setup->recorded_sample : sample;
	if (setup->config.sample && setup->config.sees_hits)
		return tlbtrap_fail(error, EINVAL, "sampling needs the L1s that the trace was recorded with");
	return 0;
}

/* The new emulator raises a warm-up that is too short for it, so compare the two warm-ups. */
static int check_warm_up(const struct setup *setup, struct tlbtrap_error *error)
{
	struct emu *recorded = NULL;
	int ret = *setup->recorded_sample ? create_recorded(&recorded, setup, EMU_NO_MODELS, error) : 0;

	if (recorded && emu_warm_up(setup->example) > emu_warm_up(recorded))
		ret = tlbtrap_fail(error, EINVAL,
				   "this TLB and these models need a warm-up of %llu walks, and the trace's bursts have %llu; record again with them, or with --sample-warm-up %llu",
				   emu_warm_up(setup->example), emu_warm_up(recorded),
				   emu_warm_up(setup->example));
	else if (recorded && emu_has_smaller_l2(setup->example, recorded))
		ret = tlbtrap_fail(error, EINVAL,
				   "the trace's bursts were timed by the misses of a larger L2, and may pass over a smaller one's; record with the smallest L2, and a --sample-warm-up for the largest");
	emu_destroy(recorded);
	return ret;
}

static int read_keys(struct setup *setup, struct tlbtrap_error *error)
{
	if (emu_keys_init(&setup->keys, setup->example, setup->config.sample))
		return out_of_memory(error);
	return 0;
}

int setup_init(struct setup *setup, const char *view, const struct request *request,
	       struct tlbtrap_error *error)
{
	if (request->page_shift)
		return tlbtrap_fail(error, EINVAL,
				    "--page-size is for lackey traces: this one has the size of each page");
	return read_view(setup, view, error) ?:
	       choose_tlb(setup, request->tlb, error) ?:
	       choose_models(setup, request->models, error) ?:
	       choose_sampling(setup, request->sample, error) ?:
	       create_emulator(&setup->example, &setup->config, error) ?:
	       check_warm_up(setup, error) ?:
	       read_keys(setup, error);
}

void list_models(const struct emu *emu, u32 needs, bool needy, const char *separator,
		 char names[NAMES_SIZE])
{
	struct emu_text text = { names, NAMES_SIZE, 0 };
	struct emu_model_info model;

	*names = '\0';
	for (u32 i = 0; emu_model_info(emu, i, &model); i++)
		if (!!(model.needs & needs) == needy)
			emu_print(&text, "%s%s", text.length ? separator : "", model.name);
}

int setup_check_version(const struct setup *setup, u32 version, struct tlbtrap_error *error)
{
	char names[NAMES_SIZE];

	list_models(setup->example, version < 2 ? EMU_NEEDS_DETAIL : 0, true, ", ", names);
	if (!*names)
		return 0;
	return tlbtrap_fail(error, EINVAL,
			    "these models need page-table entries, which a trace of format version 1 lacks: %s; leave them out, or record again",
			    names);
}

void setup_free(struct setup *setup)
{
	emu_keys_free(&setup->keys);
	emu_destroy(setup->example);
	free(setup->recorded_tlb);
	free(setup->recorded_models);
	free(setup->recorded_sample);
}

void setup_print(const struct setup *setup, const char *view, FILE *output)
{
	for (const char *line = view; *line; line = next_line(line))
		if (!starts_with(line, "tlb ") && !starts_with(line, "model ") &&
		    !starts_with(line, "sample "))
			fprintf(output, "%.*s\n", line_length(line), line);
	fputs(emu_describe(setup->example), output);
}
