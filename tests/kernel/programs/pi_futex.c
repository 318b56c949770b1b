// SPDX-License-Identifier: GPL-2.0
/*
 * Waits for a PI futex whose owner dies. The kernel then repairs the futex word with
 * interrupts off, and retries until it can, by which time its page is poisoned.
 */
#include <err.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PAGE	4096
#define ROUNDS	20

static unsigned int futex[PAGE / sizeof(int)] __attribute__((aligned(PAGE)));
static char ballast[1024 * PAGE];

static void *own_and_die(void *unused)
{
	__atomic_store_n(futex, gettid(), __ATOMIC_RELEASE);
	while (!(__atomic_load_n(futex, __ATOMIC_ACQUIRE) & FUTEX_WAITERS))
		usleep(1000);
	for (size_t at = 0; at < sizeof(ballast); at += PAGE)
		__atomic_store_n(ballast + at, 1, __ATOMIC_RELAXED);
	return unused;
}

int main(void)
{
	for (int round = 0; round < ROUNDS; round++) {
		pthread_t owner;

		futex[0] = 0;
		if (pthread_create(&owner, NULL, own_and_die, NULL))
			errx(1, "pthread_create");
		while (!__atomic_load_n(futex, __ATOMIC_ACQUIRE))
			usleep(1000);
		if (syscall(SYS_futex, futex, FUTEX_LOCK_PI_PRIVATE, 0, NULL) ||
		    syscall(SYS_futex, futex, FUTEX_UNLOCK_PI_PRIVATE))
			err(1, "futex");
		pthread_join(owner, NULL);
	}
	puts("inherited");
	return 0;
}
