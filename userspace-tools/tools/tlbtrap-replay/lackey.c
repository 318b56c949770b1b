// SPDX-License-Identifier: GPL-2.0
/*
 * Replays a lackey log. It has every access of the program, but no physical address, page size,
 * time or kernel. Counters that depend on those are left out instead of being printed as 0.
 */
#include "lackey_lines.h"
#include "setup.h"

#define LACKING	(EMU_NEEDS_PHYSICAL | EMU_NEEDS_DETAIL)

static const char *const unseen_counters[] = {
	"kernel_misses", "kernel_walks", "invalidations", "flushes",
};

static int refuse(const char *names, struct tlbtrap_error *error)
{
	return tlbtrap_fail(error, EINVAL,
			    "these models need physical addresses, which a lackey trace lacks: %s; leave them out, or use `tlbtrap run --record`",
			    names);
}

/*
 * Default models that cannot run are named in @left_out. Requested models that cannot are
 * refused.
 */
static int create(struct emu **emu, const struct request *request, char left_out[NAMES_SIZE],
		  struct tlbtrap_error *error)
{
	struct emu_config config = {
		.tlb = request->tlb,
		.models = request->models,
		.resident = EMU_RESIDENT_L1,
		.sees_hits = true,
	};
	char usable[NAMES_SIZE], needy[NAMES_SIZE];
	int ret;

	if (request->interval_ns)
		return tlbtrap_fail(error, EINVAL, "a lackey trace has no times: leave --interval out");
	ret = create_emulator(emu, &config, error);
	if (ret)
		return ret;
	list_models(*emu, LACKING, true, ", ", left_out);
	if (!*left_out)
		return 0;
	if (request->models)
		return refuse(left_out, error);

	list_models(*emu, LACKING, false, " ", usable);
	emu_destroy(*emu);
	config.models = *usable ? usable : EMU_NO_MODELS;
	ret = create_emulator(emu, &config, error);
	if (ret)
		return ret;

	/* Check again, because a model from a model file is added to every list but "none". */
	list_models(*emu, LACKING, true, ", ", needy);
	return *needy ? refuse(needy, error) : 0;
}

static int run(struct lackey_log *log, struct lackey_access access, struct emu *emu, u8 shift,
	       struct tlbtrap_error *error)
{
	struct emu_thread *thread = emu_shared_thread(emu);
	struct emu_miss miss = { .page_shift = shift };
	struct emu_page evicted;
	int ret;

	do {
		u64 last_page = (access.address + access.size - 1) >> shift;

		if (access.kind == EMU_FETCH)
			miss.pc = access.address;
		miss.access = access.kind;
		miss.va = access.address;
		for (u64 page = miss.va >> shift; page <= last_page; miss.va = ++page << shift)
			emu_deliver(thread, &miss, emu_access(thread, &miss, &evicted));
		ret = lackey_next(log, &access, error);
	} while (ret > 0);
	return ret;
}

static void print_if_seen(void *output, const char *group, const char *name, u64 value)
{
	for (size_t i = 0; i < ARRAY_SIZE(unseen_counters); i++)
		if (!strcmp(group, "tlb") && !strcmp(name, unseen_counters[i]))
			return;
	fprintf(output, "%s.%s %llu\n", group, name, value);
}

static void print_results(const struct lackey_log *log, struct emu *emu, const char *left_out,
			  const struct outputs *outputs)
{
	if (*left_out)
		note("these models need physical addresses, which a lackey trace lacks, and were left out: %s",
		     left_out);
	if (log->foreign_lines)
		note("passed over lines that are not lackey's: %llu, from line %llu on",
		     log->foreign_lines, log->first_foreign_line);
	if (log->several_pids)
		note("several processes wrote this log, and their accesses count as one's; valgrind's --log-file=NAME.%%p keeps them apart");

	if (*log->command)
		fprintf(outputs->report, "command %s\n", log->command);
	fprintf(outputs->report, "accesses %llu\n\n", log->accesses);
	emu_read(emu, 0, print_if_seen, outputs->report);
	fprintf(outputs->report, "trace.instructions %llu\n", log->instructions);
	if (outputs->details)
		fprintf(outputs->details, "[config]\nengine lackey\nthreads shared\n%s",
			emu_describe(emu));
}

int replay_lackey(FILE *input, const struct request *request, const struct outputs *outputs,
		  struct tlbtrap_error *error)
{
	struct lackey_log *log = calloc(1, sizeof(*log));
	char left_out[NAMES_SIZE];
	struct lackey_access first;
	struct emu *emu = NULL;
	int ret;

	if (!log)
		return out_of_memory(error);
	log->file = input;

	/* Read first, so that a file of no known kind is refused as such, whatever the options. */
	ret = lackey_next(log, &first, error);
	if (ret > 0)
		ret = create(&emu, request, left_out, error) ?:
		      run(log, first, emu, request->page_shift ?: EMU_SHIFT_4K, error);
	if (!ret)
		print_results(log, emu, left_out, outputs);
	emu_destroy(emu);
	free(log);
	return ret;
}
