// SPDX-License-Identifier: GPL-2.0
/*
 * A copy of the nested page table, in blocks of 2 MiB. KVM logs the blocks that change in a
 * page that we share with it. So a lookup reads one word to see that the copy is good, and
 * makes a hypercall only for a block that has changed since it was fetched.
 *
 * map_lock is innermost, and is held with interrupts off, because a trap may take it with
 * interrupts off.
 */
#include <linux/memory_hotplug.h>
#include <linux/random.h>
#include <linux/reboot.h>
#include <linux/uaccess.h>

#include "attach/process.h"
#include "host_blocks.h"
#include "host_map.h"
#include "low_pfn.h"

#define BLOCK_PAGES	KVM_FRAMES_BLOCK_PAGES
#define CACHED_RANGES	16384
/*
 * The most fetches for one end of a range in one lookup, which bounds the time of a trap.
 * After a large change, the range grows back over several lookups.
 */
#define MAX_FETCHES	2

static DEFINE_MUTEX(open_lock);
static bool is_open;

static DEFINE_SPINLOCK(map_lock);
static struct kvm_frames_log *log;
static bool is_shared;		/* without the log, no fetched block could be trusted */
static union {
	struct kvm_frames_block blocks[KVM_FRAMES_MAX_BATCH];
	struct kvm_frames_window windows[KVM_FRAMES_MAX_WINDOWS];
} *exchange;
static struct kvm_frames_window windows[KVM_FRAMES_MAX_WINDOWS];
static struct range_cache ranges;
static u64 generation;
static u64 logged_losses;
static unsigned long epoch = 1, growth = 1;
static unsigned long losses;

static unsigned long lock_map(void)
{
	unsigned long flags;

	traps_forbid();
	spin_lock_irqsave(&map_lock, flags);
	return flags;
}

static void unlock_map(unsigned long flags)
{
	spin_unlock_irqrestore(&map_lock, flags);
	traps_allow();
}

DEFINE_CLASS(map_held, unsigned long, unlock_map(_T), lock_map(), void)

static void forget_all(void)
{
	epoch++;
	WRITE_ONCE(losses, losses + 1);
	range_cache_forget(&ranges, 0, ULONG_MAX);
}

static void apply_change(u64 change)
{
	u64 start = PFN_PHYS(ALIGN_DOWN(change, BLOCK_PAGES));
	u64 end = start + (change & KVM_FRAMES_GIGABYTE ? PUD_SIZE : PMD_SIZE);
	bool is_ours = false;

	for (u64 gpa = start; gpa != end; gpa += PMD_SIZE) {
		struct host_block *block = host_block_of(gpa);

		is_ours |= !!block;
		if (block && (change & KVM_FRAMES_LOST))
			block->epoch = 0;
		else if (block)
			block->growth = 0;
	}
	if (is_ours && (change & KVM_FRAMES_LOST)) {
		WRITE_ONCE(losses, losses + 1);
		range_cache_forget(&ranges, start, end);
	}
}

static void follow_log(void)
{
	/* The host writes the changes before the generation. */
	u64 latest = smp_load_acquire(&log->generation), first = generation, lost, begun;

	if (likely(latest == first))
		return;
	for (u64 n = first; latest - first <= KVM_FRAMES_LOG_SIZE && n != latest; n++)
		apply_change(READ_ONCE(log->changes[n % KVM_FRAMES_LOG_SIZE]));
	lost = READ_ONCE(log->losses);
	/* The host advances log->begun before it writes a change or a loss, so read it last. */
	smp_rmb();
	begun = READ_ONCE(log->begun);
	if (begun - first > KVM_FRAMES_LOG_SIZE || latest - first > KVM_FRAMES_LOG_SIZE) {
		growth++;
		if (lost != logged_losses)
			forget_all();
	}
	/* While the host is in mid-write, @lost may include a loss that is not yet in the log. */
	if (begun == latest)
		logged_losses = lost;
	WRITE_ONCE(generation, latest);
}

