// SPDX-License-Identifier: GPL-2.0
/* Takes the library through an attachment's life, built against its installed header. */
#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <linux/paging_policy.h>
#include <tlbtrap.h>

#define PAGES 8192

static char table[PAGES][4096];

static void touch_table(void)
{
	for (int page = 0; page < PAGES; page++)
		__atomic_fetch_add(table[page], 1, __ATOMIC_RELAXED);
}

static uint64_t counter(int fd, const char *key)
{
	uint64_t value;
	char *stats;

	assert(!tlbtrap_read_stats(fd, &stats, NULL));
	assert(!tlbtrap_get_counter(stats, key, &value, NULL));
	free(stats);
	return value;
}

static void check_attachment(void)
{
	static const char *const models[] = { "range", "spot:name=small,entries=8", NULL };
	struct tlbtrap_options options = { .models = models };
	struct tlbtrap_error error;
	uint64_t walks;
	int fd;

	fd = tlbtrap_attach(getpid(), &options, &error);
	assert(fd >= 0);
	assert(tlbtrap_attach(getpid(), NULL, &error) == -EBUSY);
	assert(strstr(error.message, "already attached"));

	touch_table();
	assert(counter(fd, "tlb.walks") >= PAGES);
	assert(counter(fd, "small.unpredicted") > 0);
	assert(tlbtrap_wait(fd, 0, NULL) == 0);

	assert(!tlbtrap_detach(fd, NULL));
	assert(!tlbtrap_detach(fd, NULL));
	assert(tlbtrap_wait(fd, -1, NULL) == 1);
	walks = counter(fd, "tlb.walks");
	touch_table();
	assert(counter(fd, "tlb.walks") == walks);
	assert(counter(fd, "footprint.pages") >= PAGES);

	close(fd);
	assert(tlbtrap_wait(fd, -1, NULL) == -EBADF);
	assert(tlbtrap_wait(-1, -1, NULL) == -EBADF);
}

static void check_control_and_views(void)
{
	struct tlbtrap_options options = {
		.flags = TLBTRAP_STOPPED,
		.engine = tlbtrap_find_engine("fast", NULL),
	};
	int fd = tlbtrap_attach(getpid(), &options, NULL);
	char *config;

	touch_table();
	assert(counter(fd, "tlb.walks") == 0);
	assert(!tlbtrap_control(fd, TLBTRAP_START, NULL));
	touch_table();
	assert(!tlbtrap_control(fd, TLBTRAP_STOP, NULL));
	assert(counter(fd, "tlb.walks") >= PAGES);
	assert(!tlbtrap_control(fd, TLBTRAP_RESET, NULL));
	assert(counter(fd, "tlb.walks") == 0);
	assert(tlbtrap_control(fd, 3, NULL) == -EINVAL);

	assert(!tlbtrap_read_view(fd, TLBTRAP_VIEW_CONFIG, &config, NULL));
	assert(strstr(config, "engine fast\n"));
	free(config);
	assert(tlbtrap_read_view(fd, 99, &config, NULL) == -EINVAL);
	assert(!strcmp(tlbtrap_engine_name(options.engine), "fast") && !tlbtrap_engine_name(3));

	assert(!tlbtrap_detach(fd, NULL));
	assert(tlbtrap_control(fd, TLBTRAP_START, NULL) == -ESRCH);
	close(fd);
}

static void check_keys_match_whole(void)
{
	const char *stats = "traps.raced 1\ntraps 18446744073709551615\n";
	uint64_t value;

	assert(!tlbtrap_get_counter(stats, "traps", &value, NULL) && value == UINT64_MAX);
	assert(tlbtrap_get_counter(stats, "raced", &value, NULL) == -ENOENT);
}

static void check_paging(void)
{
	struct tlbtrap_error error;

	assert(!tlbtrap_set_paging("ca", NULL));
	assert(prctl(PR_GET_PAGING_POLICY, 0UL, 0UL, 0UL, 0UL) == PAGING_POLICY_CA);
	assert(tlbtrap_set_paging("nosuch", &error) == -EINVAL);
	assert(strstr(error.message, "default, ca"));
}

int main(void)
{
	check_attachment();
	check_control_and_views();
	check_keys_match_whole();
	check_paging();
	return 0;
}
