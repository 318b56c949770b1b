// SPDX-License-Identifier: GPL-2.0
/*
 * Works out what a NUMA hinting entry stands for. Only the VMA distinguishes such an entry
 * from the program's own PROT_NONE.
 */
#include <linux/memory_hotplug.h>

#include "leaf_reader.h"

static bool holds(const struct vm_area_struct *vma, unsigned long addr)
{
	return vma && addr >= READ_ONCE(vma->vm_start) && addr < READ_ONCE(vma->vm_end);
}

static struct vm_area_struct *find(const struct leaf_reader *reader, unsigned long addr)
{
	struct vm_area_struct *vma = holds(reader->vma, addr) ? reader->vma :
								vma_lookup(reader->mm, addr);
	unsigned long number = 0;

	if (vma || !reader->leaving_vmas)
		return vma;
	mt_for_each(reader->leaving_vmas, vma, number, ULONG_MAX)
		if (holds(vma, addr))
			break;
	return vma;
}

/* Predicts whether the hinting fault will make the page writable, by the rules of mprotect(). */
static bool regains_write(vm_flags_t flags, pteval_t val, unsigned long pfn)
{
	struct page *page = pfn_to_online_page(pfn);

	if (!(flags & VM_WRITE) || !page)
		return false;
	if (flags & VM_SHARED)
		return val & _PAGE_DIRTY_BITS;
	return PageAnon(page) && test_bit(PG_anon_exclusive, &page->flags);
}

pteval_t leaf_without_hint(struct leaf_reader *reader, unsigned long addr, pteval_t val,
			   unsigned int shift)
{
	struct vm_area_struct *vma;
	unsigned long pfn;

	/* RCU keeps a VMA alive only with per-VMA locks, which every x86-64 SMP kernel has. */
	BUILD_BUG_ON(!IS_ENABLED(CONFIG_PER_VMA_LOCK));

	if (!IS_ENABLED(CONFIG_NUMA_BALANCING) || !reader->reads_hints || shift > PMD_SHIFT)
		return val;
	vma = find(reader, addr);
	if (!vma || !vma_is_accessible(vma))
		return val;

	reader->vma = vma;
	pfn = shift == PAGE_SHIFT ? pte_pfn(__pte(val)) : pmd_pfn(__pmd(val));
	return PFN_PHYS(pfn) | pgprot_val(vma->vm_page_prot) | (shift == PAGE_SHIFT ? 0 : _PAGE_PSE) |
	       (regains_write(vma->vm_flags, val, pfn) ? _PAGE_RW : 0);
}
