// SPDX-License-Identifier: GPL-2.0
/*
 * Parses specs, and feeds events to whatever they give. An input is a byte of options, the TLB's
 * spec and the models' with a NUL after each, any values to redraw, and the events.
 */
#include "harness.h"
#include "inspect.h"
#include "instance.h"
#include "trace/nested.h"

#define OPTION_RESIDENT		0x03
#define OPTION_SEES_HITS	0x04
#define OPTION_NESTED		0x08
#define OPTION_SHORT_MESSAGE	0x10
#define OPTION_REDRAW		0x20

#define MESSAGE_ROOM		256
#define MAX_EVENTS		64
#define MAX_MISSES_IN_A_ROW	16

struct run {
	struct input input;
	struct emu *emu;
	struct emu_thread *threads[2];
	bool nested;
	u64 now_ns;
};

static const u8 page_shifts[] = { EMU_SHIFT_4K, EMU_SHIFT_4K, EMU_SHIFT_2M, EMU_SHIFT_1G };

/* A multiple of 4 KiB below 2^56. Two bytes give one, so that addresses often meet. */
static u64 take_address(struct input *input)
{
	u64 pages = take_byte(input);

	return pages << (EMU_SHIFT_4K + take_byte(input) % 37);
}

/* A table of four levels, whose frames follow @first. */
static void fill_entries(u64 entries[EMU_LEVELS], u64 address, u8 shift, u64 first)
{
	for (u32 level = 0; level < EMU_LEVELS; level++) {
		u64 table = first + ((address >> emu_level_shift(level + 1)) + level + 1) * 4096;

		entries[level] = level < emu_level_of(shift) || level == EMU_LEVELS - 1 ? 0 :
				 emu_entry_in(table, address, level);
	}
}

static void fill_host_page(struct emu_host_page *page, u64 gpa, u8 shift)
{
	*page = (struct emu_host_page){ .pa = gpa, .shift = gpa ? shift : 0 };
	if (gpa)
		fill_entries(page->entries, gpa, shift, 1ULL << 40);
}

static void fill_halves(struct emu_nested *nested, const struct emu_miss *miss)
{
	*nested = (struct emu_nested){
		.guest_pa = miss->pa,
		.guest_range_start = miss->range_start,
		.guest_range_end = miss->range_end,
		.host_range_start = miss->range_start + miss->pa - miss->va,
		.host_range_end = miss->range_end + miss->pa - miss->va,
		.guest_shift = miss->page_shift,
	};
	fill_host_page(&nested->data, miss->pa, miss->page_shift);
	for (u32 level = 0; level < EMU_LEVELS; level++)
		fill_host_page(&nested->tables[level], miss->entries[level], miss->page_shift);
}

/* These are misses that a kernel could give. The harness of traces has the others. */
static void run_misses(struct run *run)
{
	u8 kind = take_byte(&run->input), count = take_byte(&run->input) % MAX_MISSES_IN_A_ROW + 1;
	struct emu_thread *thread = run->threads[kind >> 4 & 1];
	u8 shift = page_shifts[kind & 3];
	u64 start = emu_page_base(take_address(&run->input), shift);
	u64 frame = emu_page_base(take_address(&run->input), shift);
	u64 pages = take_byte(&run->input) + 1;
	struct emu_miss miss = {
		.pc = take_address(&run->input),
		.range_start = start,
		.range_end = start + (pages << shift),
		.page_shift = shift,
		.access = kind >> 2 & 3,
		.perms = kind >> 5 & 3,
		.reserved = kind >> 7,
	};
	struct emu_nested nested;
	struct emu_page evicted;

	for (u64 i = 0; i < count; i++) {
		miss.va = start + (i * 7 % pages << shift);
		miss.pa = frame + miss.va - start;
		emu_implied_line(&miss, miss.line);
		fill_entries(miss.entries, miss.va, shift, 1ULL << 32);
		fill_halves(&nested, &miss);
		miss.nested = run->nested ? &nested : NULL;
		emu_deliver(thread, &miss, emu_access(thread, &miss, &evicted));
		require(evicted.va == emu_page_base(evicted.va, evicted.shift) || !evicted.shift);
	}
}

