// SPDX-License-Identifier: GPL-2.0
/* Requests that prepare the guest. Running mount and insmod would slow every boot. */
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "agent.h"

#define RESULTS_FOLDER	"/run/tlbtrap/results"
#define ALL_MAY_WRITE	01777

/*
 * Changes only folders under /tmp, where the change stays in the guest. The option
 * 9p.noowners opens up the host's own folders.
 */
static void let_all_search(const char *folder)
{
	struct statfs system;
	struct stat status;

	if (!statfs(folder, &system) && system.f_type == OVERLAYFS_SUPER_MAGIC &&
	    !stat(folder, &status) && (status.st_mode & 0111) != 0111)
		chmod(folder, status.st_mode | 0111);
}

/* A folder that cannot be made shows up as the error of the step that needs it. */
static void make_parents(char *path)
{
	for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		mkdir(path, 0755);
		let_all_search(path);
		*slash = '/';
	}
}

/* As in make_parents(), a failure shows when the folder is used. */
void setup_folders(void)
{
	/* An overlay's root has the mode of its upper folder, not that of the host's /tmp. */
	chmod("/tmp", ALL_MAY_WRITE);
	mkdir("/run/lock", 0);
	chmod("/run/lock", ALL_MAY_WRITE);

	/*
	 * The results get their own file system, because a command that fills /tmp fills
	 * /run too.
	 */
	mkdir(RESULTS_FOLDER, 0755);
	mount("results", RESULTS_FOLDER, "tmpfs", 0, "mode=755");
}

void setup_mount(struct frame *request)
{
	const char *tag = frame_take_string(request);
	char *target = frame_take_string(request);
	const char *options = frame_take_string(request);

	make_parents(target);
	mkdir(target, 0755);
	if (mount(tag, target, "9p", 0, options))
		channel_send_failure("mount", target, strerror(errno));
	else
		channel_send(FRAME_DONE, 0, NULL, 0);
}

void setup_install(struct frame *request)
{
	char *path = frame_take_string(request);
	const char *text = frame_take_string(request);
	int fd;

	make_parents(path);
	fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0755);
	if (fd < 0 || dprintf(fd, "%s", text) < 0)
		channel_send_failure("write", path, strerror(errno));
	else
		channel_send(FRAME_DONE, 0, NULL, 0);
	if (fd >= 0)
		close(fd);
}

/* Joins the unread messages of /dev/kmsg, whose records are "fields;text\n". */
static void read_kernel_messages(int kmsg, char *messages, size_t size)
{
	char record[2048];
	size_t used = 0;
	ssize_t length;

	messages[0] = '\0';
	while (used < size && (length = read(kmsg, record, sizeof(record) - 1)) > 0) {
		char *text;

		record[length] = '\0';
		text = strchr(record, ';');
		/* Every out-of-tree module gets the note on tainting. */
		if (!text || strstr(text, "taints kernel"))
			continue;
		text++;
		used += snprintf(messages + used, size - used, "%s%.*s", used ? "; " : "",
				 (int)strcspn(text, "\n"), text);
	}
}

void setup_load_module(struct frame *request)
{
	const char *path = frame_take_string(request);
	int kmsg = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	char messages[1024];
	int module;

	lseek(kmsg, 0, SEEK_END);
	module = open(path, O_RDONLY | O_CLOEXEC);
	if (module < 0 || syscall(SYS_finit_module, module, "", 0)) {
		const char *error = strerror(errno);

		read_kernel_messages(kmsg, messages, sizeof(messages));
		channel_send_failure("load", strrchr(path, '/') + 1, messages[0] ? messages : error);
	} else {
		channel_send(FRAME_DONE, 0, NULL, 0);
	}
	if (module >= 0)
		close(module);
	if (kmsg >= 0)
		close(kmsg);
}
