// SPDX-License-Identifier: GPL-2.0
/* faulter KIND N: makes N page faults of one kind, and prints what getrusage() counted in all. */
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/paging_policy.h>

#include "workload.h"

#define STALL_US	100000
#define RETURN_OPCODE	0xc3

static char *pages;
static uint64_t count;

static void *read_page(void *page)
{
	(void)*(volatile char *)page;
	return NULL;
}

static void read_pages(void)
{
	for (uint64_t i = 0; i < count; i++)
		read_page(pages + i * PAGE_BYTES);
}

static void write_pages(void)
{
	touch_pages((uint64_t *)pages, count, false, 0);
}

static void write_from_kernel(void)
{
	if (read(open("/dev/zero", O_RDONLY), pages, count * PAGE_BYTES) < 0)
		err(1, "read");
}

/* A shared page keeps its content when it is dropped from the page table. */
static void execute(void)
{
	char *code = mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	*code = RETURN_OPCODE;
	for (uint64_t i = 0; i < count; i++) {
		madvise(code, PAGE_BYTES, MADV_DONTNEED);
		((void (*)(void))code)();
	}
}

/* Past the end of a file. The kernel makes the access, so there is an error and no signal. */
static void fail(void)
{
	void *beyond = mmap(NULL, PAGE_BYTES, PROT_READ, MAP_SHARED, memfd_create("empty", 0), 0);

	for (uint64_t i = 0; i < count; i++)
		ioctl(STDIN_FILENO, FIONBIO, beyond);
}

static void populate_thrice(void)
{
	for (int i = 0; i < 3; i++)
		mmap(NULL, count * PAGE_BYTES, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
}

/* Each fault has a thread, and all are held at once for STALL_US. */
static void stall(void)
{
	struct uffdio_range range = { (uintptr_t)pages, count * PAGE_BYTES };
	struct uffdio_register area = { .range = range, .mode = UFFDIO_REGISTER_MODE_MISSING };
	struct uffdio_api api = { .api = UFFD_API };
	struct uffdio_zeropage fill = { .range = range };
	int faults = syscall(SYS_userfaultfd, 0);
	pthread_t threads[count];
	struct uffd_msg message;

	if (ioctl(faults, UFFDIO_API, &api) || ioctl(faults, UFFDIO_REGISTER, &area))
		err(1, "userfaultfd");
	for (uint64_t i = 0; i < count; i++) {
		if (pthread_create(&threads[i], NULL, read_page, pages + i * PAGE_BYTES) ||
		    read(faults, &message, sizeof(message)) < 0)
			errx(1, "a thread did not fault");
	}
	usleep(STALL_US);
	if (ioctl(faults, UFFDIO_ZEROPAGE, &fill))
		err(1, "UFFDIO_ZEROPAGE");
	for (uint64_t i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

static void *write_on_input(void *unused)
{
	getchar();
	write_pages();
	return unused;
}

/* The thread exists before "ready", and faults once there is input. */
static void wait_in_thread(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, write_on_input, NULL);
	puts("ready");
	fflush(stdout);
	pthread_join(thread, NULL);
}

static void print_policy(void)
{
	static const char *const names[] = PAGING_POLICY_NAMES;

	puts(names[prctl(PR_GET_PAGING_POLICY, 0, 0, 0, 0)]);
}

/* Its standard input is a file of N pages that is not in memory. */
static void read_file(void)
{
	pages = mmap(NULL, count * PAGE_BYTES, PROT_READ, MAP_PRIVATE, STDIN_FILENO, 0);
	madvise(pages, count * PAGE_BYTES, MADV_RANDOM);
	read_pages();
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} kinds[] = {
		{ "read", read_pages }, { "write", write_pages }, { "kernel", write_from_kernel },
		{ "execute", execute }, { "fail", fail }, { "populate", populate_thrice },
		{ "stall", stall }, { "wait", wait_in_thread }, { "policy", print_policy },
		{ "file", read_file },
	};
	struct rusage used;

	if (argc != 3)
		errx(STATUS_USAGE, "usage: faulter KIND N");
	count = parse_number("N", argv[2]);
	pages = (char *)map_pages(count);
	madvise(pages, count * PAGE_BYTES, MADV_NOHUGEPAGE);
	for (size_t i = 0; i < sizeof(kinds) / sizeof(*kinds); i++) {
		if (!strcmp(argv[1], kinds[i].name))
			kinds[i].run();
	}
	getrusage(RUSAGE_SELF, &used);
	printf("minor %ld\nmajor %ld\n", used.ru_minflt, used.ru_majflt);
	return 0;
}
