// SPDX-License-Identifier: GPL-2.0
/*
 * BadgerTrap's own engine. A trap unpoisons the entry, touches the page so that the real
 * TLB loads it, and poisons it again. The CPU then decides when the next walk comes.
 *
 * That works only if user mode can use a translation that the kernel loaded. Where user
 * mode cannot, the page is left unpoisoned for one instruction, so the program never hangs.
 */
#include <linux/moduleparam.h>
#include <linux/uaccess.h>
#include <asm/cpuid.h>
#include <asm/futex.h>

#include "real_tlb.h"
#include "trap.h"

/* An interrupt or a migration can cost the TLB entry once or twice, but not every time. */
#define REPEATS_BEFORE_STALL	3

static bool skip_tlb_probe;
module_param(skip_tlb_probe, bool, 0644);
MODULE_PARM_DESC(skip_tlb_probe, "For testing the hardware engine where the TLB is no real one");

/*
 * Returns why the engine cannot work on this machine, NULL if it can, or an error pointer. The TLB
 * is probed each time, because a VM can move to another host. *@probed says whether the probe ran.
 */
const char *hardware_obstacle(bool *probed)
{
	if (boot_cpu_has(X86_FEATURE_PTI))
		return "with page-table isolation the kernel cannot load user mode's TLB; boot with pti=off, or use another engine";
	if (boot_cpu_has(X86_FEATURE_HYPERVISOR) && hypervisor_cpuid_base("TCGTCGTCGTCG", 0))
		return "QEMU's emulator (TCG) has separate TLBs for the kernel and user mode; use another engine";
	*probed = !READ_ONCE(skip_tlb_probe);
	return *probed ? real_tlb_doubt() : NULL;
}

/* Only a fetch loads the instruction TLB, and a read of a device can change it. */
static bool can_load(const struct trap *trap)
{
	return trap->miss.access != EMU_FETCH && !(trap->leaf.val & (_PAGE_PCD | _PAGE_PWT));
}

/*
 * Makes the same kind of access as the program, and returns false if that is forbidden. A
 * write must leave the entry dirty, or the CPU would walk again to set the dirty bit.
 */
static bool load(const struct trap *trap)
{
	u32 __user *word = (u32 __user *)ALIGN_DOWN(trap->miss.va, sizeof(u32));
	u32 value;
	int err;

	pagefault_disable();
	if (trap->write)
		err = futex_atomic_cmpxchg_inatomic(&value, word, 0, 0);
	else
		err = get_user(value, word);
	pagefault_enable();
	return !err;
}

void hardware_resolve(struct trap *trap)
{
	struct tlbtrap_process *process = trap->process;
	struct progress *progress = trap->progress;
	unsigned long page = trap_page(trap);
	struct emu_page none;
	bool stalled = false;

	residency_enter_instruction(trap);
	if (!can_load(trap)) {
		process_count(process, TRAPS_UNWATCHED);
		return;
	}

	if (progress_needs(progress, page)) {
		process_count(process, TRAPS_REPEATED);
		stalled = ++progress->repeats >= REPEATS_BEFORE_STALL;
		if (stalled)
			process_count(process, STALLS);
	} else {
		trap_model(trap, &none);
		progress_need(progress, page);
	}

	/* A forbidden access has to get past the poison, to reach its real fault. */
	if ((stalled || !load(trap)) && progress_spare(progress, page))
		process_count(process, SPARED_EVICTIONS);
	else
		tlbtrap_set_poison(&trap->leaf, true);
}
