/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The container around a trace's stream, as the recorder writes it and
 * tlbtrap-replay reads it. Not part of the API; docs/formats.md has the format.
 */
#ifndef LIBTLBTRAP_TRACE_FILE_H
#define LIBTLBTRAP_TRACE_FILE_H

#include <stdint.h>
#include <string.h>

#define TRACE_MAGIC	"\x89tlbtrap\r\n\x1a\n"
#define TRACE_VERSION	4

struct trace_head {
	char magic[sizeof(TRACE_MAGIC) - 1];
	uint32_t version;
};

/* The parts of a file, in order. A part is the content of its chunks, joined. */
enum trace_part {
	TRACE_CONFIG = 1,
	TRACE_EVENTS,
	TRACE_TOTALS,
	TRACE_PROCESSES,
	TRACE_END,	/* one empty chunk */
};

struct trace_chunk {
	uint32_t part;
	uint32_t length;
	uint64_t checksum;
};

#define TRACE_CHUNK_MAX	(1U << 20)

static inline uint64_t trace_mix(uint64_t sum, uint64_t word)
{
	sum = (sum ^ word) * 0x9e3779b97f4a7c15ULL;
	return sum ^ sum >> 32;
}

/*
 * @sum is the checksum of the chunk before, or the version for the first, so a chunk is
 * valid in one place only. Each step can be undone, so damage to one word always shows. A
 * CRC would cost the recorder far more under TCG.
 */
static inline uint64_t trace_checksum(uint64_t sum, const struct trace_chunk *chunk,
				      const unsigned char *content)
{
	size_t left = chunk->length;
	uint64_t word;

	sum = trace_mix(sum, (uint64_t)chunk->length << 32 | chunk->part);
	for (; left >= sizeof(word); left -= sizeof(word), content += sizeof(word)) {
		memcpy(&word, content, sizeof(word));
		sum = trace_mix(sum, word);
	}
	word = 0;
	memcpy(&word, content, left);
	return trace_mix(sum, word);
}

#endif /* LIBTLBTRAP_TRACE_FILE_H */
