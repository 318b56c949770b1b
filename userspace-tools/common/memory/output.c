// SPDX-License-Identifier: GPL-2.0
/* The tools' "key value" lines, and their way of failing. */
#include <stdarg.h>

#include "memory.h"

FILE *output;
static bool errors_to_output;

void output_open(const char *path, FILE *stream, bool supervised)
{
	output = path ? fopen(path, "we") : stream;
	if (!output)
		die("cannot write %s: %m", path);
	errors_to_output = supervised;
}

void output_count(const char *key, uint64_t count)
{
	fprintf(output, "%s %" PRIu64 "\n", key, count);
}

void output_flush(void)
{
	if (!fflush(output) && !ferror(output))
		return;
	errors_to_output = false;
	die("cannot write the output: %m");
}

void die_with(int status, const char *format, ...)
{
	struct tlbtrap_error error;
	char text[sizeof(error.message)];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);

	/* tlbtrap_fail() turns the text into one plain line. */
	tlbtrap_fail(&error, 0, "%s", text);
	if (!errors_to_output)
		errx(status, "%s", error.message);
	fprintf(output, "error %s\n", error.message);
	exit(status);
}

void *resize(void *array, size_t count, size_t size)
{
	array = reallocarray(array, count ?: 1, size);
	if (!array)
		die("out of memory");
	return array;
}

FILE *open_text(const char *path)
{
	FILE *file = fopen(path, "re");

	if (!file)
		die("cannot read %s: %m", path);
	return file;
}
