// SPDX-License-Identifier: GPL-2.0
/*
 * The ring through which a trace leaves the kernel.
 *
 * Events come from places that cannot wait, so a write never waits. Instead a thread that
 * finds the ring crowded waits later, on its way back to user mode. Most of the ring is the
 * reserve for what happens until then, and for flushes by other tasks.
 *
 * The reader can write to all of the mapping, so nothing read from it is trusted.
 */
#include <linux/irq_work.h>
#include <linux/mm.h>
#include <linux/seq_file.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>
#include <uapi/linux/tlbtrap.h>

#include "ring.h"
#include "trap/reentry.h"

#define WORTH_READING	(TLBTRAP_RING_SIZE / 32)
#define CROWDED		(TLBTRAP_RING_SIZE / 8)

struct ring {
	struct tlbtrap_ring *shared;
	wait_queue_head_t *readers;
	wait_queue_head_t writers;
	/* A trap may hold the scheduler's locks, and so cannot wake anyone itself. */
	struct irq_work wake_readers;
	atomic64_t waits;
	bool closed;

	raw_spinlock_t lock;		/* guards the rest */
	u64 head;
	u64 lost;
	bool readers_woken;
	u8 scratch[EMU_EVENT_MAX];
	struct emu_codec codec;
};

static void wake_readers(struct irq_work *work)
{
	wake_up_all(container_of(work, struct ring, wake_readers)->readers);
}

struct ring *ring_create(wait_queue_head_t *readers)
{
	struct ring *ring = kvzalloc(sizeof(*ring), GFP_KERNEL);

	if (!ring)
		return NULL;
	ring->shared = vmalloc_user(TLBTRAP_RING_OFFSET + TLBTRAP_RING_SIZE);
	if (!ring->shared) {
		kvfree(ring);
		return NULL;
	}
	ring->readers = readers;
	init_waitqueue_head(&ring->writers);
	init_irq_work(&ring->wake_readers, wake_readers);
	raw_spin_lock_init(&ring->lock);
	return ring;
}

/* Call this after the last write. */
void ring_close(struct ring *ring)
{
	WRITE_ONCE(ring->closed, true);
	wake_up_all(&ring->writers);
}

void ring_destroy(struct ring *ring)
{
	if (!ring)
		return;
	irq_work_sync(&ring->wake_readers);
	vfree(ring->shared);
	kvfree(ring);
}

/* If the reader stored a nonsensical tail, the result exceeds the size: the ring looks full. */
static u64 unread(struct ring *ring)
{
	/* Pairs with the reader's release: it is done with the bytes before the tail. */
	u64 tail = smp_load_acquire(&ring->shared->tail);

	return READ_ONCE(ring->head) - tail;
}

static void append(struct ring *ring, size_t length)
{
	u8 *data = (u8 *)ring->shared + TLBTRAP_RING_OFFSET;
	size_t start = ring->head % TLBTRAP_RING_SIZE;
	size_t before_wrap = min(length, TLBTRAP_RING_SIZE - start);

	memcpy(data + start, ring->scratch, before_wrap);
	if (before_wrap < length)
		memcpy(data, ring->scratch + before_wrap, length - before_wrap);
	WRITE_ONCE(ring->head, ring->head + length);
	/* Pairs with the reader's acquire: the bytes before the head are there. */
	smp_store_release(&ring->shared->head, ring->head);
}

/* Returns true if the ring is crowded, and the writer should wait when it can. */
bool ring_write(struct ring *ring, const struct emu_event *event)
{
	u64 used;

	guard(no_traps)();
	guard(raw_spinlock_irqsave)(&ring->lock);

	used = unread(ring);
	if (used > TLBTRAP_RING_SIZE - EMU_EVENT_MAX)
		WRITE_ONCE(ring->shared->lost, ++ring->lost);
	else
		append(ring, emu_encode(&ring->codec, event, ring->scratch));

	if (used >= WORTH_READING && !ring->readers_woken) {
		ring->readers_woken = true;
		irq_work_queue(&ring->wake_readers);
	}
	return used >= CROWDED;
}

static bool has_room(struct ring *ring)
{
	return READ_ONCE(ring->closed) || unread(ring) < CROWDED;
}

/* Only a fatal signal ends the wait. Otherwise a stream of signals could overrun the ring. */
void ring_wait_for_room(struct ring *ring)
{
	if (has_room(ring))
		return;
	atomic64_inc(&ring->waits);
	wait_event_state(ring->writers, has_room(ring), (TASK_KILLABLE | TASK_FREEZABLE));
}

int ring_mmap(struct ring *ring, struct vm_area_struct *vma)
{
	if (!(vma->vm_flags & VM_SHARED))
		return -EINVAL;
	/* A child of the reader, which may be the trapped program, must not inherit the ring. */
	vm_flags_set(vma, VM_DONTCOPY);
	return remap_vmalloc_range(vma, ring->shared, vma->vm_pgoff);
}

/* Wakes the writers, as the reader may have made room. Returns whether there is enough to read. */
bool ring_poll(struct ring *ring)
{
	scoped_guard(no_traps) {
		guard(raw_spinlock_irqsave)(&ring->lock);

		ring->readers_woken = false;
	}
	wake_up_all(&ring->writers);
	return unread(ring) >= WORTH_READING;
}

void ring_show(struct seq_file *m, struct ring *ring)
{
	seq_printf(m, "trace.bytes %llu\n", READ_ONCE(ring->head));
	seq_printf(m, "trace.waits %lld\n", atomic64_read(&ring->waits));
	seq_printf(m, "trace.lost_events %llu\n", READ_ONCE(ring->lost));
}
