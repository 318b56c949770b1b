// SPDX-License-Identifier: GPL-2.0
/*
 * Starts an attachment when one of its processes reaches an instruction. Which files a program
 * will load is not known beforehand, and the kernel reads no symbols. So each file of code is
 * offered to the descriptor's reader, while the thread that mapped it waits, and the reader
 * answers with offsets for uprobes.
 */
#include <linux/file.h>
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/uprobes.h>

#include "process.h"

#define MAX_FILES	4096
#define MAX_PROBES	256

struct code_file {
	struct list_head node;
	struct file *file;
};

struct start_probe {
	struct list_head node;
	struct inode *inode;
	unsigned long offset;
	struct uprobe_consumer consumer;
	struct uprobe *uprobe;
	struct attachment *att;
};

void start_at_init(struct attachment *att)
{
	struct code_files *code = &att->code;

	mutex_init(&code->lock);
	mutex_init(&code->probes_lock);
	INIT_LIST_HEAD(&code->files);
	INIT_LIST_HEAD(&code->probes);
	code->over = !(att->setup->flags & TLBTRAP_OFFER_CODE);
}

static bool is_known(struct code_files *code, struct file *file)
{
	struct code_file *known;

	list_for_each_entry(known, &code->files, node)
		if (file_inode(known->file) == file_inode(file))
			return true;
	return false;
}

void start_at_note_mapping(struct attachment *att, struct vm_area_struct *vma)
{
	struct code_files *code = &att->code;

	if (READ_ONCE(code->over) || !vma->vm_file || !(vma->vm_flags & VM_EXEC) ||
	    !S_ISREG(file_inode(vma->vm_file)->i_mode))
		return;

	guard(mutex)(&code->lock);

	if (!code->over && code->nr_files < MAX_FILES && !is_known(code, vma->vm_file)) {
		struct code_file *added = kmalloc(sizeof(*added), GFP_KERNEL | __GFP_NOFAIL);

		added->file = get_file(vma->vm_file);
		list_add_tail(&added->node, &code->files);
		WRITE_ONCE(code->nr_files, code->nr_files + 1);
		wake_up_all(&att->waiters);
	}
	/* Pause even for a known file, because another process's offer of it may still be open. */
	if (vma->vm_mm == current->mm)
		tlbtrap_request_pause();
}

bool start_at_has_offer(struct attachment *att)
{
	struct code_files *code = &att->code;

	return !READ_ONCE(code->over) && READ_ONCE(code->nr_done) != READ_ONCE(code->nr_files);
}

void start_at_wait_for_reader(struct attachment *att)
{
	wait_event_state(att->waiters, !start_at_has_offer(att), (TASK_KILLABLE | TASK_FREEZABLE));
}

/* Returns a reference to the next file to offer, or NULL if there is none for now. */
static struct file *offer_next(struct attachment *att)
{
	struct code_files *code = &att->code;
	unsigned int index = 0;
	struct code_file *file;

	guard(mutex)(&code->lock);

	if (code->offered) {
		code->offered = NULL;
		WRITE_ONCE(code->nr_done, code->nr_done + 1);
		wake_up_all(&att->waiters);
	}
	list_for_each_entry(file, &code->files, node) {
		if (!code->over && index++ == code->nr_done) {
			code->offered = file;
			return get_file(file->file);
		}
	}
	return NULL;
}

int start_at_next_file(struct attachment *att)
{
	struct file *mapped __free(fput) = offer_next(att);
	struct file *opened;
	int fd;

	if (!mapped)
		return -EAGAIN;
	fd = inode_permission(file_mnt_idmap(mapped), file_inode(mapped), MAY_READ) ?:
	     get_unused_fd_flags(O_CLOEXEC);
	if (fd < 0)
		return fd;
	opened = dentry_open(file_user_path(mapped), O_RDONLY | O_LARGEFILE, current_cred());
	if (IS_ERR(opened)) {
		put_unused_fd(fd);
		return PTR_ERR(opened);
	}
	fd_install(fd, opened);
	return fd;
}

