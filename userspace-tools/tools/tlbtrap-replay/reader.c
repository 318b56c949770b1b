// SPDX-License-Identifier: GPL-2.0
/* The trace file's head and chunks. Nothing leaves here before its checksum has matched. */
#include "reader.h"

#include <sys/stat.h>
#include <unistd.h>

/* Larger than the largest processes view: 4,096 processes with 16 models each. */
#define MAX_TEXT	(512U << 20)

static int cut_short(u64 size, struct tlbtrap_error *error)
{
	return tlbtrap_fail(error, EBADMSG,
			    "the trace is truncated: it stops after %llu bytes, without its end; copy or record it again",
			    size);
}

static int read_exactly(struct reader *reader, void *bytes, size_t length,
			struct tlbtrap_error *error)
{
	size_t got = fread(bytes, 1, length, reader->file);

	reader->position += got;
	if (ferror(reader->file))
		return tlbtrap_fail(error, errno, "%m");
	return got < length ? cut_short(reader->position, error) : 0;
}

/* Appends a chunk's content to the unused content, which is under EMU_EVENT_MAX bytes. */
static int read_chunk(struct reader *reader, struct tlbtrap_error *error)
{
	size_t kept = reader->end - reader->next;
	u8 *content = reader->buffer + kept;
	u64 start = reader->position;
	struct trace_chunk chunk;
	int ret;

	memmove(reader->buffer, reader->next, kept);
	ret = read_exactly(reader, &chunk, sizeof(chunk), error);
	if (ret)
		return ret;
	if (chunk.part != reader->part ||
	    chunk.length > (chunk.part == TRACE_END ? 0 : TRACE_CHUNK_MAX))
		return trace_damaged(error, "the chunk at byte %llu has a bad header", start);
	ret = read_exactly(reader, content, chunk.length, error);
	if (ret)
		return ret;
	reader->checksum = trace_checksum(reader->checksum, &chunk, content);
	if (reader->checksum != chunk.checksum)
		return trace_damaged(error, "the chunk at byte %llu fails its checksum", start);

	reader->next = reader->buffer;
	reader->end = content + chunk.length;
	if (chunk.length < TRACE_CHUNK_MAX)
		reader->part++;
	return 0;
}

/*
 * Detects truncation early, to spare the user a long replay that is bound to fail. Hops
 * from header to header, and leaves any header that it does not understand to read_chunk().
 */
static int check_length(struct reader *reader, struct tlbtrap_error *error)
{
	off_t position = ftello(reader->file);
	int fd = fileno(reader->file);
	struct trace_chunk chunk;
	struct stat file;

	if (position < 0 || fstat(fd, &file) || !S_ISREG(file.st_mode))
		return 0;
	for (u32 part = TRACE_CONFIG; part <= TRACE_END; part += chunk.length < TRACE_CHUNK_MAX) {
		if (position + (off_t)sizeof(chunk) > file.st_size)
			return cut_short(file.st_size, error);
		if (pread(fd, &chunk, sizeof(chunk), position) != sizeof(chunk) ||
		    chunk.part != part || chunk.length > TRACE_CHUNK_MAX)
			break;
		position += sizeof(chunk) + chunk.length;
	}
	return 0;
}

int reader_open(struct reader *reader, FILE *file, struct tlbtrap_error *error)
{
	struct trace_head head = { TRACE_MAGIC, TRACE_VERSION };
	int ret;

	reader->file = file;
	ret = read_exactly(reader, &head, sizeof(head), error);
	if (memcmp(head.magic, TRACE_MAGIC, sizeof(head.magic)))
		return tlbtrap_fail(error, EBADMSG, FOREIGN_FILE);
	if (ret)
		return ret;
	if (head.version > TRACE_VERSION)
		return tlbtrap_fail(error, EBADMSG,
				    "trace format version %u is newer than this tlbtrap's %u; upgrade it",
				    head.version, TRACE_VERSION);
	if (!head.version)
		return trace_damaged(error, "there is no format version 0");

	reader->decoder.version = head.version;
	reader->checksum = head.version;
	reader->part = TRACE_CONFIG;
	reader->next = reader->buffer;
	reader->end = reader->buffer;
	return check_length(reader, error);
}

static int copy_part(struct reader *reader, FILE *copy, struct tlbtrap_error *error)
{
	enum trace_part part = reader->part;
	size_t total = 0;

	while (reader->part == part) {
		int ret = read_chunk(reader, error);
		size_t length = reader->end - reader->next;

		if (ret)
			return ret;
		total += length;
		if (total > MAX_TEXT || memchr(reader->next, '\0', length))
			return trace_damaged(error, "no text before byte %llu", reader->position);
		if (fwrite(reader->next, 1, length, copy) < length)
			return out_of_memory(error);
		reader->next = reader->end;
	}
	return 0;
}

int reader_text(struct reader *reader, char **text, struct tlbtrap_error *error)
{
	size_t size;
	FILE *copy = open_memstream(text, &size);
	int ret;

	if (!copy)
		return out_of_memory(error);
	ret = copy_part(reader, copy, error);
	if (fclose(copy) || !*text)
		return ret ?: out_of_memory(error);
	return ret;
}

int reader_event(struct reader *reader, struct tlbtrap_error *error)
{
	size_t length;

	if (reader->end - reader->next < EMU_EVENT_MAX) {
		int ret = reader->part == TRACE_EVENTS ? read_chunk(reader, error) : 0;

		if (ret || reader->next == reader->end)
			return ret;
	}
	length = emu_decode(&reader->decoder, reader->next);
	if (!length || length > (size_t)(reader->end - reader->next))
		return trace_damaged(error, "an event before byte %llu is invalid",
				     reader->position);
	reader->next += length;
	return 1;
}

int reader_finish(struct reader *reader, struct tlbtrap_error *error)
{
	int ret = read_chunk(reader, error);

	if (!ret && getc(reader->file) != EOF)
		return trace_damaged(error, "something follows its end at byte %llu",
				     reader->position);
	return ret;
}
