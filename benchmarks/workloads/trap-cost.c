// SPDX-License-Identifier: GPL-2.0
/*
 * trap-cost: times random reads with and without trapping, over several layouts
 * of memory. Each layout has a process of its own, and they take turns, so that
 * a change in the machine's speed falls on all alike.
 */
#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tlbtrap.h"
#include "workload.h"

#define MAX_LAYOUTS 16

static const char usage[] =
	"usage: trap-cost [--sample] READS ROUNDS LAYOUT...\n"
	"\n"
	"In each round and for each layout, time READS random reads untrapped and then trapped\n"
	"with the default models. Print the times and the counters, after the layout's number.\n"
	"A LAYOUT is SIZE, which is touched in order under default paging, or one of:\n"
	"\n"
	"  SIZE:scattered    touched in scattered order\n"
	"  SIZE:part=N       only the first of N equal parts is read\n"
	"  SIZE:holes=N      N equal contiguous ranges in one mapping, with holes between them\n"
	"  SIZE:mappings=N   the same, but each is a mapping with an offset of its own\n"
	"\n"
	"After it, @MODEL asks for that model, or for all, and for ordered page tables.\n";

enum shape { ORDERED, SCATTERED, PART, HOLES, MAPPINGS };

static const char *sample;

/* The table is in pieces, with one unused page after each. */
struct layout {
	enum shape shape;
	uint64_t pieces;
	uint64_t piece_pages;
	const char *model;	/* NULL for the default ones */
};

static struct layout parse_layout(char *argument)
{
	char *text = strsep(&argument, "@");
	struct layout layout = { .shape = ORDERED, .pieces = 1, .model = argument };
	uint64_t pages = parse_size("SIZE", strsep(&text, ":")) / PAGE_BYTES;
	const char *shape = strsep(&text, "=");

	if (shape && !text && !strcmp(shape, "scattered"))
		layout.shape = SCATTERED;
	else if (text && !strcmp(shape, "part"))
		layout.shape = PART;
	else if (text && !strcmp(shape, "holes"))
		layout.shape = HOLES;
	else if (text && !strcmp(shape, "mappings"))
		layout.shape = MAPPINGS;
	else if (shape)
		errx(STATUS_USAGE, "a LAYOUT may end in :scattered, :part=N, :holes=N or :mappings=N");

	if (text)
		layout.pieces = parse_number("N", text);
	if (!layout.pieces || pages % layout.pieces)
		errx(STATUS_USAGE, "N must divide the %" PRIu64 " pages", pages);
	layout.piece_pages = pages / layout.pieces;
	return layout;
}

static uint64_t *piece_at(uint64_t *table, const struct layout *layout, uint64_t piece)
{
	return table + piece * (layout->piece_pages + 1) * WORDS_PER_PAGE;
}

/* CA paging gives one long range, and cutting that up gives an exact number of them. */
static uint64_t *make_table(const struct layout *layout)
{
	uint64_t pages = layout->pieces * (layout->piece_pages + 1);
	size_t piece_bytes = layout->piece_pages * PAGE_BYTES;
	bool cut = layout->shape == HOLES || layout->shape == MAPPINGS;
	struct tlbtrap_error error;
	uint64_t *whole, *table;

	if (tlbtrap_set_paging(cut ? "ca" : "default", &error) ||
	    (layout->model && tlbtrap_set_ordered_tables(true, &error)))
		errx(EXIT_FAILURE, "%s", error.message);
	whole = map_pages(pages);
	touch_pages(whole, pages, layout->shape == SCATTERED, 1);
	table = layout->shape == MAPPINGS ? map_pages(pages) : whole;

	for (uint64_t i = 0; i < layout->pieces; i++) {
		char *piece = (char *)piece_at(table, layout, i);

		if (layout->shape == MAPPINGS &&
		    mremap((char *)whole + i * piece_bytes, piece_bytes, piece_bytes,
			   MREMAP_MAYMOVE | MREMAP_FIXED, piece) == MAP_FAILED)
			err(EXIT_FAILURE, "cannot move a range");
		if (madvise(piece + piece_bytes, PAGE_BYTES, MADV_DONTNEED))
			err(EXIT_FAILURE, "cannot make a hole");
	}
	if (layout->shape == MAPPINGS)
		munmap((char *)whole + layout->pieces * piece_bytes, layout->pieces * PAGE_BYTES);
	return table;
}

