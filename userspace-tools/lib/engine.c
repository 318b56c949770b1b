// SPDX-License-Identifier: GPL-2.0
/*
 * The engines' names, and the probe for the hardware engine.
 *
 * The hardware engine needs a translation that the kernel loads to stay in the TLB until
 * the program resumes. The kernel refuses the machines that it knows to be unfit, but
 * QEMU's TCG and the like can hide their identity, so the probe tries the engine for real.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "internal.h"

#define PAGE_BYTES	4096
#define PROBE_PAGES	8
/* Try several times, because an ill-timed interrupt can cost even a sound machine a translation. */
#define PROBE_ATTEMPTS	3

static const char *const engine_names[] = TLBTRAP_ENGINE_NAMES;

const char *tlbtrap_engine_name(unsigned int engine)
{
	return engine < sizeof(engine_names) / sizeof(*engine_names) ? engine_names[engine] : NULL;
}

int tlbtrap_find_engine(const char *name, struct tlbtrap_error *error)
{
	for (int engine = 0; tlbtrap_engine_name(engine); engine++) {
		if (!strcmp(name, tlbtrap_engine_name(engine)))
			return engine;
	}
	return tlbtrap_fail(error, EINVAL, "unknown engine '%s' (known: precise, fast, hardware)",
			    name);
}

/* Touches @pages under the hardware engine, and counts the translations that did not stay. */
static int count_stalls(volatile char *pages, uint64_t *stalls, struct tlbtrap_error *error)
{
	static const struct tlbtrap_options hardware = { .engine = TLBTRAP_ENGINE_HARDWARE };
	int fd = tlbtrap_attach_unprobed(getpid(), &hardware, error);
	char *stats = NULL;
	int ret;

	/* A child cannot probe instead: it would be followed too, or spoil the caller's result. */
	if (fd == -EBUSY)
		return tlbtrap_fail(error, EBUSY,
				    "cannot probe the hardware engine from a process that is already attached: start it from an untrapped one");
	if (fd < 0)
		return fd;

	for (int page = 0; page < PROBE_PAGES; page++)
		pages[page * PAGE_BYTES]++;

	ret = tlbtrap_detach(fd, error) ?: tlbtrap_read_stats(fd, &stats, error) ?:
	      tlbtrap_get_counter(stats, "engine.stalls", stalls, error);
	free(stats);
	close(fd);
	return ret;
}

int tlbtrap_probe_engine(unsigned int engine, struct tlbtrap_error *error)
{
	uint64_t stalls = 1;
	int ret = 0;
	char *pages;

	if (engine != TLBTRAP_ENGINE_HARDWARE)
		return 0;

	pages = mmap(NULL, PROBE_PAGES * PAGE_BYTES, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	if (pages == MAP_FAILED)
		return tlbtrap_fail(error, errno, "cannot probe the hardware engine: %m");
	for (int attempt = 0; attempt < PROBE_ATTEMPTS && stalls && !ret; attempt++)
		ret = count_stalls(pages, &stalls, error);
	munmap(pages, PROBE_PAGES * PAGE_BYTES);

	if (ret || !stalls)
		return ret;
	return tlbtrap_fail(error, EOPNOTSUPP,
			    "the hardware engine cannot make progress here: in a probe, translations that the kernel loaded did not stay in the TLB, as happens under emulation; use the precise or the fast engine");
}
