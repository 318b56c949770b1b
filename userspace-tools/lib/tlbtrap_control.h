/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Lets a program say which part of its run is to be counted. Copy this file or
 * include it, from C or C++: it needs no other header and no library.
 *
 * The calls act on the counters of all of the attachment's processes; the TLBs
 * and models stay warm. Each returns 0, or a negative value if the caller is
 * not trapped or the kernel lacks tlbtrap, and then does nothing at all.
 */
#ifndef TLBTRAP_CONTROL_H
#define TLBTRAP_CONTROL_H

/*
 * prctl(PR_TLBTRAP_CONTROL, action, 0, 0, 0), with <linux/tlbtrap.h>'s numbers.
 * The C library's wrapper would change errno, and add TLB misses of its own.
 */
static inline int tlbtrap_control_self(long action)
{
#if defined(__linux__) && defined(__x86_64__) && !defined(__ILP32__)
	int result;

	__asm__ __volatile__("xor %%r10, %%r10; xor %%r8, %%r8; syscall"
			     : "=a"(result)
			     : "0"(157 /* SYS_prctl */), "D"(0x544c4243L), "S"(action), "d"(0L)
			     : "rcx", "r8", "r10", "r11", "cc", "memory");
	return result;
#else
	(void)action;
	return -1;
#endif
}

static inline int tlbtrap_start(void)
{
	return tlbtrap_control_self(0);
}

static inline int tlbtrap_stop(void)
{
	return tlbtrap_control_self(1);
}

/* Sets the counters to zero. Counting stays on or off, as it was. */
static inline int tlbtrap_reset(void)
{
	return tlbtrap_control_self(2);
}

#endif /* TLBTRAP_CONTROL_H */
