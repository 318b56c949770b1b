// SPDX-License-Identifier: GPL-2.0
/*
 * syscalls SPECS SEED CALLS
 *
 * Makes seeded calls of tlbtrap_attach(), of our prctls, and of all that the descriptors can do,
 * on itself and on its own busy children. Prints each call's answer. The file SPECS has a TLB's
 * spec and the models' in turns, with a NUL after each.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/paging_policy.h>
#include <linux/tlbtrap.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "drawing.h"

#define PAGE		4096UL
#define ROOM		(TLBTRAP_SPEC_MAX + PAGE)
#define CHILDREN	2
#define DESCRIPTORS	6
#define MAX_SPECS	4096
#define UNTOUCHED	0xa5
#define NOBODY		65534
#define RING_BYTES	(TLBTRAP_RING_OFFSET + TLBTRAP_RING_SIZE)

static struct child {
	pid_t pid;
	int pidfd;
	int orders;
} children[CHILDREN];

/* Those that the calls have returned, or -1. */
static int descriptors[DESCRIPTORS];
static int self;
static char *specs[MAX_SPECS];
static size_t nr_specs;
/* Each has ROOM bytes, and then a page that cannot be read. */
static char *attr_room, *error_room, *string_rooms[4];

static long answer(const char *call, long result)
{
	int cause = errno;

	printf("%s %s\n", call, result < 0 ? strerrorname_np(cause) : "OK");
	errno = cause;
	return result;
}

