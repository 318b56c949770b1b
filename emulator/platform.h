/* SPDX-License-Identifier: GPL-2.0 */
/*
 * All that the emulator takes from its surroundings. No other file knows
 * whether it is compiled into the module or for a host.
 */
#ifndef TLBTRAP_PLATFORM_H
#define TLBTRAP_PLATFORM_H

#ifdef __KERNEL__

#include <linux/bitops.h>
#include <linux/errno.h>
#include <linux/kernel.h>
#include <linux/slab.h>
#include <linux/stdarg.h>
#include <linux/string.h>
#include <linux/types.h>

#define emu_alloc(size)		kvmalloc(size, GFP_KERNEL)
#define emu_zalloc(size)	kvzalloc(size, GFP_KERNEL)
#define emu_free(memory)	kvfree(memory)
#define emu_lowest_bit(word)	__ffs64(word)
#define emu_highest_bit(word)	__fls(word)
#define emu_out_of_line		noinline

#else

#include <errno.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
/* As in the kernel, so that "%llu" is right on both sides. */
typedef unsigned long long u64;

#define emu_alloc(size)		malloc(size)
#define emu_zalloc(size)	calloc(1, size)
#define emu_free(memory)	free(memory)
#define emu_lowest_bit(word)	__builtin_ctzll(word)
#define emu_highest_bit(word)	(63 - __builtin_clzll(word))

/* The module's build checks the format strings. */
#ifndef __printf
#define __printf(...)
#endif

/* Keeps a rare path from costing the usual one its registers. */
#define emu_out_of_line		__attribute_noinline__

#ifndef ARRAY_SIZE
#define ARRAY_SIZE(array)	(sizeof(array) / sizeof(*(array)))
#endif

#endif /* __KERNEL__ */

/* Lets the host's sanitizer tell apart objects that share one allocation. */
#if defined(__SANITIZE_ADDRESS__) && !defined(__KERNEL__)
#include <sanitizer/asan_interface.h>
#define EMU_REDZONE			32
#define emu_mark_redzone(memory)	ASAN_POISON_MEMORY_REGION(memory, EMU_REDZONE)
#else
#define EMU_REDZONE			0
#define emu_mark_redzone(memory)	((void)(memory))
#endif

#endif /* TLBTRAP_PLATFORM_H */
