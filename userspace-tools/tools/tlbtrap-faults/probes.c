// SPDX-License-Identifier: GPL-2.0
/* Loading and attaching the BPF programs, and reading their maps. */
#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <bpf/libbpf.h>

#include "../../common/bpf/embed.h"
#include "faults.h"

#define EAGER_FUNCTION		"paging_populate_range"
#define INITIAL_PID_NAMESPACE	0xeffffffc
#define OPTIMIZER_WAIT_US	200000

__asm__(PROGRAMS_FROM("faults.bpf.o"));

/*
 * The probes see PIDs of the initial namespace, so in another they would follow the wrong
 * process.
 */
static void require_initial_pid_namespace(void)
{
	struct stat namespace;

	if (!stat("/proc/self/ns/pid", &namespace) && namespace.st_ino != INITIAL_PID_NAMESPACE)
		errx(EXIT_FAILURE, "cannot measure from inside a PID namespace: try `tlbtrap vm`");
}

static struct bpf_object *load_programs(void)
{
	struct bpf_object *object;

	libbpf_set_print(NULL);
	object = bpf_object__open_mem(programs_start, programs_size, NULL);
	if (!object || bpf_object__load(object))
		err(EXIT_FAILURE, "cannot load the probes, which need root and CONFIG_BPF_EVENTS");
	return object;
}

/* The compiler names a clone NAME.SUFFIX. A cold part is jumped to, and never called. */
static bool is_copy_of(const char *symbol, const char *function)
{
	size_t length = strlen(function);

	return !strncmp(symbol, function, length) && (!symbol[length] || symbol[length] == '.') &&
	       !strstr(symbol, ".cold");
}

static void attach_population_probe(struct bpf_object *object, const char *symbol, bool on_return)
{
	const char *name = on_return ? "population_returns" : "population_starts";

	if (!bpf_program__attach_kprobe(bpf_object__find_program_by_name(object, name), on_return,
					symbol))
		err(EXIT_FAILURE, "cannot probe %s", symbol);
}

/* Returns the number of copies of @function. */
static int attach_population_probes(struct bpf_object *object, const char *function)
{
	FILE *symbols = fopen("/proc/kallsyms", "re");
	char *line = NULL;
	size_t room = 0;
	int copies = 0;

	if (!symbols)
		err(EXIT_FAILURE, "cannot read /proc/kallsyms");
	/* A line is "ADDRESS TYPE NAME", and then perhaps a tab and a module. */
	while (getline(&line, &room, symbols) > 0) {
		char *symbol = strrchr(line, ' ');

		if (!symbol++)
			continue;
		symbol[strcspn(symbol, "\t\n")] = '\0';
		if (is_copy_of(symbol, function)) {
			attach_population_probe(object, symbol, true);
			attach_population_probe(object, symbol, false);
			copies++;
		}
	}
	free(line);
	fclose(symbols);
	return copies;
}

struct probes probes_attach(const char *population_function)
{
	struct bpf_program *program;
	struct probes probes;

	require_initial_pid_namespace();
	probes.object = load_programs();
	probes.population_probes =
		attach_population_probes(probes.object, population_function ?: EAGER_FUNCTION);
	if (population_function && !probes.population_probes)
		errx(EXIT_FAILURE, "this kernel has no function '%s'", population_function);

	bpf_object__for_each_program(program, probes.object) {
		const char *place = strchr(bpf_program__section_name(program), '/');

		if (place && !bpf_program__attach(program))
			err(EXIT_FAILURE, "cannot probe %s", place + 1);
	}
	/* Wait until the kernel has turned each probe's breakpoint into a much cheaper jump. */
	usleep(OPTIMIZER_WAIT_US);
	return probes;
}

void probes_follow(const struct probes *probes, pid_t pid)
{
	__u32 first = 0;

	if (bpf_map__update_elem(bpf_object__find_map_by_name(probes->object, "target"),
				 &first, sizeof(first), &pid, sizeof(pid), 0))
		err(EXIT_FAILURE, "cannot follow process %d", pid);
}

/* Returns a value for each CPU, which the caller frees. */
static void *read_per_cpu(const struct probes *probes, const char *name, __u32 key, int cpus)
{
	const struct bpf_map *map = bpf_object__find_map_by_name(probes->object, name);
	size_t size = (size_t)cpus * bpf_map__value_size(map);
	void *values = malloc(size);

	if (!values || bpf_map__lookup_elem(map, &key, sizeof(key), values, size, 0))
		err(EXIT_FAILURE, "cannot read the %s", name);
	return values;
}

void probes_finish(const struct probes *probes, struct totals *totals)
{
	int cpus = libbpf_num_possible_cpus();

	*totals = (struct totals){ .population_probes = probes->population_probes };

	/* Events that are still under way have been counted, and will show as lost. */
	probes_follow(probes, 0);
	for (int series = 0; series < NR_SERIES; series++) {
		struct histogram *parts = read_per_cpu(probes, "histograms", series, cpus);

		for (int cpu = 0; cpu < cpus; cpu++)
			histogram_merge(&totals->times[series], &parts[cpu]);
		free(parts);
	}
	for (int counter = 0; counter < NR_COUNTERS; counter++) {
		__u64 *parts = read_per_cpu(probes, "counters", counter, cpus);

		for (int cpu = 0; cpu < cpus; cpu++)
			totals->counters[counter] += parts[cpu];
		free(parts);
	}
}
