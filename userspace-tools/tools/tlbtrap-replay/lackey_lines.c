// SPDX-License-Identifier: GPL-2.0
/*
 * Lackey writes "I  ADDRESS,SIZE" for an instruction, and " L", " S" or " M" for
 * a load, a store or both, among valgrind's "==PID==" lines. All of it goes to
 * stderr, so the program's output may lie between two lines or before one.
 *
 * Every line in the buffer ends with a newline, which stops each scan here.
 */
#include "lackey_lines.h"

#include <ctype.h>

/* Lackey pads addresses to 8 digits. Shorter ones are accepted only if the log has no banner. */
#define PADDED_DIGITS	8
#define MAX_DIGITS	16
/* Larger than any single access, even XSAVE's. */
#define MAX_SIZE	65536
/* Only this much of the end of a very long line is kept, which is enough for an access. */
#define KEPT_OF_LONG_LINE	128

/* A digit's value plus one. */
static const u8 hex_digits[256] = {
	['0'] = 1, 2, 3, 4, 5, 6, 7, 8, 9, 10,
	['a'] = 11, 12, 13, 14, 15, 16,
	['A'] = 11, 12, 13, 14, 15, 16,
};

static inline const char *skip_blanks(const char *text)
{
	while (*text == ' ' || *text == '\t' || *text == '\r')
		text++;
	return text;
}

/* Reads the letter and the address, and returns what follows. @digits is 0 if there is none. */
static inline const char *scan_address(const char *text, struct lackey_access *access,
				       size_t *digits)
{
	const char *start;
	u64 address = 0;
	u8 digit;

	*digits = 0;
	if (*text == 'I')
		access->kind = EMU_FETCH;
	else if (*text == 'L')
		access->kind = EMU_READ;
	else if (*text == 'S' || *text == 'M')
		access->kind = EMU_WRITE;
	else
		return text;

	start = skip_blanks(text + 1);
	if (start == text + 1)
		return text;
	for (text = start; (digit = hex_digits[(u8)*text]); text++)
		address = address << 4 | (digit - 1);
	access->address = address;
	*digits = text - start;
	return text;
}

/* Returns the newline if @text is an access and nothing else, or NULL. */
static inline const char *scan_access(const char *text, size_t least_digits,
				      struct lackey_access *access)
{
	size_t digits;
	u32 size = 0;

	text = scan_address(text, access, &digits);
	if (digits < least_digits || digits > MAX_DIGITS || *text++ != ',')
		return NULL;
	text = skip_blanks(text);
	while ((u8)(*text - '0') < 10 && size <= MAX_SIZE)
		size = size * 10 + (*text++ - '0');
	if (!size || size > MAX_SIZE || access->address + (size - 1) < access->address)
		return NULL;
	access->size = size;
	text = skip_blanks(text);
	return *text == '\n' ? text : NULL;
}

/* Finds an access that follows the program's output on one line, by the last access letter. */
static bool scan_glued(const char *line, const char *end, struct lackey_access *access)
{
	while (end > line && !strchr("ILSM", end[-1] ?: ' '))
		end--;
	return end > line && scan_access(end - 1, PADDED_DIGITS, access);
}

/* "==PID== ", or "--PID-- " and "**PID** " for warnings; a time stamp may come before PID. */
static bool scan_message(struct lackey_log *log, const char *line, const char *end)
{
	const char *close = line + 2, *pid;
	u32 number;

	if (end - line < 2 || !strchr("=-*", *line ?: ' ') || line[1] != *line)
		return false;
	for (pid = close; isdigit((u8)*close) || strchr(":. ", *close ?: '\n'); close++)
		if (!isdigit((u8)*close))
			pid = close + 1;
	if (close == pid || close[0] != *line || close[1] != *line)
		return false;

	number = strtoul(pid, NULL, 10);
	log->several_pids |= log->pid && log->pid != number;
	log->pid = log->pid ?: number;
	log->accesses_at_message = log->accesses;

	line = skip_blanks(close + 2);
	while (end > line && isspace((u8)end[-1]))
		end--;
	log->has_banner |= starts_with(line, "Lackey, ");
	if (!log->command[0] && starts_with(line, "Command: ") && end > strchr(line, ' ')) {
		line = strchr(line, ' ') + 1;
		snprintf(log->command, sizeof(log->command), "%.*s", (int)(end - line), line);
	}
	return true;
}

static int cut_short(const struct lackey_log *log, const char *sign, struct tlbtrap_error *error)
{
	return tlbtrap_fail(error, EBADMSG, "the lackey trace is truncated: line %llu %s",
			    log->lines, sign);
}

