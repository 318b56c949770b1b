// SPDX-License-Identifier: GPL-2.0
/*
 * codec record CONFIG TOTALS PROCESSES LOST   events on stdin, a trace on stdout
 * codec print                                 a trace on stdin, events on stdout
 *
 * The real encoder, recorder and decoder, with a file in memory for the kernel's
 * ring. An event is a line: type, process, time, 16 fields and a name, in hex.
 * A miss in two dimensions has more numbers in place of the name.
 */
#include <err.h>
#include <sys/mman.h>
#include <unistd.h>

#include "reader.h"
#include "recorder.h"

/* Those of a miss that version 2 added. The line is one little-endian number. */
enum { FIELD_RESERVED = 9, FIELD_LINE, FIELD_ENTRIES, NR_FIELDS = FIELD_ENTRIES + EMU_LEVELS };

static struct tlbtrap_error error;
static char **texts;

static void check(int ret)
{
	if (ret < 0)
		errx(1, "%s", error.message);
}

static int read_file(const char *path, char **text)
{
	FILE *file = fopen(path, "r");
	size_t size = 0;

	*text = NULL;
	if (!file || getdelim(text, &size, '\0', file) < 0)
		err(2, "%s", path);
	return fclose(file);
}

int tlbtrap_read_stats(int fd, char **stats, struct tlbtrap_error *unused)
{
	return read_file(texts[1], stats);
}

int tlbtrap_read_view(int fd, unsigned int view, char **text, struct tlbtrap_error *unused)
{
	return read_file(texts[view == TLBTRAP_VIEW_CONFIG ? 0 : 2], text);
}

static void parse_host_page(char **line, struct emu_host_page *page)
{
	page->pa = strtoull(*line, line, 16);
	page->shift = strtoull(*line, line, 16);
	for (int level = 0; level < EMU_LEVELS; level++)
		page->entries[level] = strtoull(*line, line, 16);
}

static const struct emu_nested *parse_nested(char *line)
{
	static struct emu_nested nested;

	if (!line[strspn(line, "\n ")])
		return NULL;
	nested.guest_pa = strtoull(line, &line, 16);
	nested.guest_shift = strtoull(line, &line, 16);
	nested.guest_range_start = strtoull(line, &line, 16);
	nested.guest_range_end = strtoull(line, &line, 16);
	nested.host_range_start = strtoull(line, &line, 16);
	nested.host_range_end = strtoull(line, &line, 16);
	parse_host_page(&line, &nested.data);
	for (int level = 0; level < EMU_LEVELS; level++)
		parse_host_page(&line, &nested.tables[level]);
	return &nested;
}

static size_t encode_line(char *line, u8 bytes[EMU_EVENT_MAX])
{
	static struct emu_codec codec;
	struct emu_invalidation inval;
	struct emu_region region;
	struct emu_mark mark;
	struct emu_window window;
	struct emu_event event;
	struct emu_miss miss;
	char name[2 * EMU_NAME_MAX] = "";
	u64 f[NR_FIELDS];

	event.type = strtoull(line, &line, 16);
	event.process = strtoull(line, &line, 16);
	event.time_ns = strtoull(line, &line, 16);
	for (int i = 0; i < NR_FIELDS; i++)
		f[i] = strtoull(line, &line, 16);
	for (int i = 0; sscanf(line + 1 + 2 * i, "%2hhx", (u8 *)name + i) == 1; i++)
		;

	miss = (struct emu_miss){ f[0], f[1], f[2], f[3], f[4], f[5], f[6], f[7], f[8] };
	miss.reserved = f[FIELD_RESERVED];
	memcpy(miss.line, &f[FIELD_LINE], sizeof(miss.line));
	memcpy(miss.entries, &f[FIELD_ENTRIES], sizeof(miss.entries));
	miss.nested = event.type == EMU_EVENT_MISS ? parse_nested(line) : NULL;
	mark = (struct emu_mark){ f[0], f[1] };
	window = (struct emu_window){ f[0], f[1], { f[2], f[3] }, f[4] };
	inval = (struct emu_invalidation){ f[0], f[1], f[2], f[3] };
	region = (struct emu_region){ f[0], f[1], event.time_ns, f[4], name, f[2], f[3] };
	if (event.type == EMU_EVENT_MISS)
		event.miss = &miss;
	else if (event.type == EMU_EVENT_INVALIDATION)
		event.invalidation = &inval;
	else if (event.type == EMU_EVENT_REGION)
		event.region = &region;
	else if (event.type == EMU_EVENT_WINDOW)
		event.window = &window;
	else if (event.type == EMU_EVENT_MARK)
		event.mark = &mark;
	else
		event.thread = f[0];
	return emu_encode(&codec, &event, bytes);
}

