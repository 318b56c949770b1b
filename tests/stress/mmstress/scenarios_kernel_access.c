// SPDX-License-Identifier: GPL-2.0
/* Scenarios in which the kernel uses the memory: through its address, or by pinning it. */
#include <fcntl.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "scenario.h"

/* A second zram device, as the first is for swap. */
#define DISK		"/dev/zram1"
#define DISK_STAT	"/sys/block/zram1/stat"

static long futex(char *word, int operation, uint32_t value, long value2, char *word2,
		  uint32_t value3)
{
	return syscall(SYS_futex, word, operation, value, value2, word2, value3);
}

/* The kernel flips the lowest bit with page faults off. A shared futex is pinned first. */
static void flip_through_futex(char *word, int private)
{
	uint32_t before = *(uint32_t *)word;

	evict();
	must(!futex(word, FUTEX_WAKE_OP | private, 1, 1, word,
		    FUTEX_OP(FUTEX_OP_XOR, 1, FUTEX_OP_CMP_EQ, 0)));
	expect_equal(*(uint32_t *)word, before ^ 1);
	*(uint32_t *)word = before;
}

static void through_futex(struct area area)
{
	/* Backwards, since a huge page is poisoned only while another one is resident. */
	for (size_t at = area.size; at; at -= area.size / 4) {
		flip_through_futex(area.start + at - PAGE, 0);
		flip_through_futex(area.start + area.size - at, FUTEX_PRIVATE_FLAG);
	}
}

static void through_process_vm(struct area area)
{
	struct area copy = anonymous(area.size, PAGE);
	struct iovec local = { copy.start, copy.size }, remote = { area.start, area.size };

	must(process_vm_readv(getpid(), &local, 1, &remote, 1, 0) == (ssize_t)area.size);
	copy.tag = area.tag;
	check(copy);

	memset(area.start, 0, area.size);
	must(process_vm_writev(getpid(), &local, 1, &remote, 1, 0) == (ssize_t)area.size);
	check(area);
	unmap(copy);
}

static void through_direct_io(struct area area)
{
	long reads = number_in(DISK_STAT, ""), pins = vmstat("nr_foll_pin_acquired");
	int fd = open(DISK, O_RDWR | O_DIRECT);

	must(fd >= 0 && pwrite(fd, area.start, area.size, 0) == (ssize_t)area.size);
	memset(area.start, 0, area.size);
	must(pread(fd, area.start, area.size, 0) == (ssize_t)area.size);
	close(fd);
	check(area);

	write_file("/proc/sys/vm/stat_refresh", "1");
	expect(number_in(DISK_STAT, "") > reads);
	expect((vmstat("nr_foll_pin_acquired") - pins) * PAGE >= 2 * area.size);
}

void use_through_gup(struct area area)
{
	through_direct_io(area);
	through_process_vm(area);
	through_futex(area);
}

static void on_each_kind(void (*use)(struct area area))
{
	struct area small = anonymous(SMALL_AREA, PAGE), huge = anonymous(HUGE_AREA, HUGE_PAGE);
	struct area shared = map(SMALL_AREA, MAP_SHARED, -1);

	fill(&shared);
	use(small);
	use(shared);
	use(huge);
	happened();
	verify(small, PAGE);
	verify(shared, PAGE);
	verify(huge, HUGE_PAGE);
}

SCENARIO(direct_io)
{
	on_each_kind(through_direct_io);
}

SCENARIO(process_vm)
{
	on_each_kind(through_process_vm);
}

SCENARIO(futex)
{
	on_each_kind(through_futex);
}

static void *wait_on(void *word)
{
	must(!futex(word, FUTEX_WAIT, *(uint32_t *)word, 0, NULL, 0));
	return NULL;
}

/* The waiter's key must be the waker's, though the entry is poisoned for only one of them. */
static void wake_a_waiter(struct area area)
{
	pthread_t waiter;

	expect(!pthread_create(&waiter, NULL, wait_on, area.start));
	wait_until((check(area), futex(area.start, FUTEX_WAKE, 1, 0, NULL, 0) == 1));
	expect(!pthread_join(waiter, NULL));
}

SCENARIO(futex_wait)
{
	on_each_kind(wake_a_waiter);
}

SCENARIO(kernel_copy)
{
	struct area source = anonymous(SMALL_AREA, PAGE), target = map(SMALL_AREA, MAP_PRIVATE, -1);
	int fd = memory_file(0, 0);

	evict();
	control(TLBTRAP_RESET);
	must(pwrite(fd, source.start, source.size, 0) == (ssize_t)source.size);
	must(pread(fd, target.start, target.size, 0) == (ssize_t)target.size);
	control(TLBTRAP_STOP);
	expect(counter(stats_of(getpid()), "tlb.kernel_walks") * PAGE >= source.size + target.size);
	/* Our own few, on the stack and the like, leave no room for the kernel's. */
	expect(counter(stats_of(getpid()), "tlb.walks") * PAGE < source.size);
	target.tag = source.tag;
	verify(source, PAGE);
	verify(target, PAGE);
}
