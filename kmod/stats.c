// SPDX-License-Identifier: GPL-2.0
/*
 * An attachment's counters as text, one "key value" pair a line. All of them are
 * read under one hold of the lock, so that they add up. None is an address.
 */
#include <linux/seq_buf.h>
#include <linux/seq_file.h>
#include <linux/slab.h>

#include "attachment.h"

static void emit(void *buffer, const char *group, const char *name, u64 value)
{
	seq_buf_printf(buffer, "%s.%s %llu\n", group, name, value);
}

static void emit_footprint(struct seq_buf *buffer, const struct peak_footprint *tracker)
{
	emit(buffer, "footprint", "pages", tracker->peak.pages);
	emit(buffer, "footprint", "huge_pages", tracker->peak.huge_pages);
	emit(buffer, "footprint", "mappings", tracker->peak.mappings);
	emit(buffer, "footprint", "mappings_99", tracker->peak.mappings_99);
	emit(buffer, "footprint", "largest_mapping_pages", tracker->peak.largest_mapping);
	emit(buffer, "footprint", "failed_measurements", tracker->failures);
}

static void render(struct seq_buf *buffer, struct tlbtrap_attachment *att)
{
	struct attachment_counters *counters = &att->counters;
	u64 untrappable = atomic64_read(&counters->untrappable);

	guard(spinlock)(&att->lock);

	if (att->final_stats) {
		seq_buf_printf(buffer, "%s", att->final_stats);
		return;
	}

	seq_buf_printf(buffer, "traps %llu\n", counters->traps + untrappable);
	emit(buffer, "traps", "raced", counters->raced);
	emit(buffer, "traps", "rewritten", counters->rewritten);
	emit(buffer, "traps", "untrappable", untrappable);
	emit(buffer, "engine", "spared_evictions", counters->spared);
	emu_read(att->emu, attachment_now(att), emit, buffer);
	emit(buffer, "process", "execs", counters->execs);
	emit(buffer, "process", "untrapped_execs", counters->lost_execs);
	emit(buffer, "process", "untrapped_children", atomic64_read(&counters->children));
	emit(buffer, "process", "finished", att->finished);
	if (att->finished)
		emit_footprint(buffer, &att->footprint);
}

/* Returns a string to kvfree(), or NULL. */
char *stats_text(struct tlbtrap_attachment *att)
{
	for (size_t size = PAGE_SIZE; ; size *= 2) {
		char *text = kvmalloc(size, GFP_KERNEL);
		struct seq_buf buffer;

		if (!text)
			return NULL;
		seq_buf_init(&buffer, text, size);
		render(&buffer, att);
		if (!seq_buf_has_overflowed(&buffer))
			return text;
		kvfree(text);
	}
}

int stats_show(struct seq_file *m, void *unused)
{
	char *text = stats_text(m->private);

	if (!text)
		return -ENOMEM;
	seq_puts(m, text);
	kvfree(text);
	return 0;
}
