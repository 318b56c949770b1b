// SPDX-License-Identifier: GPL-2.0
/*
 * The tlbtrap_attach() system call, and the consumer that serves it.
 *
 * Lock order: the target's exec_update_lock, tlbtrap_consumer_lock, the consumer's own.
 */
#include <linux/capability.h>
#include <linux/oom.h>
#include <linux/pid.h>
#include <linux/rwsem.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/string.h>
#include <linux/syscalls.h>
#include <linux/uaccess.h>

#include "poison.h"

/* Read-held across the callbacks that may sleep. */
DECLARE_RWSEM(tlbtrap_consumer_lock);
const struct tlbtrap_consumer *tlbtrap_consumer;

#define KNOWN_FLAGS	(TLBTRAP_ON_EXEC | TLBTRAP_PERSIST | TLBTRAP_CHILDREN | \
			 TLBTRAP_PRIVATE_TLBS | TLBTRAP_STOPPED | TLBTRAP_RECORD | \
			 TLBTRAP_BY_NAME | TLBTRAP_ASLEEP | TLBTRAP_OFFER_CODE)

/**
 * tlbtrap_register - become the consumer, with a marker that is seen to trap
 * @consumer: the callbacks
 * @marker: the marker to use, or TLBTRAP_MARKER_ANY; set to the marker in use
 *
 * The probe borrows a page of the calling process's address space.
 *
 * Return: 0, -EBUSY if there is a consumer, or an error whose cause is logged.
 */
int tlbtrap_register(const struct tlbtrap_consumer *consumer, enum tlbtrap_marker *marker)
{
	int err;

	guard(rwsem_write)(&tlbtrap_consumer_lock);

	if (tlbtrap_consumer)
		return -EBUSY;
	err = tlbtrap_choose_marker(marker);
	if (!err)
		tlbtrap_consumer = consumer;
	return err;
}
EXPORT_SYMBOL_GPL(tlbtrap_register);

/* No mm may be armed. On return no callback is running. */
void tlbtrap_unregister(void)
{
	guard(rwsem_write)(&tlbtrap_consumer_lock);

	tlbtrap_consumer = NULL;
}
EXPORT_SYMBOL_GPL(tlbtrap_unregister);

/**
 * tlbtrap_refuse - fail a request with a message for the user
 * @request: the request
 * @err: the negative error number
 * @format: the message, as for printf()
 *
 * Return: @err.
 */
int tlbtrap_refuse(struct tlbtrap_request *request, int err, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(request->error, sizeof(request->error), format, args);
	va_end(args);
	return err;
}
EXPORT_SYMBOL_GPL(tlbtrap_refuse);

static int call_consumer(struct tlbtrap_request *request)
{
	guard(rwsem_read)(&tlbtrap_consumer_lock);

	if (!tlbtrap_consumer)
		return tlbtrap_refuse(request, -ENODEV,
				      "the module is not loaded: insmod tlbtrap.ko");
	return tlbtrap_consumer->attach(request);
}

static int attach_to_task(struct tlbtrap_request *request)
{
	struct task_struct *task = request->task, *thread;
	int ret;

	if (task->flags & PF_KTHREAD)
		return tlbtrap_refuse(request, -EINVAL,
				      "process %d is a kernel thread, which has no user memory",
				      task_tgid_vnr(task));

	ret = down_read_killable(&task->signal->exec_update_lock);
	if (ret)
		return ret;

	/* The leader may have exited before the other threads. */
	thread = find_lock_task_mm(task);
	if (thread) {
		request->mm = thread->mm;
		mmget(request->mm);
		task_unlock(get_task_struct(thread));
		if (ptrace_may_access(thread, PTRACE_MODE_READ_REALCREDS))
			ret = call_consumer(request);
		else
			ret = tlbtrap_refuse(request, -EPERM,
					     "attaching to process %d needs CAP_SYS_PTRACE too",
					     task_tgid_vnr(task));
		put_task_struct(thread);
		mmput(request->mm);
	} else {
		ret = -ESRCH;
	}
	up_read(&task->signal->exec_update_lock);
	return ret;
}

static int copy_spec(struct tlbtrap_request *request, char **spec, u64 address, int limit)
{
	char *copy;

	if (!address)
		return 0;

	copy = strndup_user(u64_to_user_ptr(address), limit);
	if (copy == ERR_PTR(-EINVAL))
		return tlbtrap_refuse(request, -E2BIG,
				      "a spec or the names take over %d characters",
				      limit - 1);
	if (IS_ERR(copy))
		return PTR_ERR(copy);
	*spec = copy;
	return 0;
}

static int serve(struct tlbtrap_request *request, int pidfd,
		 const struct tlbtrap_attr *attr)
{
	unsigned int pidfd_flags;
	int ret;

	if (!capable(CAP_SYS_ADMIN))
		return tlbtrap_refuse(request, -EPERM, "attaching needs CAP_SYS_ADMIN");
	if (attr->flags & ~KNOWN_FLAGS)
		return tlbtrap_refuse(request, -EINVAL, "unknown flags in %#x", attr->flags);

	request->flags = attr->flags;
	request->engine = attr->engine;
	request->stop_after = attr->stop_after;
	ret = copy_spec(request, &request->tlb, attr->tlb, TLBTRAP_SPEC_MAX) ?:
	      copy_spec(request, &request->models, attr->models, TLBTRAP_SPEC_MAX) ?:
	      copy_spec(request, &request->sample, attr->sample, TLBTRAP_SPEC_MAX) ?:
	      copy_spec(request, &request->names, attr->names, TLBTRAP_NAMES_MAX);
	if (ret)
		return ret;

	if (attr->flags & TLBTRAP_BY_NAME)
		return pidfd == -1 ? call_consumer(request) :
		       tlbtrap_refuse(request, -EINVAL, "give either a process or names");
	if (attr->names)
		return tlbtrap_refuse(request, -EINVAL, "names need TLBTRAP_BY_NAME");

	request->task = pidfd_get_task(pidfd, &pidfd_flags);
	if (IS_ERR(request->task)) {
		ret = PTR_ERR(request->task);
	} else {
		ret = attach_to_task(request);
		put_task_struct(request->task);
	}
	if (ret == -ESRCH)
		return tlbtrap_refuse(request, ret, "the process has exited");
	return ret;
}

SYSCALL_DEFINE2(tlbtrap_attach, int, pidfd, struct tlbtrap_attr __user *, uattr)
{
	struct tlbtrap_request request = {};
	struct tlbtrap_attr attr;
	size_t length;
	u32 size;
	int ret;

	BUILD_BUG_ON(sizeof(attr) != TLBTRAP_ATTR_SIZE_VER2);
	BUILD_BUG_ON(__NR_tlbtrap_attach != TLBTRAP_NR_ATTACH);

	if (get_user(size, &uattr->size))
		return -EFAULT;
	if (size < TLBTRAP_ATTR_SIZE_VER0)
		return -EINVAL;
	if (size > PAGE_SIZE)
		return -E2BIG;
	ret = copy_struct_from_user(&attr, sizeof(attr), uattr, size);
	if (ret)
		return ret;

	ret = serve(&request, pidfd, &attr);
	kfree(request.tlb);
	kfree(request.models);
	kfree(request.names);
	kfree(request.sample);
	if (ret >= 0 || !attr.error || !attr.error_size)
		return ret;

	length = min_t(size_t, strlen(request.error), attr.error_size - 1);
	request.error[length] = '\0';
	if (copy_to_user(u64_to_user_ptr(attr.error), request.error, length + 1))
		return -EFAULT;
	return ret;
}
