// SPDX-License-Identifier: GPL-2.0
/* /proc/contiguitas, and the tunables in /proc/sys/vm/contiguitas. */
#include <linux/proc_fs.h>
#include <linux/seq_file.h>
#include <linux/sysctl.h>

#include "contiguitas.h"

struct contiguitas_tunables contiguitas_tunables = {
	.resize = 1,
	.interval_ms = 1000,
	.threshold = { [UNMOVABLE] = PRESSURE_PERCENT, [MOVABLE] = 10 * PRESSURE_PERCENT },
	.expand = { [UNMOVABLE] = 20, [MOVABLE] = 5 },
	.shrink = { [UNMOVABLE] = 100, [MOVABLE] = 125 },
	.max_step = 4,
	.headroom = 6,
	.deadline_ms = 3000,
};

#define TUNABLE(name, field, least, most) {			\
	.procname = name,					\
	.data = &contiguitas_tunables.field,			\
	.maxlen = sizeof(unsigned int),				\
	.mode = 0644,						\
	.proc_handler = proc_douintvec_minmax,			\
	.extra1 = &(unsigned int){ least },			\
	.extra2 = &(unsigned int){ most },			\
}

static int run_round_handler(const struct ctl_table *table, int write,
			     void *buffer, size_t *lenp, loff_t *ppos)
{
	struct ctl_table number = *table;
	int one, ret;

	number.data = &one;
	ret = write ? proc_dointvec_minmax(&number, write, buffer, lenp, ppos) : -EPERM;
	return ret ?: resizer_run_round();
}

/* The limits keep Algorithm 1's products within 64 bits, up to a petabyte. */
static struct ctl_table tunables[] = {
	TUNABLE("resize", resize, 0, 1),
	TUNABLE("interval_ms", interval_ms, 10, 60 * MSEC_PER_SEC),
	TUNABLE("threshold_unmovable", threshold[UNMOVABLE], 1, 100 * PRESSURE_PERCENT),
	TUNABLE("threshold_movable", threshold[MOVABLE], 1, 100 * PRESSURE_PERCENT),
	TUNABLE("c_ue", expand[UNMOVABLE], 0, FACTOR_ONE),
	TUNABLE("c_me", expand[MOVABLE], 0, FACTOR_ONE),
	TUNABLE("c_us", shrink[UNMOVABLE], 0, FACTOR_ONE),
	TUNABLE("c_ms", shrink[MOVABLE], 0, FACTOR_ONE),
	TUNABLE("max_step_blocks", max_step, 1, 1024),
	TUNABLE("headroom_percent", headroom, 0, 40),
	TUNABLE("deadline_ms", deadline_ms, 10, 300 * MSEC_PER_SEC),
	{
		.procname = "run_round",
		.maxlen = sizeof(int),
		.mode = 0200,
		.proc_handler = run_round_handler,
		.extra1 = SYSCTL_ONE,
		.extra2 = SYSCTL_ONE,
	},
};

static const char *const side_names[NR_SIDES] = { "unmovable", "movable" };

static const char *const stat_names[NR_CONTIGUITAS_STATS] = {
	[GAINED_BLOCKS]		= "gained_blocks",
	[GAINED_APART]		= "gained_apart",
	[FAILED_OCCUPIED]	= "failed.occupied",
	[FAILED_NO_ROOM]	= "failed.no_room",
	[FAILED_TIMEOUT]	= "failed.timeout",
	[FAILED_HOTPLUG]	= "failed.hotplug",
	[WAITS]			= "waits",
	[WAITS_IN_VAIN]		= "waits_in_vain",
	[SPILLED_PAGES]		= "spilled_pages",
};

static void show_value(struct seq_file *m, int nid, int side, const char *key, u64 value)
{
	seq_printf(m, "node%d.%s.%s %llu\n", nid, side_names[side], key, value);
}

static void show_region(struct seq_file *m, int nid, int side)
{
	struct contiguitas_region *region = region_of(nid, side);
	struct region_size size = region_size(nid, side);

	show_value(m, nid, side, "pages", size.present);
	show_value(m, nid, side, "free_pages", size.free);
	show_value(m, nid, side, "pressure", pressure_now(nid, side));
	show_value(m, nid, side, "stalled_us", pressure_stalled_ns(region) / NSEC_PER_USEC);
	for (int stat = 0; stat < NR_CONTIGUITAS_STATS; stat++)
		show_value(m, nid, side, stat_names[stat], region_stat(region, stat));
}

static int contiguitas_show(struct seq_file *m, void *unused)
{
	int nid;

	seq_printf(m, "block_pages %lu\n", block_pages());
	for_each_split_node(nid) {
		/* This reveals nothing new: /proc/zoneinfo shows it to everyone. */
		seq_printf(m, "node%d.boundary_pfn %lu\n", nid, movable_zone_of(nid)->zone_start_pfn);
		for (int side = 0; side < NR_SIDES; side++)
			show_region(m, nid, side);
	}
	return 0;
}

static int __init contiguitas_interface_init(void)
{
	if (contiguitas_enabled) {
		proc_create_single("contiguitas", 0444, NULL, contiguitas_show);
		register_sysctl_init("vm/contiguitas", tunables);
	}
	return 0;
}
fs_initcall(contiguitas_interface_init);
