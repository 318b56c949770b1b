// SPDX-License-Identifier: GPL-2.0
/*
 * patch_own_code ROUNDS
 *
 * One thread calls a function all the time, and another changes the constant that it returns, as a
 * JIT compiler does. Prints how often the caller ran the old code after it knew of the new.
 */
#include <cpuid.h>
#include <immintrin.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* Three NOPs align the constant of "mov $0, %eax; ret", so that one store changes it. */
static const unsigned char initial[] = { 0x90, 0x90, 0x90, 0xb8, 0, 0, 0, 0, 0xc3 };

static void *code;
static atomic_uint written, seen;
static unsigned int rounds;

static void move_to(int cpu)
{
	cpu_set_t only;

	CPU_ZERO(&only);
	CPU_SET(cpu, &only);
	if (sched_setaffinity(0, sizeof(only), &only))
		exit(1);
}

static void *patch(void *unused)
{
	move_to(1);
	for (unsigned int round = 1; round <= rounds; round++) {
		atomic_store((atomic_uint *)code + 1, round);
		written = round;
		while (seen != round)
			_mm_pause();
	}
	return unused;
}

int main(int argc, char **argv)
{
	unsigned int stale = 0, ignored;
	pthread_t patcher;

	code = mmap(NULL, sizeof(initial), PROT_READ | PROT_WRITE | PROT_EXEC,
		    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (argc != 2 || code == MAP_FAILED)
		return 2;
	rounds = atoi(argv[1]);
	memcpy(code, initial, sizeof(initial));
	if (pthread_create(&patcher, NULL, patch, NULL))
		return 1;
	move_to(0);

	while (seen < rounds) {
		unsigned int known = written;

		/* The architecture asks for a serializing instruction before another CPU's new code. */
		__cpuid(0, ignored, ignored, ignored, ignored);
		stale += ((unsigned int (*)(void))code)() < known;
		seen = known;
		_mm_pause();
	}
	printf("%u\n", stale);
	return 0;
}
