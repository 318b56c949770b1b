// SPDX-License-Identifier: GPL-2.0
/*
 * Lets the tests call the emulator. Each line of input is a command and its
 * arguments, and gets one line in reply. Link with --wrap=calloc.
 */
#include <assert.h>

#include "emulator.h"

static struct emu *emu;
static u64 allocations;
static u64 failing_allocation;

void *__real_calloc(size_t count, size_t size);
void *__wrap_calloc(size_t count, size_t size);

void *__wrap_calloc(size_t count, size_t size)
{
	return ++allocations == failing_allocation ? NULL : __real_calloc(count, size);
}

static char *next_word(void)
{
	char *word = strtok(NULL, "\n ");

	assert(word);
	return word;
}

static u64 next_number(void)
{
	return strtoull(next_word(), NULL, 10);
}

/*
 * "-" is NULL; else '=' and the string in hex. It gets a block of its exact
 * size, so that reading one byte too far is caught.
 */
static char *next_string(void)
{
	const char *hex = next_word();
	char *string;
	size_t length;

	if (*hex++ == '-')
		return NULL;
	length = strlen(hex) / 2;
	string = malloc(length + 1);
	for (size_t i = 0; i < length; i++)
		string[i] = strtoul((char[]){ hex[2 * i], hex[2 * i + 1], 0 }, NULL, 16);
	string[length] = '\0';
	return string;
}

static void print_string(const char *string)
{
	for (putchar('='); *string; string++)
		printf("%02x", (u8)*string);
}

static void do_create(void)
{
	char *tlb = next_string();
	char *models = next_string();
	size_t error_size = next_number();
	char *error = error_size ? malloc(error_size) : NULL;
	int err;

	emu_destroy(emu);
	allocations = 0;
	failing_allocation = next_number();
	err = emu_create(&emu, tlb, models, error, error_size);
	assert(!err == !!emu);
	free(tlb);
	free(models);

	printf("%d ", -err);
	if (err)
		print_string(error ? error : "");
	else
		print_string(emu_describe(emu));
	free(error);
	allocations = 0;
}

static struct emu_miss next_miss(void)
{
	struct emu_miss miss = { .thread = 1 };

	miss.va = next_number();
	miss.page_shift = next_number();
	miss.access = next_number();
	miss.pc = next_number();
	miss.pa = miss.va + next_number();
	miss.range_start = next_number();
	miss.range_end = next_number();
	miss.perms = next_number();
	return miss;
}

/* Does what a trap engine does. */
static void do_access(void)
{
	struct emu_miss miss = next_miss();
	struct emu_page evicted = { 1, 1 };
	enum emu_lookup lookup = emu_access(emu, &miss, &evicted);

	if (lookup == EMU_WALK)
		emu_walk(emu, &miss);
	printf("%d %llu %d", lookup, evicted.va, evicted.shift);
}

/* Goes straight to the models, whatever the TLB holds. */
static void do_walk(void)
{
	struct emu_miss miss = next_miss();

	emu_walk(emu, &miss);
}

static void print_page(void *stream, struct emu_page page)
{
	fprintf(stream, "%llu %d ", page.va, page.shift);
}

static void do_invalidate(void)
{
	struct emu_invalidation inval;

	inval.start = next_number();
	inval.end = next_number();
	inval.stride_shift = next_number();
	inval.everything = next_number();
	emu_invalidate(emu, &inval, print_page, stdout);
}

static void do_region(void)
{
	struct emu_region region;

	region.change = next_number();
	region.start = next_number();
	region.end = next_number();
	region.time_ns = next_number();
	emu_region(emu, &region);
}

static void print_counter(void *stream, const char *group, const char *name, u64 value)
{
	fprintf(stream, "%s.%s %llu ", group, name, value);
}

static void do_read(void)
{
	emu_read(emu, next_number(), print_counter, stdout);
}

static const struct {
	const char *name;
	void (*run)(void);
} commands[] = {
	{ "create", do_create },
	{ "access", do_access },
	{ "walk", do_walk },
	{ "invalidate", do_invalidate },
	{ "region", do_region },
	{ "read", do_read },
};

int main(void)
{
	char *line = NULL;
	size_t size = 0;

	while (getline(&line, &size, stdin) > 0) {
		const char *name = strtok(line, " ");
		size_t i = 0;

		while (strcmp(name, commands[i].name))
			i++;
		commands[i].run();
		/* The module makes every call but emu_create() under a spinlock. */
		assert(!allocations);
		putchar('\n');
		fflush(stdout);
	}
	emu_destroy(emu);
	free(line);
	return 0;
}
