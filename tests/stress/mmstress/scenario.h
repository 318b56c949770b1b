/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A scenario puts trapped memory through one operation. It shows by other means than ours that
 * the operation took place, and then that the bytes are right and the pages still trap.
 */
#ifndef MMSTRESS_SCENARIO_H
#define MMSTRESS_SCENARIO_H

#include "trapping.h"

struct scenario {
	const char *name;
	void (*run)(void);
};

/* The linker gathers these into the table, and the tests find them by this word. */
#define SCENARIO(name)								\
	static void scenario_##name(void);					\
	static const struct scenario entry_##name				\
		__attribute__((used, section("scenarios"))) = { #name, scenario_##name };	\
	static void scenario_##name(void)

/*
 * Follows the evidence of an operation, where no child is alive. In the mode "reattach" it
 * detaches and attaches again, so that both meet the entries as the operation left them.
 */
void happened(void);

/* The descriptor of the scenario's attachment, which follows children. */
extern int attachment;

#define verify(area, page_size)	verify_at(__FILE_NAME__, __LINE__, area, page_size)
void verify_at(const char *file, int line, struct area area, size_t page_size);

#define verify_in_child(area, page_size) do {					\
	pid_t verifier = start_child();						\
	if (!verifier) {							\
		verify(area, page_size);					\
		_exit(0);							\
	}									\
	join_child(verifier);							\
} while (0)

/* Reads and writes the area in each way that pins its pages, and leaves it as it was. */
void use_through_gup(struct area area);

/* Becomes a new program, which verifies a mapping of @fd. */
void exec_verifier(int fd, struct area area) __attribute__((noreturn));

#endif /* MMSTRESS_SCENARIO_H */
