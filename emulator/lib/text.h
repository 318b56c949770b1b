/* SPDX-License-Identifier: GPL-2.0 */
/* A bounded string that is built piece by piece: a message or a description. */
#ifndef TLBTRAP_TEXT_H
#define TLBTRAP_TEXT_H

#include "platform.h"

struct emu_text {
	char *buffer;
	size_t size;	/* may be 0, to measure the text and store nothing */
	size_t length;	/* of the whole text, even if it did not fit */
};

__printf(2, 3) void emu_print(struct emu_text *text, const char *format, ...);

/* Appends to @error like emu_print(), and returns -EINVAL. */
__printf(2, 3) int emu_refuse(struct emu_text *error, const char *format, ...);

/*
 * Appends @string, or its first @limit bytes, with each byte below 0x20, 0x7f
 * and the backslash as a backslash and three octal digits.
 */
void emu_print_escaped(struct emu_text *text, const char *string, size_t limit);

/*
 * Takes back all but the first @length characters. A message grows from the outside in:
 * each layer appends its context, and removes the context again if no error follows.
 */
void emu_text_truncate(struct emu_text *text, size_t length);

#endif /* TLBTRAP_TEXT_H */