static void run_event(struct run *run)
{
	u8 type = take_byte(&run->input), detail;
	u64 start, end;

	if (type % 8 < 4) {
		run_misses(run);
		return;
	}
	detail = take_byte(&run->input);
	start = take_address(&run->input);
	end = start + take_address(&run->input) + 4096;
	run->now_ns += 1000000ULL * (type / 8);

	if (type % 8 == 4)
		emu_invalidate(run->emu, &(struct emu_invalidation){
			.start = start, .end = end,
			.stride_shift = page_shifts[detail & 3], .everything = detail >> 7,
		}, NULL);
	else if (type % 8 == 5)
		emu_region(run->emu, &(struct emu_region){
			.start = start, .end = end, .time_ns = run->now_ns,
			.name = "a file", .change = detail / 4 % 3, .kind = detail % 4,
		});
	else if (type % 8 == 6)
		emu_set_window(run->emu, &(struct emu_window){
			.start = start, .end = end, .bases = { 1ULL << 32, 1ULL << 33 },
			.index = detail % ((1 + run->nested) * EMU_MAX_WINDOWS),
		});
	else
		emu_control(run->emu, detail % 3);
}

struct counts {
	const struct emu_model_config *model;
	u64 walks;
	u64 l1_misses;
	u32 nr_values;
	u64 values[EMU_MAX_COUNTERS];
};

static void keep_count(void *context, const char *group, const char *name, u64 value)
{
	struct counts *counts = context;

	if (!strcmp(group, counts->model->settings.name))
		counts->values[counts->nr_values++] = value;
	else if (!strcmp(group, "tlb") && !strcmp(name, "walks"))
		counts->walks = value;
	else if (!strcmp(group, "tlb") && !strcmp(name, "l1_misses"))
		counts->l1_misses = value;
}

/* Every report divides by this: whatever its parameters, a design gives each walk one outcome. */
static void require_outcomes_to_add_up(struct run *run, const struct emu_model_config *model)
{
	const struct emu_model_ops *ops = model->ops;
	struct counts counts = { .model = model };

	emu_read(run->emu, run->now_ns, keep_count, &counts);
	require(counts.nr_values == emu_model_counters(ops));
	for (const struct emu_scheme *scheme = ops->schemes; scheme && scheme->meaning; scheme++) {
		u64 sum = 0;

		for (u32 i = 0; i < EMU_MAX_OUTCOMES && scheme->outcomes[i].cost; i++)
			sum += counts.values[scheme->outcomes[i].counter];
		require(sum == (ops->l1_miss ? counts.l1_misses : counts.walks));
	}
}

static void run_events(struct run *run)
{
	struct emu_text measured = {};

	run->threads[0] = emu_shared_thread(run->emu);
	run->threads[1] = emu_thread_create(run->emu);
	require(run->threads[1]);
	emu_thread_join(run->threads[1]);
	for (u32 i = 0; i < MAX_EVENTS && run->input.left; i++)
		run_event(run);
	emu_thread_leave(run->threads[1]);
	emu_thread_destroy(run->threads[1]);

	emu_print_profile(run->emu, &measured);
	emu_print_schemes(run->emu, &measured);
	for (u32 i = 0; i < run->emu->setup->nr_models; i++)
		require_outcomes_to_add_up(run, &run->emu->setup->models[i]);
}

/* A trace stores the description, and its replay must get the same emulator from that. */
static void require_round_trip(const struct emu *emu, struct emu_config config)
{
	char *copy = strdup(emu_describe(emu)), *rest = copy, message[MESSAGE_ROOM];
	char *models = calloc(1, strlen(copy)), *end = models;
	struct emu *again;

	config.tlb = strsep(&rest, "\n") + strlen("tlb ");
	config.models = models;
	while (*rest)
		end += sprintf(end, "%s%s", end > models ? " " : "",
			       strsep(&rest, "\n") + strlen("model "));
	if (emu_create(&again, &config, message, sizeof(message)))
		broken(__FILE__, __LINE__, message);
	require(!strcmp(emu_describe(emu), emu_describe(again)));
	emu_destroy(again);
	free(models);
	free(copy);
}

