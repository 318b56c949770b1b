// SPDX-License-Identifier: GPL-2.0
/*
 * A pool is a file in a tmpfs of its own, which is mounted nowhere. Unlike anonymous
 * memory, it gets huge pages whatever the THP mode is, and fallocate() takes them without
 * clearing them, which under TCG would be nearly all of the cost.
 */
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/mount.h>

#include "fragment.h"

int private_tmpfs(bool huge)
{
	int context = syscall(SYS_fsopen, "tmpfs", FSOPEN_CLOEXEC), root;

	if (context < 0)
		die("cannot make a tmpfs: %m");
	if (huge && syscall(SYS_fsconfig, context, FSCONFIG_SET_STRING, "huge", "always", 0))
		die("this kernel has no transparent huge pages");
	if (syscall(SYS_fsconfig, context, FSCONFIG_SET_STRING, "size", "100%", 0) ||
	    syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		die("cannot make a tmpfs: %m");
	root = syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0);
	if (root < 0)
		die("cannot make a tmpfs: %m");
	close(context);
	return root;
}

static int create_file(bool huge)
{
	int root = private_tmpfs(huge), fd = openat(root, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);

	if (fd < 0)
		die("cannot make a file in a tmpfs: %m");
	close(root);
	return fd;
}

static uint64_t pool_bytes(const struct pool *pool)
{
	return pool->units * pool->unit_pages * PAGE_BYTES;
}

struct pool pool_take(uint64_t unit_pages, uint64_t units)
{
	struct pool pool = { .fd = -1, .unit_pages = unit_pages, .units = units };

	if (!units)
		return pool;
	pool.kept = memset(resize(NULL, units, sizeof(bool)), 0, units * sizeof(bool));
	pool.fd = create_file(unit_pages > 1);
	if (fallocate(pool.fd, 0, 0, pool_bytes(&pool)))
		die("cannot take the free memory: %m");
	pool.base = mmap(NULL, pool_bytes(&pool), PROT_READ, MAP_SHARED, pool.fd, 0);
	if (pool.base == MAP_FAILED)
		die("cannot map the free memory: %m");
	/* Otherwise khugepaged could rejoin the pages of a huge page that has been split. */
	madvise(pool.base, pool_bytes(&pool), MADV_NOHUGEPAGE);
	return pool;
}

void pool_punch(const struct pool *pool, uint64_t first_page, uint64_t pages)
{
	if (fallocate(pool->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
		      first_page * PAGE_BYTES, pages * PAGE_BYTES))
		die("cannot free memory: %m");
}

uint32_t *shuffled(uint64_t count, uint64_t *seed)
{
	uint32_t *order = resize(NULL, count, sizeof(*order));

	for (uint64_t i = 0; i < count; i++) {
		uint64_t other = scale_down(next_random(seed), i + 1);

		order[i] = i;
		order[i] = order[other];
		order[other] = i;
	}
	return order;
}

void pool_release(struct pool *pool, uint64_t *seed)
{
	uint32_t *order;

	if (!pool->units)
		return;
	order = seed ? shuffled(pool->units, seed) : NULL;
	munmap(pool->base, pool_bytes(pool));
	/* A free list is a stack, so going backwards leaves it much as it was. */
	for (uint64_t i = pool->units; i--;) {
		uint64_t unit = order ? order[i] : i;

		if (!pool->kept[unit])
			pool_punch(pool, unit * pool->unit_pages, pool->unit_pages);
	}
	free(pool->kept);
	free(order);
}
