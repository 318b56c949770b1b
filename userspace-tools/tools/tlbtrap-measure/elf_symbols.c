// SPDX-License-Identifier: GPL-2.0
/*
 * Finds functions by name in a file that the measured program chose, and may be changing. So the
 * file is read piece by piece, and never mapped. Not every system can link libelf statically.
 */
#include <elf.h>
#include <string.h>
#include <unistd.h>

#include "elf_symbols.h"

#define SYMBOLS_AT_ONCE	256
#define CHUNK_BYTES	65536

struct search {
	int fd;
	const char *name;
	size_t length;
	Elf64_Ehdr head;
	elf_function_fn *found;
	void *context;
	/* The part of the table of names that was read last. */
	uint64_t chunk_start;
	uint64_t chunk_length;
	char chunk[CHUNK_BYTES];
};

static bool read_at(const struct search *search, void *to, size_t size, uint64_t offset)
{
	return pread(search->fd, to, size, offset) == (ssize_t)size;
}

static bool read_section(const struct search *search, uint32_t index, Elf64_Shdr *section)
{
	return index < search->head.e_shnum &&
	       read_at(search, section, sizeof(*section),
		       search->head.e_shoff + index * sizeof(*section));
}

/* A version may follow the name, after an "@". */
static bool is_name_at(struct search *search, uint64_t offset)
{
	const char *text;

	if (offset - search->chunk_start + search->length >= search->chunk_length ||
	    offset < search->chunk_start) {
		ssize_t got;

		search->chunk_start = offset - offset % (CHUNK_BYTES / 2);
		got = pread(search->fd, search->chunk, CHUNK_BYTES, search->chunk_start);
		search->chunk_length = got > 0 ? got : 0;
	}
	if (offset - search->chunk_start + search->length >= search->chunk_length)
		return false;
	text = search->chunk + (offset - search->chunk_start);
	return !memcmp(text, search->name, search->length) &&
	       (!text[search->length] || text[search->length] == '@');
}

static void report(const struct search *search, const Elf64_Sym *symbol)
{
	Elf64_Phdr segment;

	for (uint32_t i = 0; i < search->head.e_phnum; i++)
		if (read_at(search, &segment, sizeof(segment),
			    search->head.e_phoff + i * sizeof(segment)) &&
		    segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
		    symbol->st_value - segment.p_vaddr < segment.p_filesz)
			search->found(search->context,
				      symbol->st_value - segment.p_vaddr + segment.p_offset,
				      ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC);
}

static void search_table(struct search *search, const Elf64_Shdr *table)
{
	uint64_t count = table->sh_size / sizeof(Elf64_Sym);
	Elf64_Sym symbols[SYMBOLS_AT_ONCE];
	Elf64_Shdr names;

	if (!read_section(search, table->sh_link, &names))
		return;
	for (uint64_t done = 0; done < count; done += SYMBOLS_AT_ONCE) {
		size_t now = count - done < SYMBOLS_AT_ONCE ? count - done : SYMBOLS_AT_ONCE;

		if (!read_at(search, symbols, now * sizeof(*symbols),
			     table->sh_offset + done * sizeof(*symbols)))
			return;
		for (const Elf64_Sym *symbol = symbols; symbol < symbols + now; symbol++)
			if (symbol->st_shndx != SHN_UNDEF &&
			    ELF64_ST_TYPE(symbol->st_info) != STT_OBJECT &&
			    is_name_at(search, names.sh_offset + symbol->st_name))
				report(search, symbol);
	}
}

void elf_find_functions(int fd, const char *name, elf_function_fn *found, void *context)
{
	/* Static, so that this buffer is faulted in before the program takes any frame. */
	static struct search search;
	Elf64_Shdr section, table = {};

	search = (struct search){ fd, name, strlen(name), .found = found, .context = context };
	if (!read_at(&search, &search.head, sizeof(search.head), 0) ||
	    memcmp(search.head.e_ident, ELFMAG, SELFMAG) ||
	    search.head.e_ident[EI_CLASS] != ELFCLASS64)
		return;
	/* The full table, if the file has one, has the dynamic symbols too. */
	for (uint32_t i = 0; read_section(&search, i, &section); i++)
		if (section.sh_type == SHT_SYMTAB || (section.sh_type == SHT_DYNSYM && !table.sh_type))
			table = section;
	search_table(&search, &table);
}