/* Fetches the block at @gpa, and in the same call the stale blocks that follow it by @step. */
static noinline void fetch(u64 gpa, long step)
{
	struct host_block *batch[KVM_FRAMES_MAX_BATCH], *block = host_block_of(gpa);
	unsigned int count = 0;
	bool failed;

	do {
		exchange->blocks[count] = (struct kvm_frames_block) {
			.gfn = PHYS_PFN(gpa & PMD_MASK),
			.flags = block->epoch == epoch ? 0 : KVM_FRAMES_MAP_RESIDENT,
			.frames = __pa(block->frames),
		};
		batch[count++] = block;
		gpa += step;
		block = host_block_of(gpa);
	} while (step && count < ARRAY_SIZE(batch) && block && block->epoch != epoch);

	/* A host that has stopped disclosing is not asked again until its log moves. */
	failed = !is_shared || kvm_frames_call(KVM_FRAMES_FETCH, __pa(exchange), count);
	while (count--) {
		batch[count]->known = failed ? (struct kvm_frames_block) {} : exchange->blocks[count];
		batch[count]->epoch = epoch;
		batch[count]->growth = growth;
	}
}

/* Returns the host frame of @gpa, or 0 if the copy has none. */
static u64 frame_in(const struct host_block *block, u64 gpa)
{
	unsigned int index = PHYS_PFN(gpa) % BLOCK_PAGES;

	if (block->known.shift == PAGE_SHIFT)
		return block->frames[index];
	return block->known.shift ? block->known.frame + index : 0;
}

static bool needs_fetch(const struct host_block *block, u64 gpa)
{
	return block->epoch != epoch || (block->growth != growth && !frame_in(block, gpa));
}

/* Extends @range over the aligned @size bytes around @gpa. */
static void join(struct page_range *range, u64 gpa, u64 size)
{
	struct page_range page = { ALIGN_DOWN(gpa, size), ALIGN_DOWN(gpa, size) + size };

	range_join(range, &page);
}

/* Returns the work done, in entries scanned. */
static unsigned long extend(struct page_range *range, bool upwards)
{
	unsigned int fetches = 0;
	unsigned long work = 0;

	for (;; work++) {
		u64 gpa = upwards ? range->end : range->start - PAGE_SIZE;
		struct host_block *block = host_block_of(gpa);
		u64 frame;

		if (!block || (needs_fetch(block, gpa) && fetches++ == MAX_FETCHES))
			return work;
		if (needs_fetch(block, gpa))
			fetch(gpa, upwards ? PMD_SIZE : -PMD_SIZE);
		frame = frame_in(block, gpa);
		if (!frame || PFN_PHYS(frame) - gpa != range->offset)
			return work;

		if (range_cache_join(&ranges, range, gpa))
			work += WORTH_CACHING;
		else
			join(range, gpa, block->known.shift > PAGE_SHIFT ? PMD_SIZE : PAGE_SIZE);
	}
}

/* As in ranges.c, a cached range is always contiguous, but may be shorter than the real range. */
static void complete_range(struct page_range *range)
{
	unsigned long enough = range_cache_join(&ranges, range, range->start) ? 1 : WORTH_CACHING;

	if (extend(range, true) + extend(range, false) >= enough)
		range_cache_store(&ranges, range);
}

static u64 look_up(struct host_block *block, u64 gpa)
{
	follow_log();
	if (needs_fetch(block, gpa))
		fetch(gpa, 0);
	return frame_in(block, gpa);
}

/* Makes the host bring the page in, as the access that trapped is about to do anyway. */
static noinline u64 touch(struct host_block *block, u64 gpa)
{
	char byte;

	if (!pfn_to_online_page(PHYS_PFN(gpa)) || copy_from_kernel_nofault(&byte, __va(gpa), 1))
		return 0;
	return look_up(block, gpa);
}

bool host_map_find(u64 gpa, unsigned int flags, struct emu_host_page *page,
		   struct page_range *range)
{
	struct host_block *block = host_block_of(gpa);
	u64 frame;

	CLASS(map_held, held)();

	frame = block ? look_up(block, gpa) : 0;
	if (unlikely(!frame) && block && (flags & HOST_MAP_TOUCH))
		frame = touch(block, gpa);
	if (!frame) {
		*page = (struct emu_host_page) {};
		if (range)
			*range = (struct page_range) {};
		return false;
	}

