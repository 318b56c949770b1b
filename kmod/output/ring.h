/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TLBTRAP_RING_H
#define TLBTRAP_RING_H

#include <linux/wait.h>

#include "trace/trace.h"

struct ring;
struct seq_file;
struct vm_area_struct;

struct ring *ring_create(wait_queue_head_t *readers);
void ring_close(struct ring *ring);
void ring_destroy(struct ring *ring);

bool ring_write(struct ring *ring, const struct emu_event *event);
void ring_wait_for_room(struct ring *ring);

int ring_mmap(struct ring *ring, struct vm_area_struct *vma);
bool ring_poll(struct ring *ring);
void ring_show(struct seq_file *m, struct ring *ring);

#endif /* TLBTRAP_RING_H */
