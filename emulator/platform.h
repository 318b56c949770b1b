/* SPDX-License-Identifier: GPL-2.0 */
/*
 * All that the emulator takes from its surroundings. No other file knows
 * whether it is compiled into the module or for a host.
 */
#ifndef TLBTRAP_PLATFORM_H
#define TLBTRAP_PLATFORM_H

#define EMU_MAX_PLUGINS		16

struct emu_model_ops;

#ifdef __KERNEL__

#include <linux/bitops.h>
#include <linux/errno.h>
#include <linux/kernel.h>
#include <linux/math64.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/stdarg.h>
#include <linux/string.h>
#include <linux/types.h>

#define emu_alloc(size)		kvmalloc(size, GFP_KERNEL)
#define emu_zalloc(size)	kvzalloc(size, GFP_KERNEL)
#define emu_free(memory)	kvfree(memory)
#define emu_lowest_bit(word)	__ffs64(word)
#define emu_highest_bit(word)	__fls(word)
#define emu_sqrt(number)	((u64)int_sqrt64(number))
#define emu_mul_div(a, b, c)	mul_u64_u64_div_u64(a, b, c)
#define emu_out_of_line		noinline
#define emu_flatten		__flatten
#define EMU_LIST_IN(list, ops) \
	static const struct emu_model_ops *const emu_listed_##ops __used __section(list) = &(ops)
/* For the models that are built apart from the tree. */
#define EMU_EXPORT(symbol)	EXPORT_SYMBOL_GPL(symbol)

/* In kmod/plugins.c. */
const struct emu_model_ops *emu_plugin_get(u32 index);
void emu_plugin_put(const struct emu_model_ops *ops);
int emu_plugin_register(const struct emu_model_ops *ops, struct module *owner);
void emu_plugin_unregister(const struct emu_model_ops *ops);

/* Plug-ins run only when named, because one may have been loaded for another user's run. */
#define EMU_PLUGINS_ARE_WANTED	false

#else

#include <errno.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef int8_t s8;
typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
/* As in the kernel, so that "%llu" is right on both sides. */
typedef unsigned long long u64;
typedef long long s64;

#define emu_alloc(size)		malloc(size)
#define emu_zalloc(size)	calloc(1, size)
#define emu_free(memory)	free(memory)
#define emu_lowest_bit(word)	__builtin_ctzll(word)
#define emu_highest_bit(word)	(63 - __builtin_clzll(word))
#define emu_mul_div(a, b, c)	((u64)((emu_u128)(a) * (b) / (c)))

/* Rounds down. Avoids libm, which every tool built with a model file would have to link. */
static inline u64 emu_sqrt(u64 number)
{
	u64 root = 0;

	for (u64 bit = 1ULL << 31; bit; bit >>= 1)
		if ((root | bit) * (root | bit) <= number)
			root |= bit;
	return root;
}

/* The module's build checks the format strings. */
#ifndef __printf
#define __printf(...)
#endif

/* Keeps a rare path out of line, so that the common path need not save registers for it. */
#define emu_out_of_line		__attribute_noinline__
/* Inlines everything that the function calls, because a return is expensive under TCG. */
#define emu_flatten		__attribute__((__flatten__))

#define EMU_LIST_IN(list, ops) \
	[[gnu::used, gnu::section(list)]] \
	static const struct emu_model_ops *const emu_listed_##ops = &(ops)
/* Exports nothing on a host. The declaration only consumes the semicolon. */
#define EMU_EXPORT(symbol)	struct emu_exported_##symbol

#ifndef ARRAY_SIZE
#define ARRAY_SIZE(array)	(sizeof(array) / sizeof(*(array)))
#endif

/* The models from outside the tree that were linked in, which may be none. */
extern const struct emu_model_ops *const __start_emu_plugins[], *const __stop_emu_plugins[];
#pragma weak __start_emu_plugins
#pragma weak __stop_emu_plugins

static inline const struct emu_model_ops *emu_plugin_get(u32 index)
{
	return index < __stop_emu_plugins - __start_emu_plugins ? __start_emu_plugins[index] : NULL;
}

#define emu_plugin_put(ops)	((void)(ops))
#define EMU_PLUGINS_ARE_WANTED	true

#endif /* __KERNEL__ */

#define emu_u128	__uint128_t

/* EMU_MODEL() ends a model's file. EMU_PLUGIN is defined if the file is built out of tree. */
#if !defined(EMU_PLUGIN)
#define EMU_MODEL(ops)	EMU_LIST_IN("emu_models", ops)
#elif !defined(__KERNEL__)
#define EMU_MODEL(ops)	EMU_LIST_IN("emu_plugins", ops)
#else
#include <linux/device.h>
#define emu_plugin_add(ops)	emu_plugin_register(ops, THIS_MODULE)
#define EMU_MODEL(ops)	module_driver(ops, emu_plugin_add, emu_plugin_unregister)
MODULE_DESCRIPTION("A model of MMU hardware for tlbtrap");
MODULE_LICENSE("GPL");
#endif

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