/* Handles a line that is not plainly an access. Returns 1 if it holds an access after all. */
static int read_odd_line(struct lackey_log *log, const char *line, const char *end,
			 struct lackey_access *access, struct tlbtrap_error *error)
{
	bool is_cut = log->unterminated && log->next == log->whole;
	const char *rest;
	size_t digits;

	if (line == end)
		return 0;
	if (scan_glued(line, end, access))
		return 1;
	if (scan_message(log, line, end))
		return 0;
	/* From --trace-superblocks=yes. */
	if (starts_with(line, "SB ") && hex_digits[(u8)line[3]])
		return 0;

	rest = scan_address(line, access, &digits);
	if (is_cut && log->accesses && (digits || skip_blanks(line + 1) == end) &&
	    strchr("ILSM", *line ?: ' '))
		return cut_short(log, "stops in the middle of an access", error);
	if (digits >= PADDED_DIGITS && (*rest == ',' || skip_blanks(rest) == end))
		return tlbtrap_fail(error, EBADMSG,
				    "the lackey trace is damaged: line %llu is not ADDRESS,SIZE with 64 bits of address and 1 to %u bytes",
				    log->lines, MAX_SIZE);
	if (!log->foreign_lines++)
		log->first_foreign_line = log->lines;
	return 0;
}

static int foreign(const struct lackey_log *log, struct tlbtrap_error *error)
{
	if (log->has_banner)
		return tlbtrap_fail(error, EBADMSG,
				    "this lackey log has no accesses: run valgrind with --trace-mem=yes");
	return tlbtrap_fail(error, EBADMSG, FOREIGN_FILE);
}

static int check_end(const struct lackey_log *log, struct tlbtrap_error *error)
{
	if (!log->accesses)
		return foreign(log, error);
	if (log->has_banner && log->accesses > log->accesses_at_message)
		return cut_short(log, "is the last, and valgrind's closing lines are missing; to replay just this part, take out the lines that start with ==",
				 error);
	return 0;
}

/* Refuses compressed files and CR line ends, in which the parser would find one line at most. */
static int check_start(const struct lackey_log *log, struct tlbtrap_error *error)
{
	static const char *const magics[] = { "\x1f\x8b", "\xfd\x37zXZ", "\x28\xb5\x2f\xfd", "BZh" };

	for (size_t i = 0; i < ARRAY_SIZE(magics); i++)
		if (starts_with(log->buffer, magics[i]))
			return tlbtrap_fail(error, EBADMSG,
					    "this file is compressed: decompress it into a pipe, and give - as the trace");
	if (!memchr(log->buffer, '\n', log->end) && strchr(log->buffer, '\r'))
		return tlbtrap_fail(error, EBADMSG,
				    "its lines end with CR alone: convert them with tr '\\r' '\\n'");
	return 0;
}

/* Returns 1 if there may be more lines. */
static int refill(struct lackey_log *log, struct tlbtrap_error *error)
{
	bool is_first = !log->end;
	const char *newline;

	if (log->at_eof)
		return check_end(log, error);
	/* The loader's first instruction comes before any output of the program. */
	if (!is_first && !log->accesses)
		return foreign(log, error);

	if (log->end - log->whole > LACKEY_BUFFER / 2)
		log->whole = log->end - KEPT_OF_LONG_LINE;
	log->end -= log->whole;
	memmove(log->buffer, log->buffer + log->whole, log->end);
	log->end += fread(log->buffer + log->end, 1, LACKEY_BUFFER - log->end, log->file);
	if (ferror(log->file))
		return tlbtrap_fail(error, errno, "%m");
	if (is_first && check_start(log, error))
		return -EBADMSG;

	log->at_eof = log->end < LACKEY_BUFFER;
	log->unterminated = log->at_eof && log->end && log->buffer[log->end - 1] != '\n';
	if (log->unterminated)
		log->buffer[log->end++] = '\n';
	newline = memrchr(log->buffer, '\n', log->end);
	log->whole = newline ? newline + 1 - log->buffer : 0;
	log->next = is_first && newline && starts_with(log->buffer, "\xef\xbb\xbf") ? 3 : 0;
	return 1;
}

int lackey_next(struct lackey_log *log, struct lackey_access *access, struct tlbtrap_error *error)
{
	int found = 0;

	while (!found) {
		const char *line, *end;

		while (log->next == log->whole) {
			int ret = refill(log, error);

			if (ret <= 0)
				return ret;
		}
		line = skip_blanks(log->buffer + log->next);
		end = scan_access(line, log->has_banner ? PADDED_DIGITS : 1, access);
		found = !!end;
		end = end ?: rawmemchr(line, '\n');
		log->next = end + 1 - log->buffer;
		log->lines++;
		found = found ?: read_odd_line(log, line, end, access, error);
	}
	log->accesses += found > 0;
	log->instructions += found > 0 && access->kind == EMU_FETCH;
	return found;
}
