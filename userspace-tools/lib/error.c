// SPDX-License-Identifier: GPL-2.0
/* Error messages. */
#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

#include "internal.h"

int tlbtrap_fail(struct tlbtrap_error *error, int errnum, const char *format, ...)
{
	va_list args;

	if (!error)
		return -errnum;

	va_start(args, format);
	vsnprintf(error->message, sizeof(error->message), format, args);
	va_end(args);

	/* Messages quote the caller's text, and must stay one plain line. */
	for (char *c = error->message; *c; c++) {
		if (iscntrl((unsigned char)*c))
			*c = '?';
	}
	return -errnum;
}
