// SPDX-License-Identifier: GPL-2.0
/* One line on standard error that says how far a long run has come. */
#include <inttypes.h>
#include <unistd.h>

#include "measure.h"

#define QUIET_S		10
/* The fewest bursts for which a confidence interval is shown, as in a report. */
#define LEAST_BURSTS	8
/* Enough for every built-in model. The buffer is static, so it takes no frame during the run. */
#define STATS_BYTES	(1 << 17)
/* The cursor ends at the line's start, so that the program's own output writes over it. */
#define ERASE		"\r\033[K"

void progress_start(struct progress *progress, bool wanted, int64_t start_ns)
{
	*progress = (struct progress){ start_ns, wanted ? start_ns + QUIET_S * NS_PER_S : NEVER, false };
}

static int describe(const char *stats, char *text, size_t size)
{
	uint64_t walks = 0, bursts = 0, low, high;

	if (!tlbtrap_get_counter(stats, "engine.asleep", &walks, NULL))
		return snprintf(text, size, "waiting for the start");
	tlbtrap_get_counter(stats, "tlb.walks", &walks, NULL);
	tlbtrap_get_counter(stats, "sample.bursts", &bursts, NULL);
	if (bursts < LEAST_BURSTS ||
	    tlbtrap_get_counter(stats, "sample.low.tlb.walks", &low, NULL) ||
	    tlbtrap_get_counter(stats, "sample.high.tlb.walks", &high, NULL))
		return snprintf(text, size, "%" PRIu64 " walks%s", walks, bursts ? ", sampled" : "");
	return snprintf(text, size, "%.1f M walks, sampled (95%%: %.1f to %.1f M)", walks / 1e6,
			low / 1e6, high / 1e6);
}

void progress_show(struct progress *progress, int attachment, int64_t now_ns)
{
	int64_t seconds = (now_ns - progress->start_ns) / NS_PER_S;
	static char stats[STATS_BYTES];
	size_t length = 0;
	char text[96];
	ssize_t got;

	while ((got = pread(attachment, stats + length, STATS_BYTES - 1 - length, length)) > 0)
		length += got;
	stats[length] = '\0';
	describe(stats, text, sizeof(text));
	fprintf(stderr, ERASE "%" PRId64 ":%02" PRId64 "  %s\r", seconds / 60, seconds % 60, text);
	progress->is_shown = true;
	progress->due_ns = progress->start_ns + (seconds + 1) * NS_PER_S;
}

void progress_end(struct progress *progress)
{
	if (progress->is_shown)
		fputs(ERASE, stderr);
	*progress = (struct progress){ .due_ns = NEVER };
}
