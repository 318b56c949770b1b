// SPDX-License-Identifier: GPL-2.0
/*
 * Turns changes to the address space into the emulator's region records.
 * Everything here runs under the mmap lock.
 */
#include <linux/mm.h>

#include "attachment.h"

/* What a direct segment could hold: not files, and not a stack that grows. */
static bool is_region(struct vm_area_struct *vma)
{
	return vma_is_anonymous(vma) && !(vma->vm_flags & VM_GROWSDOWN);
}

static void report(struct tlbtrap_attachment *att, enum emu_region_change change,
		   unsigned long start, unsigned long end)
{
	struct emu_region region = { .start = start, .end = end, .change = change };

	guard(spinlock)(&att->lock);

	region.time_ns = attachment_now(att);
	emu_region(att->emu, &region);
}

void regions_mapped(struct tlbtrap_attachment *att, struct vm_area_struct *vma,
		    enum tlbtrap_region_change change, unsigned long start, unsigned long end)
{
	if (is_region(vma))
		report(att, change == TLBTRAP_REGION_GROWN ? EMU_REGION_GROWN : EMU_REGION_NEW,
		       start, end);
}

void regions_unmapping(struct tlbtrap_attachment *att, unsigned long start, unsigned long end)
{
	footprint_before_unmap(&att->footprint, att->mm, PHYS_PFN(end - start));
	report(att, EMU_REGION_GONE, start, end);
}

/* Replaces the last program's regions, if any, with those that att->mm has. */
void regions_start_program(struct tlbtrap_attachment *att)
{
	VMA_ITERATOR(vmi, att->mm, 0);
	struct vm_area_struct *vma;

	report(att, EMU_REGION_GONE, 0, TASK_SIZE_MAX);
	for_each_vma(vmi, vma)
		regions_mapped(att, vma, TLBTRAP_REGION_NEW, vma->vm_start, vma->vm_end);
}
