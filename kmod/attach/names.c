// SPDX-License-Identifier: GPL-2.0
/* The list of programs that are trapped whenever they start. */
#include <linux/moduleparam.h>
#include <linux/slab.h>
#include <linux/sysfs.h>

#include "attachment.h"

static DEFINE_MUTEX(names_lock);
/* These two are both NULL or both set. While they are set, the kernel's hooks are on. */
static char *listed_names;	/* joined by slashes */
static struct setup *listed_setup;

/* Takes ownership of @names and @setup, which may both be NULL. */
static void replace(char *names, struct setup *setup)
{
	if (setup)
		tlbtrap_get();
	scoped_guard(mutex, &names_lock) {
		swap(names, listed_names);
		swap(setup, listed_setup);
	}
	kfree(names);
	if (setup) {
		setup_put(setup);
		tlbtrap_put();
	}
}

void names_clear(void)
{
	replace(NULL, NULL);
}

int names_set(struct setup *setup, struct tlbtrap_request *request)
{
	const char *names = request->names;

	if (!names || !*names) {
		names_clear();
		return 0;
	}
	if (*names == '/' || strstr(names, "//") || names[strlen(names) - 1] == '/')
		return tlbtrap_refuse(request, -EINVAL, "a program's name is empty");

	/* A listed program is attached just before process_exec(), which then arms it. */
	setup->flags |= TLBTRAP_ON_EXEC | TLBTRAP_PERSIST;
	replace(no_free_ptr(request->names), setup_get(setup));
	return 0;
}

/* Returns a reference to the setup for the program at @filename, or NULL. */
struct setup *names_match(const char *filename)
{
	const char *program = kbasename(filename);
	size_t length = strlen(program);

	/*
	 * Avoid the lock, because every exec in the system comes here while anything is
	 * attached.
	 */
	if (!READ_ONCE(listed_names))
		return NULL;

	guard(mutex)(&names_lock);

	for (const char *name = listed_names, *end; name; name = *end ? end + 1 : NULL) {
		end = strchrnul(name, '/');
		if (end - name == length && !memcmp(name, program, length))
			return setup_get(listed_setup);
	}
	return NULL;
}

static int show_names(char *buffer, const struct kernel_param *param)
{
	guard(mutex)(&names_lock);

	return sysfs_emit(buffer, "%s\n", listed_names ?: "");
}

static int refuse_names(const char *value, const struct kernel_param *param)
{
	return -EPERM;
}

static const struct kernel_param_ops names_ops = { .get = show_names, .set = refuse_names };
module_param_cb(names, &names_ops, NULL, 0444);
MODULE_PARM_DESC(names, "The programs that `badger-trap name` has marked (read-only)");
