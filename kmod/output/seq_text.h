/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TLBTRAP_SEQ_TEXT_H
#define TLBTRAP_SEQ_TEXT_H

#include <linux/seq_file.h>

#include "text.h"

/* The rest of the seq_file's buffer, as text that the emulator can print to. */
static inline struct emu_text seq_text_open(struct seq_file *m)
{
	struct emu_text text = {};

	text.size = seq_get_buf(m, &text.buffer);
	return text;
}

static inline void seq_text_close(struct seq_file *m, const struct emu_text *text)
{
	seq_commit(m, text->length < text->size ? text->length : -1);
}

#endif /* TLBTRAP_SEQ_TEXT_H */
