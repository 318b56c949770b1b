// SPDX-License-Identifier: GPL-2.0
/*
 * Chooses the marker, by poisoning a page and reading it. CPUID alone is not
 * enough: in a guest, the host's address width decides whether bit 51 faults.
 */
#define pr_fmt(fmt) "tlbtrap: " fmt

#include <linux/cc_platform.h>
#include <linux/mm.h>
#include <linux/mman.h>
#include <linux/uaccess.h>

#include "poison.h"

static const char *reserved_obstacle(void)
{
	/* Ask CPUID, because memory encryption lowers x86_phys_bits. */
	if ((cpuid_eax(0x80000008) & 0xff) > 51)
		return "this CPU has 52 physical address bits, which leaves none reserved";
	if (cc_platform_has(CC_ATTR_MEM_ENCRYPT))
		return "memory encryption uses the high address bits";
	return NULL;
}

static const char *absent_obstacle(void)
{
	if (boot_cpu_has_bug(X86_BUG_L1TF))
		return "on this CPU an absent entry would be open to L1TF";
	return NULL;
}

static const struct {
	const char *name;
	pteval_t bits;
	const char *(*obstacle)(void);
} markers[] = {
	[TLBTRAP_MARKER_RESERVED] = { "reserved", TLBTRAP_RESERVED_BITS, reserved_obstacle },
	[TLBTRAP_MARKER_ABSENT] = { "absent", TLBTRAP_ABSENT_BITS, absent_obstacle },
};

static bool toggle(unsigned long addr, bool poison)
{
	struct tlbtrap_leaf leaf;

	guard(irq)();

	return tlbtrap_find_leaf(current->mm, addr, &leaf) && tlbtrap_set_poison(&leaf, poison);
}

/* Whether a read of a poisoned page traps. If it does, the fault handler removes the poison. */
static bool read_traps(unsigned long addr)
{
	char byte;
	int err;

	if (!toggle(addr, true))
		return false;
	tlbtrap_flush(current->mm, addr, addr + PAGE_SIZE);
	/*
	 * Use a plain load, as a program would. If the host lets bit 51 through, the load
	 * becomes MMIO. For a string instruction, KVM's instruction emulation would walk
	 * again and inject the fault itself.
	 */
	pagefault_disable();
	err = get_user(byte, (char __user *)addr);
	pagefault_enable();
	return !toggle(addr, false) && !err && !byte;
}

static const char *try_marker(enum tlbtrap_marker marker, unsigned long addr)
{
	const char *obstacle = markers[marker].obstacle();
	bool traps;

	if (obstacle)
		return obstacle;

	tlbtrap_marker_bits = markers[marker].bits;
	tlbtrap_get();
	mmap_write_lock(current->mm);
	traps = read_traps(addr);
	mmap_write_unlock(current->mm);
	tlbtrap_put();
	return traps ? NULL : "a read of a poisoned page did not trap";
}

/* No mm may be armed. */
int tlbtrap_choose_marker(enum tlbtrap_marker *marker)
{
	const char *obstacles[ARRAY_SIZE(markers)] = {};
	/*
	 * A guest tries the absent marker first, as it may later move to a host with more
	 * address bits.
	 */
	unsigned int first = boot_cpu_has(X86_FEATURE_HYPERVISOR) ? TLBTRAP_MARKER_ABSENT :
								    TLBTRAP_MARKER_RESERVED;
	unsigned long addr;
	unsigned int i;

	if (!current->mm)
		return -EINVAL;
	addr = vm_mmap(NULL, 0, PAGE_SIZE, PROT_READ, MAP_PRIVATE | MAP_POPULATE, 0);
	if (IS_ERR_VALUE(addr))
		return addr;

	for (i = 0; i < ARRAY_SIZE(markers); i++) {
		enum tlbtrap_marker candidate = (first + i) % ARRAY_SIZE(markers);

		if (*marker != candidate && *marker != TLBTRAP_MARKER_ANY)
			continue;
		obstacles[candidate] = try_marker(candidate, addr);
		if (!obstacles[candidate]) {
			*marker = candidate;
			break;
		}
	}
	vm_munmap(addr, PAGE_SIZE);

	if (i < ARRAY_SIZE(markers))
		return 0;
	for (i = 0; i < ARRAY_SIZE(markers); i++)
		if (obstacles[i])
			pr_err("cannot use the %s marker: %s\n", markers[i].name, obstacles[i]);
	return -EOPNOTSUPP;
}
