// SPDX-License-Identifier: GPL-2.0
/* Formatting into a bounded string. What does not fit is cut off. */
#include "text.h"

static __printf(2, 0) void append(struct emu_text *text, const char *format,
				  va_list args)
{
	size_t room = text->length < text->size ? text->size - text->length : 0;

	text->length += vsnprintf(room ? text->buffer + text->length : NULL,
				  room, format, args);
}

void emu_print(struct emu_text *text, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	append(text, format, args);
	va_end(args);
}
EMU_EXPORT(emu_print);

int emu_refuse(struct emu_text *error, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	append(error, format, args);
	va_end(args);
	return -EINVAL;
}
EMU_EXPORT(emu_refuse);

static bool is_plain(u8 byte)
{
	return byte >= ' ' && byte != 0x7f && byte != '\\';
}

void emu_print_escaped(struct emu_text *text, const char *string, size_t limit)
{
	const char *end = string + strnlen(string, limit);

	while (string < end) {
		int plain = 0;

		while (string + plain < end && is_plain(string[plain]))
			plain++;
		if (plain)
			emu_print(text, "%.*s", plain, string);
		else
			emu_print(text, "\\%03o", (u8)*string);
		string += plain ? plain : 1;
	}
}

void emu_text_truncate(struct emu_text *text, size_t length)
{
	text->length = length;
	if (length < text->size)
		text->buffer[length] = '\0';
}
