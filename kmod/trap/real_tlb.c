// SPDX-License-Identifier: GPL-2.0
/*
 * Finds out whether this machine caches its translations in a hardware TLB. CPUID cannot tell: it
 * does not say whether a hypervisor uses shadow paging, nor what that hypervisor itself runs on.
 *
 * The probe reads some pages, points their entries at another frame without a flush, and
 * sees which frame it reads then. A TLB gives the old frame at first, and the new one once
 * many other pages have been read. Shadow tables fail one way or the other: they follow
 * each write of an entry at once, or keep the old frame until a flush, however full.
 */
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>
#include <asm/smap.h>
#include <asm/tlbflush.h>

#include "real_tlb.h"

#define WATCHED_PAGES	8
/* Four times the entries of the largest TLB. */
#define OTHER_PAGES	16384
/*
 * This many neighbours share a frame, which keeps a TLB from coalescing them. The number must stay
 * below 1,000: above that KVM drops a frame's shadow entries, which would pass for an eviction.
 */
#define PAGES_PER_FRAME	512
#define ALL_PAGES	(WATCHED_PAGES + OTHER_PAGES)
/* An exit to a hypervisor can empty a TLB, or bring shadow tables up to date, in any round. */
#define ROUNDS		3

/* The frames, each of which has its own number in its first byte. */
enum { OLD, NEW, FIRST_OTHER, NR_FRAMES = FIRST_OTHER + OTHER_PAGES / PAGES_PER_FRAME };

struct probe {
	u8 *frames;
	const u8 *pages;
	pte_t *entries[WATCHED_PAGES];
	/*
	 * The most watched pages that any round saw on the old frame: just after the change
	 * (@kept), and after the other pages were read (@never_evicted).
	 */
	unsigned int kept;
	unsigned int never_evicted;
};

static struct page *frame_page(const struct probe *probe, unsigned int frame)
{
	return vmalloc_to_page(probe->frames + frame * PAGE_SIZE);
}

static void point_at(struct probe *probe, unsigned int frame)
{
	pte_t entry = mk_pte(frame_page(probe, frame), PAGE_KERNEL);

	for (unsigned int i = 0; i < WATCHED_PAGES; i++)
		native_set_pte(probe->entries[i], entry);
	/* The page walker is not ordered with plain stores. */
	mb();
}

static __always_inline unsigned int count_old(const u8 *pages, unsigned int nr_pages)
{
	unsigned int old = 0;

	for (unsigned int i = 0; i < nr_pages; i++)
		old += READ_ONCE(pages[i * PAGE_SIZE]) == OLD;
	return old;
}

static void read_other_pages(struct probe *probe)
{
	count_old(probe->pages + WATCHED_PAGES * PAGE_SIZE, OTHER_PAGES);
}

/* TCG has a TLB for each mode, and counts the kernel with SMAP lifted as a mode of its own. */
static unsigned int count_old_in_another_mode(const u8 *pages)
{
	unsigned int old;

	stac();
	old = count_old(pages, WATCHED_PAGES);
	clac();
	return old;
}

static void run_round(struct probe *probe)
{
	/* Fill any shadow tables first, because the faults that fill them may also update them. */
	read_other_pages(probe);

	guard(irq)();

	point_at(probe, OLD);
	__flush_tlb_all();
	count_old(probe->pages, WATCHED_PAGES);
	/* The reads above must finish before the entries change. */
	mb();
	point_at(probe, NEW);
	probe->kept = max(probe->kept, count_old_in_another_mode(probe->pages));

	read_other_pages(probe);
	/* The reads below must not overtake the reads of the other pages. */
	mb();
	probe->never_evicted = max(probe->never_evicted, count_old(probe->pages, WATCHED_PAGES));
}

static const u8 *map_all_pages(const struct probe *probe)
{
	struct page **frames __free(kvfree) = kvmalloc_array(ALL_PAGES, sizeof(*frames), GFP_KERNEL);

	if (!frames)
		return NULL;
	for (unsigned int i = 0; i < WATCHED_PAGES; i++)
		frames[i] = frame_page(probe, OLD);
	for (unsigned int i = 0; i < OTHER_PAGES; i++)
		frames[WATCHED_PAGES + i] = frame_page(probe, FIRST_OTHER + i / PAGES_PER_FRAME);
	return vmap(frames, ALL_PAGES, VM_MAP, PAGE_KERNEL);
}

static int run_probe(struct probe *probe)
{
	unsigned int level;

	probe->pages = map_all_pages(probe);
	if (!probe->pages)
		return -ENOMEM;
	for (unsigned int i = 0; i < WATCHED_PAGES; i++)
		probe->entries[i] = lookup_address((unsigned long)probe->pages + i * PAGE_SIZE, &level);
	for (unsigned int frame = 0; frame < NR_FRAMES; frame++)
		probe->frames[frame * PAGE_SIZE] = frame;

	for (unsigned int round = 0; round < ROUNDS; round++) {
		run_round(probe);
		cond_resched();
	}
	vunmap(probe->pages);
	return 0;
}

/* Returns the evidence that the TLB is not real, NULL if it is real, or an error pointer. */
const char *real_tlb_doubt(void)
{
	struct probe probe = { .frames = vmalloc(NR_FRAMES * PAGE_SIZE) };
	int err;

	if (!probe.frames)
		return ERR_PTR(-ENOMEM);
	err = run_probe(&probe);
	vfree(probe.frames);
	if (err)
		return ERR_PTR(err);

	if (probe.kept <= WATCHED_PAGES / 2)
		return "this is no real TLB: in a probe it kept nothing, as happens under emulation and shadow paging; use another engine";
	if (probe.never_evicted > WATCHED_PAGES / 2)
		return "this is no real TLB: in a probe it evicted nothing, as happens under shadow paging; use another engine";
	return NULL;
}