/* The layout is passed by value so that the loop touches no memory but the table. */
static uint64_t time_reads(uint64_t *table, struct layout layout, uint64_t reads, uint64_t seed)
{
	uint64_t start = now_ns(), pieces = layout.shape == PART ? 1 : layout.pieces;

	while (reads--) {
		volatile uint64_t *piece =
			piece_at(table, &layout, scale_down(next_random(&seed), pieces));

		(void)piece[scale_down(next_random(&seed), layout.piece_pages * WORDS_PER_PAGE)];
	}
	return now_ns() - start;
}

/* A new attachment each time: finding the ranges is part of what traps cost. */
static void run_round(int number, uint64_t *table, struct layout layout, uint64_t reads,
		      uint64_t seed)
{
	uint64_t plain_ns = time_reads(table, layout, reads, seed), trapped_ns;
	const char *const models[] = { layout.model, NULL };
	struct tlbtrap_options options = { .models = layout.model ? models : NULL, .sample = sample };
	struct tlbtrap_error error;
	int attachment;
	char *stats;

	attachment = tlbtrap_attach(getpid(), &options, &error);
	if (attachment < 0)
		errx(EXIT_FAILURE, "%s", error.message);
	trapped_ns = time_reads(table, layout, reads, seed);
	if (tlbtrap_detach(attachment, &error) || tlbtrap_read_stats(attachment, &stats, &error))
		errx(EXIT_FAILURE, "%s", error.message);
	close(attachment);

	printf("%d.plain_ns %" PRIu64 "\n", number, plain_ns);
	printf("%d.trapped_ns %" PRIu64 "\n", number, trapped_ns);
	for (char *line = strtok(stats, "\n"); line; line = strtok(NULL, "\n"))
		printf("%d.%s\n", number, line);
	if (fflush(stdout))
		err(EXIT_FAILURE, "cannot write the times");
	free(stats);
}

/* Returns a socket. The worker answers the first byte with its table made, the rest with rounds. */
static int start_worker(int number, struct layout layout, uint64_t reads)
{
	uint64_t *table = NULL, seed = 1;
	int ends[2];
	pid_t child;
	char turn;

	child = socketpair(AF_UNIX, SOCK_STREAM, 0, ends) ? -1 : fork();
	if (child < 0)
		err(EXIT_FAILURE, "cannot start a process");
	close(ends[!child]);
	if (child)
		return ends[1];

	while (read(ends[0], &turn, 1) == 1) {
		if (table)
			run_round(number, table, layout, reads, seed++);
		else
			table = make_table(&layout);
		if (write(ends[0], &turn, 1) != 1)
			break;
	}
	exit(0);
}

static void give_turn(int worker)
{
	char turn = 0;

	if (send(worker, &turn, 1, MSG_NOSIGNAL) != 1 || read(worker, &turn, 1) != 1)
		errx(EXIT_FAILURE, "a layout's process has ended early");
}

int main(int argc, char **argv)
{
	struct layout layouts[MAX_LAYOUTS];
	int workers[MAX_LAYOUTS], count = argc - 3;
	uint64_t reads, rounds;

	if (argc > 1 && !strcmp(argv[1], "--sample")) {
		sample = "bursts";
		argv++;
		count--;
	}
	if (count < 1) {
		fputs(usage, stderr);
		return STATUS_USAGE;
	}
	if (count > MAX_LAYOUTS)
		errx(STATUS_USAGE, "at most %d layouts fit", MAX_LAYOUTS);
	reads = parse_number("READS", argv[1]);
	rounds = parse_number("ROUNDS", argv[2]);
	for (int i = 0; i < count; i++)
		layouts[i] = parse_layout(argv[3 + i]);

	for (int i = 0; i < count; i++) {
		workers[i] = start_worker(i, layouts[i], reads);
		give_turn(workers[i]);
	}
	while (rounds--) {
		for (int i = 0; i < count; i++)
			give_turn(workers[i]);
	}

	/* Whatever runs next should find the memory free. */
	for (int i = 0; i < count; i++)
		shutdown(workers[i], SHUT_WR);
	while (wait(NULL) > 0)
		;
	return 0;
}