static void redraw_value(const struct emu_param *param, struct emu_value *value, struct input *input)
{
	u8 how = take_byte(input), small = take_byte(input);
	u64 numbers[] = {
		param->min, param->max, param->min + small, param->max - small, 1ULL << small % 64,
		small * (EMU_DECIMAL_ONE / 100), value->number / 2, value->number + 1,
	};
	u32 choices = 1;

	if (param->type == EMU_CHOICE) {
		while (param->choices[choices])
			choices++;
		value->number = how % choices;
	} else if (param->type == EMU_GEOMETRY) {
		value->ways = how % 32;
		value->number = (value->ways ?: 1) * small << how / 32;
	} else {
		value->number = numbers[how % ARRAY_SIZE(numbers)];
	}
}

static void print_redrawn(const char *kind, struct emu_settings settings, struct input *input,
			  struct emu_text *text)
{
	u32 count = 0;

	while (settings.params[count].key)
		count++;
	for (u32 changes = take_byte(input) % 4; count && changes; changes--) {
		u32 index = take_byte(input) % count;

		redraw_value(&settings.params[index], &settings.values[index], input);
	}
	emu_print(text, "%s%s", text->length ? " " : "", kind);
	emu_settings_print(&settings, text);
}

/* Returns NULL if @config is refused. */
static struct emu *create(const struct emu_config *config, size_t room)
{
	char *message = calloc(1, room);
	struct emu *emu;
	int err = emu_create(&emu, config, message, room);

	if (err) {
		require(err == -EINVAL && !emu);
		require_message(message);
	}
	free(message);
	return emu;
}

/*
 * A mutation of the text seldom gives a legal value, let alone one at a limit. So this replaces
 * @emu with one in whose specs a few values are drawn from their parameters' own tables.
 */
static struct emu *redraw(struct emu *emu, struct emu_config config, struct input *input)
{
	static char tlb[EMU_MAX_SPEC], models[EMU_MAX_SPEC];
	struct emu_text tlb_text = { tlb, sizeof(tlb), 0 }, models_text = { models, sizeof(models), 0 };
	const struct emu_setup *setup = emu->setup;

	print_redrawn(setup->tlb.preset, setup->tlb.settings, input, &tlb_text);
	for (u32 i = 0; i < setup->nr_models; i++)
		print_redrawn(setup->models[i].ops->name, setup->models[i].settings, input, &models_text);
	config.tlb = tlb;
	config.models = setup->nr_models ? models : EMU_NO_MODELS;
	emu_destroy(emu);
	return create(&config, MESSAGE_ROOM);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct run run = { .input = { data, size } };
	u8 options = take_byte(&run.input);
	char *tlb = take_string(&run.input), *models = take_string(&run.input);
	struct emu_config config = {
		.tlb = *tlb ? tlb : NULL,
		.models = *models ? models : NULL,
		.resident = (options & OPTION_RESIDENT) % 3,
		.sees_hits = options & OPTION_SEES_HITS,
		.nested = options & OPTION_NESTED,
	};

	run.emu = create(&config, options & OPTION_SHORT_MESSAGE ? 24 : MESSAGE_ROOM);
	/* The emulator must keep no pointer into its specs. */
	free(tlb);
	free(models);
	if (run.emu && options & OPTION_REDRAW)
		run.emu = redraw(run.emu, config, &run.input);
	if (!run.emu)
		return 0;

	run.nested = config.nested;
	run_events(&run);
	require_round_trip(run.emu, config);
	emu_destroy(run.emu);
	accepted++;
	return 0;
}