static char *map_room(void)
{
	char *room = mmap(NULL, ROOM + PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	require(room != MAP_FAILED && !mprotect(room + ROOM, PAGE, PROT_NONE));
	return room;
}

static uint64_t bad_pointer(void)
{
	return one_of(1, (uintptr_t)attr_room + ROOM, 1ULL << 63, 0xffffffff81000000, -1ULL);
}

static void *use_memory(void *unused)
{
	size_t size = one_of(1, 40, 600) * PAGE;
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	require(memory != MAP_FAILED);
	for (int i = 0; i < 32; i++)
		memory[below(size)]++;
	munmap(memory, size);
	return unused;
}

static void use_prctl(bool answers)
{
	static const struct {
		const char *name;
		int option;
		uint64_t values;
	} known[] = {
		{ "control", PR_TLBTRAP_CONTROL, TLBTRAP_RESET + 1 },
		{ "set_policy", PR_SET_PAGING_POLICY, PAGING_POLICY_PROMOTE + 1 },
		{ "get_policy", PR_GET_PAGING_POLICY, 1 },
		{ "set_tables", PR_SET_ORDERED_TABLES, 2 },
		{ "get_tables", PR_GET_ORDERED_TABLES, 1 },
	};
	size_t i = below(sizeof(known) / sizeof(*known));
	uint64_t value = mostly(below(known[i].values)), rest[] = { mostly(0), mostly(0), mostly(0) };
	long result = prctl(known[i].option, value, rest[0], rest[1], rest[2]);

	if (value >= known[i].values || rest[0] || rest[1] || rest[2])
		require(result < 0 && errno == EINVAL);
	if (answers)
		answer(known[i].name, result);
}

/* A child does what each byte on its input says, so that the calls meet it in every state. */
static void obey(void)
{
	pthread_t thread;
	uint8_t order;

	while (read(STDIN_FILENO, &order, 1) == 1) {
		seed += order;
		if (order < 16) {
			execl("/proc/self/exe", "child", NULL);
		} else if (order < 32) {
			if (!fork())
				_exit(!!use_memory(NULL));
			wait(NULL);
		} else if (order < 64) {
			require(!pthread_create(&thread, NULL, use_memory, NULL));
			pthread_join(thread, NULL);
		} else if (order < 128) {
			use_prctl(false);
		} else if (order < 250) {
			use_memory(NULL);
		} else {
			break;
		}
	}
	_exit(0);
}

static void start_child(struct child *child)
{
	int ends[2];

	require(!pipe2(ends, O_CLOEXEC) && !fcntl(ends[1], F_SETFL, O_NONBLOCK));
	child->pid = fork();
	require(child->pid >= 0);
	if (!child->pid) {
		setpgid(0, 0);
		dup2(ends[0], STDIN_FILENO);
		closefrom(STDERR_FILENO + 1);
		obey();
	}
	setpgid(child->pid, 0);
	close(ends[0]);
	child->orders = ends[1];
	child->pidfd = syscall(SYS_pidfd_open, child->pid, 0);
}

/* Nothing else waits for a child, which may itself be waiting for its trace to be read. */
static void end_child(struct child *child)
{
	int status;

	kill(-child->pid, SIGKILL);
	require(waitpid(child->pid, &status, 0) == child->pid);
	require(!status || (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL));
	close(child->orders);
	close(child->pidfd);
}

static void stir(void)
{
	struct child *child = &children[below(CHILDREN)];
	uint32_t orders = next_random(&seed);

	if (one_in(8)) {
		end_child(child);
		start_child(child);
	} else if (one_in(16)) {
		require(!seteuid(NOBODY) || geteuid() == NOBODY);
	} else if (write(child->orders, &orders, 1 + below(sizeof(orders))) < 0) {
		require(errno == EPIPE || errno == EAGAIN);
	}
}

/* The text ends at the page that cannot be read, now and then without its NUL. */
static uint64_t draw_string(char *room, const char *good)
{
	size_t length = one_in(40) ? one_of(TLBTRAP_SPEC_MAX, TLBTRAP_NAMES_MAX) - 2 + below(4) :
				     strnlen(good, ROOM - 1);
	char *text = room + ROOM - length - !one_in(40);

	if (one_in(40))
		return bad_pointer();
	room[ROOM - 1] = '\0';
	for (size_t i = 0, period = strlen(good); i < length; i++)
		text[i] = period ? good[i % period] : 'a';
	if (length && one_in(12))
		text[below(length)] = one_of(below(256), '/', ' ', '0', '9');
	return length ? (uintptr_t)text : 0;
}

static void keep(long descriptor)
{
	int *slot = &descriptors[below(DESCRIPTORS)];

	require(fcntl(descriptor, F_GETFD) == FD_CLOEXEC);
	close(*slot);
	*slot = descriptor;
}

static struct tlbtrap_attr draw_attr(void)
{
	struct tlbtrap_attr attr = {};
	size_t pair = below(nr_specs / 2) * 2;
	bool by_name = one_in(8);

	attr.size = mostly(one_of(sizeof(attr), sizeof(attr), sizeof(attr), TLBTRAP_ATTR_SIZE_VER0,
				  sizeof(attr) + below(16)));
	attr.flags = below(TLBTRAP_BY_NAME) & below(TLBTRAP_BY_NAME);
	/* A ring is slow to make. */
	attr.flags &= one_in(2) ? ~TLBTRAP_RECORD : ~0U;
	attr.flags |= one_in(4) ? TLBTRAP_ASLEEP | (one_in(2) ? TLBTRAP_OFFER_CODE : 0) : 0;
	attr.flags = mostly(attr.flags | (by_name ? TLBTRAP_BY_NAME : 0));
	attr.engine = mostly(one_of(0, 0, 0, 0, 1, 1, 2));
	attr.error_size = mostly(one_of(0, 1, below(64), 256, 256, 256));
	attr.error = one_in(20) ? one_of(0, bad_pointer()) : (uintptr_t)error_room;
	attr.tlb = draw_string(string_rooms[0], one_in(2) ? specs[pair] : "");
	attr.models = draw_string(string_rooms[1], one_in(2) ? specs[pair + 1] : "");
	/* That is the name under which a child runs this program again. */
	attr.names = draw_string(string_rooms[2], by_name ? "no-such-program/exe" : "");
	attr.sample = draw_string(string_rooms[3], one_in(3) ? "bursts:error=9,warm_up=70" : "");
	attr.stop_after = one_in(6) ? mostly(below(300)) : 0;
	return attr;
}

/* A message is one line within the size that was given, and only a failure has one. */
static void require_error_room(const struct tlbtrap_attr *attr, long result)
{
	size_t used = 0;

	if ((uint8_t)*error_room != UNTOUCHED) {
		used = strlen(error_room) + 1;
		require(result < 0 && used <= attr->error_size);
		if (*error_room)
			require_message(error_room);
	}
	while (used < PAGE)
		require((uint8_t)error_room[used++] == UNTOUCHED);
}

static void attach(void)
{
	struct tlbtrap_attr attr = draw_attr();
	size_t length = attr.size >= sizeof(attr.size) && attr.size <= PAGE ? attr.size : sizeof(attr);
	char *placed = attr_room + ROOM - length + (one_in(40) ? below(length) : 0);
	/* This process would wait for itself to take the offer of its own code. */
	int pidfd = one_in(8) && !(attr.flags & TLBTRAP_OFFER_CODE) ? self :
		    children[below(CHILDREN)].pidfd;
	size_t fitting = attr_room + ROOM - placed;
	long result;

	if (attr.flags & TLBTRAP_BY_NAME)
		pidfd = -1;
	/* Every descriptor of this process is one that it has made. */
	if (one_in(16))
		pidfd = one_of(self, -1, children[0].orders, descriptors[0], wild_number() | 1024);
	memset(placed, one_in(20), fitting);
	memcpy(placed, &attr, fitting < sizeof(attr) ? fitting : sizeof(attr));
	memset(error_room, UNTOUCHED, PAGE);

	result = syscall(TLBTRAP_NR_ATTACH, pidfd, one_in(60) ? (char *)bad_pointer() : placed);
	answer("attach", result);
	require_error_room(&attr, result);
	if (result > 0)
		keep(result);
}

static void use_ioctl(int descriptor)
{
	/* Numbers of other types are Linux's own, for every file. */
	unsigned int unknown = (next_random(&seed) & 0xffff00ff) | _IO(_IOC_TYPE(TLBTRAP_IOC_VIEW), 0);
	long view;

	switch (below(10)) {
	case 0:
		answer("detach", ioctl(descriptor, TLBTRAP_IOC_DETACH, mostly(0)));
		break;
	case 1:
		answer("unknown_ioctl", ioctl(descriptor, unknown | _IOC(0, 0, 0x80, 0), wild_number()));
		break;
	case 2 ... 4:
		answer("ioctl_control", ioctl(descriptor, TLBTRAP_IOC_CONTROL, mostly(below(3))));
		break;
	case 5 ... 6:
		close(answer("next_code", ioctl(descriptor, TLBTRAP_IOC_NEXT_CODE, mostly(0))));
		/* The ELF header, or beyond the file: a breakpoint within an instruction kills. */
		answer("start_at", ioctl(descriptor, TLBTRAP_IOC_START_AT,
					 one_of(below(64), wild_number() | 1ULL << 40)));
		break;
	default:
		view = answer("view", ioctl(descriptor, TLBTRAP_IOC_VIEW, mostly(below(5))));
		if (view >= 0 && one_in(2))
			keep(view);
		else
			close(view);
	}
}

static void use_read(int descriptor)
{
	size_t length = one_of(ROOM, below(ROOM), 1, 0);
	char *buffer = one_in(12) ? (char *)bad_pointer() : string_rooms[0] + ROOM - length;
	long got;

	if (one_in(4)) {
		answer("seek", lseek(descriptor, mostly(below(100)), below(5)));
		got = answer("read", read(descriptor, buffer, length));
	} else {
		got = answer("read", pread(descriptor, buffer, length, mostly(one_of(0, below(PAGE)))));
	}
	/* A byte that is not text could be one that the kernel has left uninitialized. */
	while (got-- > 0)
		require((uint8_t)buffer[got] >= ' ' || buffer[got] == '\n');
}

static void use_ring(int descriptor)
{
	size_t length = mostly(one_of(PAGE, PAGE, 16 * PAGE, RING_BYTES));
	uint64_t offset = mostly(one_of(0, 0, 0, PAGE, RING_BYTES - PAGE, RING_BYTES));
	int protection = PROT_READ | (one_in(4) ? below(8) : PROT_WRITE);
	struct tlbtrap_ring *ring = mmap(NULL, length, protection,
					 one_in(8) ? MAP_PRIVATE : MAP_SHARED, descriptor, offset);

	if (answer("mmap", (long)ring) < 0)
		return;
	require(offset < RING_BYTES && length <= RING_BYTES - offset);
	if (protection & PROT_WRITE) {
		ring->tail = mostly(ring->head);
		ring->head = mostly(ring->head);
	}
	if (one_in(4))
		require(mremap(ring, length, RING_BYTES + PAGE, MREMAP_MAYMOVE) == MAP_FAILED);
	munmap(ring, length);
}

static void use_descriptor(void)
{
	int *descriptor = &descriptors[below(DESCRIPTORS)];
	uint64_t choice = below(16);

	if (*descriptor < 0) {
		attach();
	} else if (choice < 6) {
		use_ioctl(*descriptor);
	} else if (choice < 10) {
		use_read(*descriptor);
	} else if (choice < 13) {
		use_ring(*descriptor);
	} else if (choice < 15) {
		answer("poll", poll(&(struct pollfd){ *descriptor, POLLIN, 0 }, 1, 0));
	} else {
		answer("close", close(*descriptor));
		*descriptor = -1;
	}
}

static void read_specs(const char *path)
{
	FILE *file = fopen(path, "re");

	require(file);
	while (nr_specs < MAX_SPECS && getdelim(&specs[nr_specs], &(size_t){ 0 }, '\0', file) > 0)
		nr_specs++;
	require(nr_specs >= 2);
	fclose(file);
}

int main(int argc, char **argv)
{
	struct tlbtrap_attr no_names = { .size = sizeof(no_names), .flags = TLBTRAP_BY_NAME };

	if (!strcmp(argv[0], "child"))
		obey();
	require(argc == 4);
	read_specs(argv[1]);
	seed = strtoull(argv[2], NULL, 10);
	signal(SIGPIPE, SIG_IGN);
	attr_room = map_room();
	error_room = map_room();
	for (int i = 0; i < 4; i++)
		string_rooms[i] = map_room();
	memset(descriptors, -1, sizeof(descriptors));
	self = syscall(SYS_pidfd_open, getpid(), 0);
	for (int i = 0; i < CHILDREN; i++)
		start_child(&children[i]);

	for (long left = atol(argv[3]); left > 0; left--) {
		if (one_in(4))
			stir();
		if (one_in(4))
			attach();
		else if (one_in(4))
			use_prctl(true);
		else
			use_descriptor();
		if (geteuid() && one_in(3))
			require(!seteuid(0));
	}

	require(!seteuid(0) && !syscall(TLBTRAP_NR_ATTACH, -1, &no_names));
	for (int i = 0; i < CHILDREN; i++)
		end_child(&children[i]);
	return 0;
}
