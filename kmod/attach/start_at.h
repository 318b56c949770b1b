/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TLBTRAP_START_AT_H
#define TLBTRAP_START_AT_H

#include <linux/list.h>
#include <linux/mutex.h>

/* The files of code that an attachment with TLBTRAP_OFFER_CODE has met. */
struct code_files {
	struct mutex lock;	/* nests inside the mmap lock; guards the next four fields */
	struct list_head files;
	unsigned int nr_files;
	unsigned int nr_done;	/* files that the reader is done with */
	struct code_file *offered;
	bool over;		/* no more files are offered, and no thread waits */

	struct mutex probes_lock;	/* taken before the mmap lock and before @lock */
	struct list_head probes;
	unsigned int nr_probes;
};

struct attachment;
struct vm_area_struct;

void start_at_init(struct attachment *att);
/* Under the mmap lock. */
void start_at_note_mapping(struct attachment *att, struct vm_area_struct *vma);
/* The caller must not hold the mmap lock. */
void start_at_note_armed(struct attachment *att);
/* Called by a trapped thread, with no lock held. */
void start_at_wait_for_reader(struct attachment *att);
bool start_at_has_offer(struct attachment *att);
int start_at_next_file(struct attachment *att);
int start_at_add_probe(struct attachment *att, unsigned long offset);
/* Counting has started, or the attachment is ending. */
void start_at_stop_offering(struct attachment *att);
/* Removes the probes, and wakes the attachment's waiters. The caller must hold no lock. */
void start_at_end(struct attachment *att);

#endif /* TLBTRAP_START_AT_H */
