// SPDX-License-Identifier: GPL-2.0
/*
 * The recorder. It runs beside the measured program, so it takes all its memory
 * at the start: a later page fault would take a frame from among the program's.
 * It writes whole chunks, because in the VM each write is a request to QEMU.
 */
#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "internal.h"
#include "recorder.h"
#include "trace_file.h"

#define RING_MAPPING	(TLBTRAP_RING_OFFSET + TLBTRAP_RING_SIZE)

struct tlbtrap_recorder {
	int attachment;
	int output;
	struct tlbtrap_ring *ring;
	/* The chunk being filled. Until it is written, its checksum is the previous chunk's. */
	struct trace_chunk chunk;
	unsigned char content[TRACE_CHUNK_MAX];
};

static int write_all(int output, const void *bytes, size_t length, struct tlbtrap_error *error)
{
	while (length) {
		ssize_t written = write(output, bytes, length);

		if (written < 0 && errno == EINTR)
			continue;
		if (written < 0)
			return tlbtrap_fail(error, errno, "cannot write the trace: %m");
		bytes += written;
		length -= written;
	}
	return 0;
}

static int write_chunk(struct tlbtrap_recorder *recorder, struct tlbtrap_error *error)
{
	struct trace_chunk *chunk = &recorder->chunk;
	int ret;

	chunk->checksum = trace_checksum(chunk->checksum, chunk, recorder->content);
	ret = write_all(recorder->output, chunk, sizeof(*chunk) + chunk->length, error);
	chunk->length = 0;
	return ret;
}

static int append(struct tlbtrap_recorder *recorder, const void *bytes, size_t length,
		  struct tlbtrap_error *error)
{
	struct trace_chunk *chunk = &recorder->chunk;
	int ret = 0;

	while (length && !ret) {
		size_t piece = MIN(length, TRACE_CHUNK_MAX - chunk->length);

		memcpy(recorder->content + chunk->length, bytes, piece);
		chunk->length += piece;
		bytes += piece;
		length -= piece;
		if (chunk->length == TRACE_CHUNK_MAX)
			ret = write_chunk(recorder, error);
	}
	return ret;
}

/* A part ends with a chunk that is not full, so write one even if it is empty. */
static int end_part(struct tlbtrap_recorder *recorder, struct tlbtrap_error *error)
{
	int ret = write_chunk(recorder, error);

	recorder->chunk.part++;
	return ret;
}

/* Writes @text as the whole of the current part, and frees it. */
static int write_text(struct tlbtrap_recorder *recorder, char *text, struct tlbtrap_error *error)
{
	int ret = append(recorder, text, strlen(text), error);

	free(text);
	return ret ?: end_part(recorder, error);
}

static int write_view(struct tlbtrap_recorder *recorder, unsigned int view,
		      struct tlbtrap_error *error)
{
	char *text;

	return tlbtrap_read_view(recorder->attachment, view, &text, error) ?:
	       write_text(recorder, text, error);
}

static int write_totals(struct tlbtrap_recorder *recorder, struct tlbtrap_error *error)
{
	char *text;

	return tlbtrap_read_stats(recorder->attachment, &text, error) ?:
	       write_text(recorder, text, error);
}

static int map_ring(struct tlbtrap_recorder *recorder, struct tlbtrap_error *error)
{
	void *ring = mmap(NULL, RING_MAPPING, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE,
			  recorder->attachment, 0);

	if (ring == MAP_FAILED)
		return tlbtrap_fail(error, errno, "cannot map the trace's ring: %m");
	recorder->ring = ring;
	return 0;
}

int tlbtrap_recorder_open(struct tlbtrap_recorder **recorder, int attachment, int output,
			  struct tlbtrap_error *error)
{
	static const struct trace_head head = { TRACE_MAGIC, TRACE_VERSION };
	struct tlbtrap_recorder *opened;
	int ret;

	*recorder = NULL;
	opened = mmap(NULL, sizeof(*opened), PROT_READ | PROT_WRITE,
		      MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	if (opened == MAP_FAILED)
		return tlbtrap_fail(error, errno, "cannot make the trace's buffer: %m");
	/*
	 * Otherwise, after the fork of a warm-up or a driver, each page would be copied on
	 * write.
	 */
	madvise(opened, sizeof(*opened), MADV_DONTFORK);
	opened->attachment = attachment;
	opened->output = output;
	opened->chunk = (struct trace_chunk){ .part = TRACE_CONFIG, .checksum = TRACE_VERSION };

	ret = map_ring(opened, error) ?:
	      write_all(output, &head, sizeof(head), error) ?:
	      write_view(opened, TLBTRAP_VIEW_CONFIG, error);
	if (ret)
		tlbtrap_recorder_free(opened);
	else
		*recorder = opened;
	return ret;
}

/* Stops at the head that it first saw, so a busy program cannot keep the caller here. */
int tlbtrap_recorder_drain(struct tlbtrap_recorder *recorder, struct tlbtrap_error *error)
{
	struct tlbtrap_ring *ring = recorder->ring;
	const unsigned char *bytes = (unsigned char *)ring + TLBTRAP_RING_OFFSET;
	uint64_t head = __atomic_load_n(&ring->head, __ATOMIC_ACQUIRE);
	uint64_t tail = ring->tail;
	int ret = 0;

	while (tail != head && !ret) {
		size_t start = tail % TLBTRAP_RING_SIZE;
		size_t piece = MIN(MIN(head - tail, TLBTRAP_RING_SIZE - start), TRACE_CHUNK_MAX);

		ret = append(recorder, bytes + start, piece, error);
		tail += piece;
		__atomic_store_n(&ring->tail, tail, __ATOMIC_RELEASE);
	}
	return ret;
}

int tlbtrap_recorder_finish(struct tlbtrap_recorder *recorder, struct tlbtrap_error *error)
{
	unsigned long long lost = __atomic_load_n(&recorder->ring->lost, __ATOMIC_ACQUIRE);

	/* Leave the trace's end unwritten, so that the file can never pass for a whole trace. */
	if (lost)
		return tlbtrap_fail(error, ENOBUFS,
				    "the trace is unusable: %llu events found the ring full", lost);

	return tlbtrap_recorder_drain(recorder, error) ?:
	       end_part(recorder, error) ?:
	       write_totals(recorder, error) ?:
	       write_view(recorder, TLBTRAP_VIEW_PROCESSES, error) ?:
	       end_part(recorder, error);
}

void tlbtrap_recorder_free(struct tlbtrap_recorder *recorder)
{
	if (!recorder)
		return;
	if (recorder->ring)
		munmap(recorder->ring, RING_MAPPING);
	munmap(recorder, sizeof(*recorder));
}
