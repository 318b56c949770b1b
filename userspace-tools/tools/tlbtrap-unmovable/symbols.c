// SPDX-License-Identifier: GPL-2.0
/* The kernel's functions, by address. */
#include "unmovable.h"

static struct symbol {
	uint64_t address;
	char *name;
} *symbols;
static size_t count;

static int by_address(const void *a, const void *b)
{
	const struct symbol *one = a, *other = b;

	return (one->address > other->address) - (one->address < other->address);
}

void symbols_load(void)
{
	FILE *file = open_text("/proc/kallsyms");
	struct symbol symbol;
	size_t room = 0;
	char type;

	while (fscanf(file, "%" SCNx64 " %c %ms%*[^\n]", &symbol.address, &type, &symbol.name) == 3) {
		if (!symbol.address || !strchr("tTwW", type)) {
			free(symbol.name);
			continue;
		}
		if (count == room) {
			room = 2 * room + 1024;
			symbols = resize(symbols, room, sizeof(*symbols));
		}
		/* The compiler names a clone NAME.SUFFIX. */
		symbol.name[strcspn(symbol.name, ".")] = '\0';
		symbols[count++] = symbol;
	}
	fclose(file);
	if (!count)
		die("/proc/kallsyms hides its addresses: this needs root, and kernel.kptr_restrict below 2");
	qsort(symbols, count, sizeof(*symbols), by_address);
}

const char *symbol_at(uint64_t address)
{
	size_t low = 0, high = count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (symbols[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? symbols[low - 1].name : "";
}

bool symbol_exists(const char *name)
{
	for (size_t i = 0; i < count; i++) {
		if (!strcmp(symbols[i].name, name))
			return true;
	}
	return false;
}