/* The uprobe's filter, so that other processes that map the file get no breakpoint. */
static bool is_awaited_in(struct uprobe_consumer *consumer, struct mm_struct *mm)
{
	struct attachment *att = container_of(consumer, struct start_probe, consumer)->att;
	struct tlbtrap_process *process;

	guard(rcu)();

	process = rcu_dereference(mm->tlbtrap);
	return !READ_ONCE(att->code.over) && process && process->att == att;
}

static int reached(struct uprobe_consumer *consumer, struct pt_regs *regs)
{
	struct attachment *att = container_of(consumer, struct start_probe, consumer)->att;

	if (is_awaited_in(consumer, current->mm))
		attachment_control(att, TLBTRAP_START);
	return UPROBE_HANDLER_REMOVE;
}

static struct uprobe *register_probe(struct start_probe *probe)
{
	probe->consumer = (struct uprobe_consumer){ .handler = reached, .filter = is_awaited_in };
	probe->uprobe = uprobe_register(probe->inode, probe->offset, 0, &probe->consumer);
	return probe->uprobe;
}

static struct file *get_offered(struct code_files *code)
{
	guard(mutex)(&code->lock);

	return code->offered && !code->over ? get_file(code->offered->file) : NULL;
}

int start_at_add_probe(struct attachment *att, unsigned long offset)
{
	struct code_files *code = &att->code;
	struct start_probe *probe __free(kfree) = kzalloc(sizeof(*probe), GFP_KERNEL);
	struct file *file __free(fput) = NULL;

	if (!probe)
		return -ENOMEM;

	guard(mutex)(&code->probes_lock);

	file = get_offered(code);
	if (!file)
		return -ESRCH;
	if (offset >= i_size_read(file_inode(file)))
		return -EINVAL;
	if (code->nr_probes == MAX_PROBES)
		return -ENOSPC;

	*probe = (struct start_probe){ .inode = file_inode(file), .offset = offset, .att = att };
	if (IS_ERR(register_probe(probe)))
		return PTR_ERR(probe->uprobe);
	code->nr_probes++;
	list_add(&no_free_ptr(probe)->node, &code->probes);
	return 0;
}

/*
 * An exec maps its program, and a fork copies its parent's mappings, before the mm is armed and can
 * get breakpoints. Registering a second consumer for a moment inserts the breakpoints.
 */
void start_at_note_armed(struct attachment *att)
{
	struct code_files *code = &att->code;
	struct start_probe *probe;

	if (READ_ONCE(code->over))
		return;

	guard(mutex)(&code->probes_lock);

	list_for_each_entry(probe, &code->probes, node) {
		struct start_probe again = *probe;

		if (IS_ERR(register_probe(&again)))
			continue;
		uprobe_unregister_nosync(again.uprobe, &again.consumer);
		uprobe_unregister_sync();
	}
}

void start_at_stop_offering(struct attachment *att)
{
	WRITE_ONCE(att->code.over, true);
	wake_up_all(&att->waiters);
}

void start_at_end(struct attachment *att)
{
	struct code_files *code = &att->code;
	struct start_probe *probe, *next_probe;
	struct code_file *file, *next_file;

	start_at_stop_offering(att);
	scoped_guard(mutex, &code->probes_lock) {
		list_for_each_entry(probe, &code->probes, node)
			uprobe_unregister_nosync(probe->uprobe, &probe->consumer);
		if (code->nr_probes)
			uprobe_unregister_sync();
		list_for_each_entry_safe(probe, next_probe, &code->probes, node)
			kfree(probe);
		INIT_LIST_HEAD(&code->probes);
	}

	/* Drop the files only after the uprobes, because a uprobe does not hold its inode. */
	guard(mutex)(&code->lock);

	list_for_each_entry_safe(file, next_file, &code->files, node) {
		fput(file->file);
		kfree(file);
	}
	INIT_LIST_HEAD(&code->files);
	code->offered = NULL;
}