	page->pa = PFN_PHYS(frame) + offset_in_page(gpa);
	page->shift = block->known.shift;
	for (unsigned int level = 0; (flags & HOST_MAP_ENTRIES) && level < EMU_LEVELS; level++)
		page->entries[level] = emu_entry_in(block->known.tables[level], gpa, level);
	if (range) {
		u64 mask = -BIT_ULL(page->shift);

		*range = (struct page_range) { gpa & mask, (gpa & mask) - mask, page->pa - gpa };
		complete_range(range);
	}
	return true;
}

unsigned long host_map_losses(void)
{
	if (READ_ONCE(log->generation) != READ_ONCE(generation)) {
		CLASS(map_held, held)();

		follow_log();
	}
	return READ_ONCE(losses);
}

bool host_map_window(unsigned int index, struct kvm_frames_window *window)
{
	CLASS(map_held, held)();

	*window = windows[index];
	return window->end;
}

/* After a kexec the log's page has other uses. The host checks the cookie before each write. */
static int stop_log(struct notifier_block *notifier, unsigned long action, void *data)
{
	if (log)
		WRITE_ONCE(log->cookie, 0);
	return NOTIFY_DONE;
}

static struct notifier_block reboot_notifier = { .notifier_call = stop_log };

/* Starts a new log, because the host may know nothing of the previous log. Needs map_lock. */
static void share_log(void)
{
	log->cookie = get_random_u64() | 1;
	is_shared = !kvm_frames_call(KVM_FRAMES_SHARE, __pa(log), log->cookie);
	WRITE_ONCE(generation, READ_ONCE(log->generation));
	logged_losses = READ_ONCE(log->losses);
	forget_all();
}

/* Needs map_lock. */
static bool fetch_windows(void)
{
	if (!is_shared || kvm_frames_call(KVM_FRAMES_WINDOWS, __pa(exchange), 0))
		return false;
	memcpy(windows, exchange->windows, sizeof(windows));
	return true;
}

/*
 * A wake-up resets the CPU, at which the host stops the log. After hibernation the host may
 * be a different machine, and the kernel that restores the image must leave no log behind.
 */
void host_map_suspend(void)
{
	stop_log(NULL, 0, NULL);
}

void host_map_resume(void)
{
	CLASS(map_held, held)();

	if (!is_open)
		return;
	share_log();
	if (!fetch_windows())
		memset(windows, 0, sizeof(windows));
}

static int start(void)
{
	log = log ?: (void *)get_zeroed_page(GFP_KERNEL);
	exchange = exchange ?: (void *)get_zeroed_page(GFP_KERNEL);
	if (!log || !exchange || range_cache_init(&ranges, CACHED_RANGES))
		return -ENOMEM;
	is_open = true;
	return 0;
}

static int connect(void)
{
	CLASS(map_held, held)();

	if (!is_shared)
		share_log();
	return fetch_windows() ? 0 : -ENODEV;
}

static void refresh(struct host_block *block, u64 gpa)
{
	CLASS(map_held, held)();

	follow_log();
	if (block->epoch != epoch)
		fetch(gpa, PMD_SIZE);
}

int host_map_open(void)
{
	unsigned long number;
	struct host_block *block;
	int err;

	if (!kvm_para_available())
		return -ENODEV;

	guard(mutex)(&open_lock);
	guard(low_pfn)();

	err = (is_open ? 0 : start()) ?: connect() ?: host_blocks_cover();
	if (err)
		return err;

	/* Fetch the blocks now, where sleeping is allowed, so that traps need not. */
	xa_for_each(&host_blocks, number, block) {
		refresh(block, number << PMD_SHIFT);
		cond_resched();
	}
	return 0;
}

void host_map_init(void)
{
	host_blocks_init();
	register_reboot_notifier(&reboot_notifier);
}

void host_map_exit(void)
{
	unregister_reboot_notifier(&reboot_notifier);
	stop_log(NULL, 0, NULL);
	/* This hypercall also waits for any write to the log that the host has begun. */
	kvm_frames_call(KVM_FRAMES_SHARE, 0, 0);
	range_cache_destroy(&ranges);
	host_blocks_exit();
	free_page((unsigned long)exchange);
	free_page((unsigned long)log);
}