static void record(u64 lost)
{
	size_t mapping = TLBTRAP_RING_OFFSET + TLBTRAP_RING_SIZE, size = 0;
	int attachment = memfd_create("ring", 0);
	struct tlbtrap_recorder *recorder;
	struct tlbtrap_ring *ring;
	u8 bytes[EMU_EVENT_MAX];
	char *line = NULL;

	if (ftruncate(attachment, mapping))
		err(2, "ring");
	ring = mmap(NULL, mapping, PROT_READ | PROT_WRITE, MAP_SHARED, attachment, 0);
	/* So that even a short trace wraps around. */
	*ring = (struct tlbtrap_ring){ .head = TLBTRAP_RING_SIZE - 5, .lost = lost,
				       .tail = TLBTRAP_RING_SIZE - 5 };
	check(tlbtrap_recorder_open(&recorder, attachment, STDOUT_FILENO, &error));

	while (getline(&line, &size, stdin) > 0) {
		size_t length = encode_line(line, bytes);

		for (size_t i = 0; i < length; i++)
			((u8 *)ring)[TLBTRAP_RING_OFFSET + ring->head++ % TLBTRAP_RING_SIZE] = bytes[i];
		if (ring->head - ring->tail > TRACE_CHUNK_MAX * 3 / 2)
			check(tlbtrap_recorder_drain(recorder, &error));
	}
	free(line);
	check(tlbtrap_recorder_finish(recorder, &error));
	tlbtrap_recorder_free(recorder);
}

static void print_host_page(const struct emu_host_page *page)
{
	printf("%llx %x ", page->pa, page->shift);
	for (int level = 0; level < EMU_LEVELS; level++)
		printf("%llx ", page->entries[level]);
}

static void print_nested(const struct emu_nested *nested)
{
	printf("%llx %x %llx %llx %llx %llx ", nested->guest_pa, nested->guest_shift,
	       nested->guest_range_start, nested->guest_range_end,
	       nested->host_range_start, nested->host_range_end);
	print_host_page(&nested->data);
	for (int level = 0; level < EMU_LEVELS; level++)
		print_host_page(&nested->tables[level]);
}

#define SET_FIELDS(f, ...)	memcpy(f, (u64[NR_FIELDS]) { __VA_ARGS__ }, sizeof(f))

static void print_event(const struct emu_event *event)
{
	const struct emu_invalidation *inval = event->invalidation;
	const struct emu_region *region = event->region;
	const struct emu_window *window = event->window;
	const struct emu_miss *miss = event->miss;
	const char *name = "";
	u64 f[NR_FIELDS] = {};

	if (event->type == EMU_EVENT_MISS) {
		SET_FIELDS(f, miss->pc, miss->va, miss->pa, miss->range_start, miss->range_end,
			   miss->thread, miss->page_shift, miss->access, miss->perms,
			   miss->reserved);
		memcpy(&f[FIELD_LINE], miss->line, sizeof(miss->line));
		memcpy(&f[FIELD_ENTRIES], miss->entries, sizeof(miss->entries));
	} else if (event->type == EMU_EVENT_INVALIDATION) {
		SET_FIELDS(f, inval->start, inval->end, inval->stride_shift, inval->everything);
	} else if (event->type == EMU_EVENT_REGION) {
		if (region->time_ns != event->time_ns)
			errx(2, "a region has a time of its own");
		SET_FIELDS(f, region->start, region->end, region->change, region->kind,
			   region->file_offset);
		name = region->name ?: "";
	} else if (event->type == EMU_EVENT_WINDOW) {
		SET_FIELDS(f, window->start, window->end, window->bases[0], window->bases[1],
			   window->index);
	} else if (event->type == EMU_EVENT_MARK) {
		SET_FIELDS(f, event->mark->kind, event->mark->value);
	} else if (event->type != EMU_EVENT_PROCESS_END) {
		f[0] = event->thread;
	}

	printf("%x %x %llx ", event->type, event->process, event->time_ns);
	for (int i = 0; i < NR_FIELDS; i++)
		printf("%llx ", f[i]);
	if (event->type == EMU_EVENT_MISS && miss->nested)
		print_nested(miss->nested);
	while (*name)
		printf("%02x", (u8)*name++);
	putchar('\n');
}

static void print(void)
{
	static struct reader reader;
	char *config;
	int ret;

	check(reader_open(&reader, stdin, &error));
	check(reader_text(&reader, &config, &error));
	reader.decoder.is_nested = strstr(config, "\ndimensions 2\n");
	reader.decoder.is_sampled = strstr(config, "\nsample ");
	free(config);
	reader.decoder.needs = EMU_NEEDS_DETAIL;
	while ((ret = reader_event(&reader, &error)) > 0)
		print_event(&reader.decoder.event);
	check(ret);
}

int main(int argc, char **argv)
{
	texts = argv + 2;
	if (argc == 6)
		record(atoi(argv[5]));
	else
		print();
	return 0;
}
