/* SPDX-License-Identifier: GPL-2.0 */
/* Checks, kernel files and child processes. Every failure ends the program with status 1. */
#ifndef MMSTRESS_SUPPORT_H
#define MMSTRESS_SUPPORT_H

#include <err.h>
#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>
#include <unistd.h>

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof((array)[0]))

/* For calls that set errno. */
#define must(ok) \
	((ok) ? (void)0 : err(1, "%s:%d: %s", __FILE_NAME__, __LINE__, #ok))

#define expect(ok) \
	((ok) ? (void)0 : errx(1, "%s:%d: expected %s", __FILE_NAME__, __LINE__, #ok))

#define expect_equal(got, wanted) \
	expect_equal_at(__FILE_NAME__, __LINE__, #got, got, wanted)

/* Only turns a hang into a message: nothing is expected to come near it. */
#define PATIENCE_SECONDS	120

#define wait_until(done) do {							\
	time_t deadline = time(NULL) + PATIENCE_SECONDS;			\
	while (!(done)) {							\
		if (time(NULL) > deadline)					\
			errx(1, "%s:%d: never %s", __FILE_NAME__, __LINE__, #done);	\
		usleep(1000);							\
	}									\
} while (0)

void expect_equal_at(const char *file, int line, const char *what, long got, long wanted);

/* These three return a buffer that the thread's next call reuses; NULL if a read fails. */
const char *read_descriptor(int fd);
const char *read_and_close(int fd);
const char *read_file(const char *path);

/* The number after @key at the start of a line; "" stands for the first line. */
long number_in_text(const char *text, const char *key);
long number_in(const char *path, const char *key);

#define vmstat(key)	number_in("/proc/vmstat", key " ")
/* In bytes, over the whole process. */
#define smaps(key)	((size_t)number_in("/proc/self/smaps_rollup", key ":") << 10)

void write_file(const char *path, const char *value);
/* As write_file(), until this process exits. */
void set_for_now(const char *path, const char *value);

/* A fork() whose child does not outlive a failed parent. It must end with _exit(). */
pid_t start_child(void);
int status_of(pid_t child);
void join_child(pid_t child);

/* New pages wait in lists of their CPU, where madvise() from another CPU misses them. */
void stay_on_this_cpu(void);

/* Returns the si_code of the SIGSEGV or SIGBUS that an access raises, or 0. */
int fault_of(char *address, bool write);

#endif /* MMSTRESS_SUPPORT_H */
