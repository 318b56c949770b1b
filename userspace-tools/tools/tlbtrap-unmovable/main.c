// SPDX-License-Identifier: GPL-2.0
/* tlbtrap-unmovable: watches the page allocator, and then attributes the unmovable pages. */
#include <unistd.h>

#include <linux/kernel-page-flags.h>

#include "../../common/command_line.h"
#include "seconds.h"
#include "unmovable.h"

/* No exported header has this flag. */
#define KPF_RESERVED	32

#define FLAG(name)	(1ULL << KPF_##name)
#define NOT_UNMOVABLE	(FLAG(NOPAGE) | FLAG(BUDDY) | FLAG(LRU) | FLAG(ANON) | FLAG(HUGE))

enum { KEY_DURATION = FIRST_KEY, KEY_NO_PAGE_OWNER, KEY_OUTPUT };

static const char purpose[] =
	"Watch the kernel's allocations until a signal comes, and then count the\n"
	"unmovable pages that are alive by their source. It needs root.";

static const struct argp_option known[] = {
	OPTION("duration", KEY_DURATION, "SECONDS",
	       "stop after this long; with 0, only page_owner can attribute"),
	OPTION("no-page-owner", KEY_NO_PAGE_OWNER, NULL,
	       "leave older pages unattributed, even if that is on"),
	OPTION("output", KEY_OUTPUT, "FILE", "overwrite it with the report (default: stdout)"),
	{}
};

struct request {
	int64_t seconds;	/* -1 for no limit */
	bool with_owners;
	const char *output;
};

struct counts {
	uint64_t watched[NR_SOURCES];
	uint64_t older[NR_SOURCES];
	uint64_t unattributed, lost, reserved;
};

static error_t take_option(int key, char *value, struct argp_state *state)
{
	struct request *request = state->input;

	if (key == KEY_DURATION)
		request->seconds = parse_between("--duration", value, 0, MAX_SECONDS);
	else if (key == KEY_NO_PAGE_OWNER)
		request->with_owners = false;
	else if (key == KEY_OUTPUT)
		request->output = value;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static struct request parse_arguments(int argc, char **argv)
{
	static const struct argp argp = {
		.options = known,
		.parser = take_option,
		.doc = purpose,
	};
	struct request request = { .seconds = -1, .with_owners = true };
	char **others = read_command_line(&argp, argc, argv, 0, &request);

	if (*others)
		misused("unexpected argument '%s'", *others);
	output_open(request.output, stdout, false);
	return request;
}

static void watch(const sigset_t *signals, int64_t seconds)
{
	struct timespec limit = { .tv_sec = seconds };

	fputs("tlbtrap-unmovable: watching\n", stderr);
	while (sigtimedwait(signals, NULL, seconds < 0 ? NULL : &limit) < 0 && errno == EINTR)
		;
}

/* Counts a frame that the probes could not attribute, by asking page_owner. */
static void count_by_owner(struct counts *counts, uint64_t frame)
{
	static struct owner owner;

	if (frame >= owner.end)
		owner = page_owner_from(frame);
	/* A frame without an owner is on a per-CPU list, or in a reservation. */
	if (frame >= owner.first && !owner.is_movable)
		counts->older[owner.source]++;
}

static void count_frame(struct counts *counts, uint64_t frame, uint64_t flags, bool with_owners)
{
	unsigned int label;

	if (flags & NOT_UNMOVABLE)
		return;
	label = label_of(frame);
	if (flags & FLAG(RESERVED))
		counts->reserved++;
	else if (label >= LABEL_FIRST_STACK)
		counts->watched[source_of_label(label)]++;
	else if (label != LABEL_RELEASED && with_owners)
		count_by_owner(counts, frame);
	else if (label == LABEL_NO_STACK)
		counts->lost++;
	else if (label == LABEL_UNSEEN)
		counts->unattributed++;
}

static struct counts count_frames(bool with_owners)
{
	uint64_t flags[ROW_FRAMES], head = 0;
	struct counts counts = {};
	int fd = open_kpageflags();
	size_t count;

	for (uint64_t frame = 0; (count = read_words(fd, frame, flags, ROW_FRAMES)); frame += count) {
		for (size_t i = 0; i < count; i++) {
			/* Older kernels have a compound page's flags on its head alone. */
			head = flags[i] & FLAG(COMPOUND_TAIL) ? head : flags[i];
			count_frame(&counts, frame + i, head, with_owners);
		}
	}
	close(fd);
	return counts;
}

int main(int argc, char **argv)
{
	struct request request = parse_arguments(argc, argv);
	sigset_t signals = block_ending_signals();
	struct counts counts;
	bool sees_bulk;

	close(open_kpageflags());
	symbols_load();
	sees_bulk = probes_attach(read_zones().end_frame);
	watch(&signals, request.seconds);
	probes_detach();
	request.with_owners = request.with_owners && page_owner_open();
	counts = count_frames(request.with_owners);

	output_count("format_version", 1);
	for (int source = 0; source < NR_SOURCES; source++) {
		fprintf(output, "%s.pages %" PRIu64 "\n%s.from_page_owner %" PRIu64 "\n",
			source_names[source], counts.watched[source] + counts.older[source],
			source_names[source], counts.older[source]);
	}
	output_count("unattributed.pages", counts.unattributed + counts.lost);
	output_count("unattributed.lost_stacks", counts.lost);
	output_count("reserved.pages", counts.reserved);
	output_count("per_cpu_pages", read_zones().per_cpu);
	output_count("page_owner", request.with_owners);
	output_count("bulk_probes", sees_bulk);
	output_flush();
	return 0;
}
