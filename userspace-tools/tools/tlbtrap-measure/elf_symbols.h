/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TLBTRAP_ELF_SYMBOLS_H
#define TLBTRAP_ELF_SYMBOLS_H

#include <stdbool.h>
#include <stdint.h>

/* @is_indirect: the function is an IFUNC, which only selects the real code, as for memcpy(). */
typedef void elf_function_fn(void *context, uint64_t file_offset, bool is_indirect);

/* Calls @found for each function of this name. A file that is no 64-bit ELF has none. */
void elf_find_functions(int fd, const char *name, elf_function_fn *found, void *context);

#endif /* TLBTRAP_ELF_SYMBOLS_H */
