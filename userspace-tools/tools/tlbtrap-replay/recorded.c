// SPDX-License-Identifier: GPL-2.0
/* Replays a recorded trace, and joins the new counts to the facts at its end. */
#include "intervals.h"
#include "reader.h"
#include "setup.h"

struct replay {
	struct setup setup;
	struct intervals intervals;
	struct processes processes;
	u64 misses;
	u64 end_ns;
	/* These three texts are as the kernel gave them. */
	char *config_view;
	char *totals;
	char *processes_view;
	struct reader reader;
};

static int run_events(struct replay *replay, struct tlbtrap_error *error)
{
	const struct emu_event *event = &replay->reader.decoder.event;
	int ret;

	replay->reader.decoder.needs = emu_needs(replay->setup.example) |
				       (replay->processes.outputs->walks ? EMU_NEEDS_TABLES : 0);
	replay->reader.decoder.is_nested = replay->setup.config.nested;
	replay->reader.decoder.is_sampled = *replay->setup.recorded_sample;
	replay->processes.draws_bursts = replay->setup.config.sample && !*replay->setup.recorded_sample;
	if (replay->reader.decoder.is_nested && replay->reader.decoder.version < 3)
		return trace_damaged(error, "its format version has no second dimension");
	while ((ret = reader_event(&replay->reader, error)) > 0) {
		if (event->time_ns > replay->end_ns) {
			replay->end_ns = event->time_ns;
			intervals_advance(&replay->intervals, &replay->processes, event->time_ns);
		}
		replay->misses += event->type == EMU_EVENT_MISS;
		ret = processes_apply(&replay->processes, event, error);
		if (ret)
			return ret;
	}
	if (!ret && (replay->processes.nr_alive || !replay->processes.nr_listed))
		return trace_damaged(error, "its events stop before its processes have ended");
	return ret;
}

static bool is_heading_of(const char *line, const struct listing *listing)
{
	char start[32];

	snprintf(start, sizeof(start), "[process %u ", listing->pid);
	return starts_with(line, start);
}

static int check_processes_view(const struct replay *replay, struct tlbtrap_error *error)
{
	const struct processes *all = &replay->processes;
	const char *line = replay->processes_view;

	for (u32 i = 0; i < all->nr_listed; i++) {
		if (!is_heading_of(line, &all->listed[i]))
			return trace_damaged(error, "its end does not list process %u",
					     all->listed[i].pid);
		do
			line = next_line(line);
		while (*line && *line != '[');
	}
	return *line ? trace_damaged(error, "its end lists a process that never started") : 0;
}

static void print_profile(const struct emu_keys *keys, const struct listing *listing, FILE *output)
{
	u64 walks = emu_find_value(keys, listing->values, "tlb.walks");

	fprintf(output, "[profile %u]\n", listing->pid);
	if (listing->profile)
		fputs(listing->profile, output);
	else
		fprintf(output, "other_mappings %llu\nother_pcs %llu\n", walks, walks);
}

static void print_details(const struct replay *replay, FILE *output)
{
	const struct processes *all = &replay->processes;
	const char *line = replay->processes_view;

	fputs("[config]\n", output);
	setup_print(&replay->setup, replay->config_view, output);
	counters_print_deviations(all->keys, all->ended, output);
	intervals_print(&replay->intervals, all, replay->end_ns, output);
	for (u32 i = 0; i < all->nr_listed; i++) {
		fprintf(output, "%.*s\n", line_length(line), line);
		line = counters_print_with_facts(all->keys, all->listed[i].values, next_line(line),
						 output);
	}
	for (u32 i = 0; i < all->nr_listed; i++)
		print_profile(all->keys, &all->listed[i], output);
}

static int check_outputs(const struct replay *replay, struct tlbtrap_error *error)
{
	const struct outputs *outputs = replay->processes.outputs;

	if (!replay->setup.config.sample || !(outputs->walks || outputs->flushes))
		return 0;
	return tlbtrap_fail(error, EINVAL, "--walks and --flushes need every walk, and so no sampling");
}

static int run(struct replay *replay, FILE *input, const struct request *request,
	       struct tlbtrap_error *error)
{
	struct reader *reader = &replay->reader;
	struct setup *setup = &replay->setup;

	replay->processes.config = &setup->config;
	replay->processes.keys = &setup->keys;
	return reader_open(reader, input, error) ?:
	       reader_text(reader, &replay->config_view, error) ?:
	       setup_init(setup, replay->config_view, request, error) ?:
	       check_outputs(replay, error) ?:
	       setup_check_version(setup, reader->decoder.version, error) ?:
	       intervals_init(&replay->intervals, &setup->keys, request->interval_ns, error) ?:
	       run_events(replay, error) ?:
	       reader_text(reader, &replay->totals, error) ?:
	       reader_text(reader, &replay->processes_view, error) ?:
	       reader_finish(reader, error) ?:
	       check_processes_view(replay, error);
}

int replay_recorded(FILE *input, const struct request *request, const struct outputs *outputs,
		    struct tlbtrap_error *error)
{
	struct replay *replay = calloc(1, sizeof(*replay));
	int ret;

	if (!replay)
		return out_of_memory(error);
	replay->processes.outputs = outputs;
	ret = run(replay, input, request, error);
	if (!ret) {
		fprintf(outputs->report, "misses %llu\n", replay->misses);
		if (replay->processes.draws_bursts)
			fprintf(outputs->report, "sampled_traps %llu\n", replay->processes.burst_traps);
		fputc('\n', outputs->report);
		counters_print_with_facts(&replay->setup.keys, replay->processes.ended,
					  replay->totals, outputs->report);
		if (outputs->details)
			print_details(replay, outputs->details);
	}

	processes_free(&replay->processes);
	intervals_free(&replay->intervals);
	setup_free(&replay->setup);
	free(replay->config_view);
	free(replay->totals);
	free(replay->processes_view);
	free(replay);
	return ret;
}
