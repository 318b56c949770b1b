// SPDX-License-Identifier: GPL-2.0
/* The text of the files in /proc/tlbtrap/PID, which the descriptor gives too. */
#include <linux/seq_file.h>
#include <linux/slab.h>

#include "attach/process.h"
#include "seq_text.h"

int view_config(struct seq_file *m, void *unused)
{
	const struct tlbtrap_process *process = m->private;

	seq_puts(m, process->att->setup->text);
	return 0;
}

static int show_process(struct seq_file *m, struct tlbtrap_process *process)
{
	const struct setup *setup = process->att->setup;
	struct reading *reading __free(reading) = reading_alloc(setup);

	if (!reading)
		return -ENOMEM;
	process_read(process, reading);
	reading_show(m, reading, setup, process->finished);
	return 0;
}

static struct reading *read_totals(struct attachment *att)
{
	struct reading *sum = reading_alloc(att->setup);
	struct tlbtrap_process *process;

	if (!sum)
		return NULL;
	reading_add(sum, att->ended, att->setup);
	list_for_each_entry(process, &att->live, live_node)
		process_read(process, sum);
	return sum;
}

static int show_totals(struct seq_file *m, struct attachment *att)
{
	struct reading *sum __free(reading) = read_totals(att);

	if (!sum)
		return -ENOMEM;
	reading_show(m, sum, att->setup, att->finished);
	if (att->ring)
		ring_show(m, att->ring);
	return 0;
}

int view_stats(struct seq_file *m, void *unused)
{
	struct tlbtrap_process *process = m->private;
	struct attachment *att = process->att;

	guard(mutex)(&att->lock);

	seq_printf(m, "engine.counting %d\nengine.resets %llu\n", att->counting, att->resets);
	if (att->asleep)
		seq_puts(m, "engine.asleep 1\n");
	return process->parent ? show_process(m, process) : show_totals(m, att);
}

int view_deviations(struct seq_file *m, void *unused)
{
	struct attachment *att = ((struct tlbtrap_process *)m->private)->att;
	struct reading *sum __free(reading) = NULL;

	guard(mutex)(&att->lock);

	sum = read_totals(att);
	if (!sum)
		return -ENOMEM;
	reading_show_deviations(m, sum, att->setup);
	return 0;
}

static int show_named_process(struct seq_file *m, struct tlbtrap_process *process)
{
	struct emu_text text = seq_text_open(m);

	emu_print(&text, "[process %d %d ", process->pid, process->parent);
	emu_print_escaped(&text, process->name, sizeof(process->name));
	emu_print(&text, "]\n");
	seq_text_close(m, &text);
	return show_process(m, process);
}

static int show_profile(struct seq_file *m, struct tlbtrap_process *process)
{
	struct emu_text text;
	u64 walks;

	seq_printf(m, "[profile %d]\n", process->pid);
	if (!process->finished) {
		text = seq_text_open(m);
		scoped_guard(process, process)
			emu_print_profile(process->emu, &text);
		seq_text_close(m, &text);
	} else if (process->profile) {
		seq_puts(m, process->profile);
	} else {
		walks = reading_find(process->final, process->att->setup, "tlb.walks");
		seq_printf(m, "other_mappings %llu\nother_pcs %llu\n", walks, walks);
	}
	return 0;
}

static int show_each(struct seq_file *m,
		     int (*show)(struct seq_file *m, struct tlbtrap_process *process))
{
	struct tlbtrap_process *process = m->private;
	struct attachment *att = process->att;
	int err = 0;

	guard(mutex)(&att->lock);

	list_for_each_entry(process, &att->listed, listed_node) {
		/* After an overflow the seq_file starts again, with a larger buffer. */
		if (err || seq_has_overflowed(m))
			break;
		err = show(m, process);
		cond_resched();
	}
	return err;
}

int view_processes(struct seq_file *m, void *unused)
{
	return show_each(m, show_named_process);
}

int view_profile(struct seq_file *m, void *unused)
{
	return show_each(m, show_profile);
}

int view_layout(struct seq_file *m, void *unused)
{
	struct attachment *att = ((struct tlbtrap_process *)m->private)->att;

	/* As in pagemap, only CAP_SYS_ADMIN may see frame numbers. */
	if (!file_ns_capable(m->file, &init_user_ns, CAP_SYS_ADMIN))
		return -EPERM;

	guard(mutex)(&att->lock);

	layout_show(m, att->layout);
	return 0;
}
