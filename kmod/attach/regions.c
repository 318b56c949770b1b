// SPDX-License-Identifier: GPL-2.0
/*
 * Turns changes to the address space into the emulator's region records.
 * Everything here runs under the mmap lock.
 */
#include <linux/dcache.h>
#include <linux/hugetlb_inline.h>
#include <linux/mm.h>

#include "process.h"
#include "trap/audit.h"

static void report(struct tlbtrap_process *process, struct emu_region *region)
{
	struct emu_event event = { .type = EMU_EVENT_REGION, .region = region };

	guard(process)(process);

	region->time_ns = attachment_now(process->att);
	event.time_ns = region->time_ns;
	emu_region(process->emu, region);
	process_record(process, &event);
}

static void report_gone(struct tlbtrap_process *process, unsigned long start, unsigned long end)
{
	struct emu_region region = { .start = start, .end = end, .change = EMU_REGION_GONE };

	report(process, &region);
}

static enum emu_region_kind kind_of(struct vm_area_struct *vma, unsigned long start)
{
	const struct mm_struct *mm = vma->vm_mm;

	if (is_vm_hugetlb_page(vma) && !(vma->vm_flags & VM_MAYSHARE))
		return EMU_REGION_ANONYMOUS;
	if (!vma_is_anonymous(vma))
		return EMU_REGION_NAMED;
	if (vma->vm_flags & VM_GROWSDOWN)
		return EMU_REGION_STACK;
	/* brk() moves mm->brk only after it has mapped the new part. */
	if (vma->vm_end > mm->start_brk && start <= PAGE_ALIGN(mm->brk))
		return EMU_REGION_HEAP;
	return EMU_REGION_ANONYMOUS;
}

static const char *name_of(struct vm_area_struct *vma, char buffer[EMU_NAME_MAX])
{
	const char *name = NULL;

	if (vma->vm_file) {
		/*
		 * On overlayfs, f_path is the path in the layer, so use the path that the
		 * user sees.
		 */
		name = d_path(file_user_path(vma->vm_file), buffer, EMU_NAME_MAX);
		return IS_ERR(name) ? "[file with too long a path]" : name;
	}
	if (vma->vm_ops->name)
		name = vma->vm_ops->name(vma);
	return name ?: "[special]";
}

/* A stack's growth is not reported, so its region includes the gap below it. */
static unsigned long with_room_to_grow(struct vm_area_struct *vma, unsigned long start)
{
	VMA_ITERATOR(vmi, vma->vm_mm, start);
	struct vm_area_struct *below;

	if (!(vma->vm_flags & VM_GROWSDOWN) || start != vma->vm_start)
		return start;
	below = vma_prev(&vmi);
	return below ? below->vm_end : 0;
}

static void report_mapped(struct tlbtrap_process *process, struct vm_area_struct *vma,
			  enum emu_region_change change, unsigned long start, unsigned long end)
{
	struct emu_region region = {
		.start = with_room_to_grow(vma, start),
		.end = end,
		.change = change,
		.kind = kind_of(vma, start),
	};

	if (region.kind == EMU_REGION_NAMED) {
		region.name = name_of(vma, process->path_buffer);
		region.file_offset = PFN_PHYS(vma->vm_pgoff) + (start - vma->vm_start);
	}
	report(process, &region);
	start_at_note_mapping(process->att, vma);
}

void regions_mapped(struct tlbtrap_process *process, struct vm_area_struct *vma,
		    enum tlbtrap_region_change change, unsigned long start, unsigned long end)
{
	report_mapped(process, vma,
		      change == TLBTRAP_REGION_GROWN ? EMU_REGION_GROWN : EMU_REGION_NEW, start, end);
}

void regions_unmapping(struct tlbtrap_process *process, struct maple_tree *vmas,
		       unsigned long start, unsigned long end)
{
	audit_range(process, start, end);
	footprint_before_unmap(process->footprint, process->mm, vmas, PHYS_PFN(end - start));
	report_gone(process, start, end);
}

/* Replaces the last program's regions, if any, with those that process->mm has. */
void regions_start_program(struct tlbtrap_process *process)
{
	VMA_ITERATOR(vmi, process->mm, 0);
	struct vm_area_struct *vma;

	report_gone(process, 0, TASK_SIZE_MAX);
	for_each_vma(vmi, vma)
		report_mapped(process, vma, EMU_REGION_NEW, vma->vm_start, vma->vm_end);
}
