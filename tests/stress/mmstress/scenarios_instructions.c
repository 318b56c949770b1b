// SPDX-License-Identifier: GPL-2.0
/* Scenarios of single instructions that need several pages at once. */
#include <immintrin.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>

#include "scenario.h"

#define JMP_REL32	0xe9
#define JMP_SIZE	5

/* Both operands straddle a boundary. With huge pages that is four in a TLB of one. */
static void copy_across(struct area from, struct area to, size_t page_size)
{
	for (size_t at = page_size - 4; at + 8 < from.size; at += page_size) {
		char *source = from.start + at, *target = to.start + at;
		char saved[8];

		memcpy(saved, target, 8);
		evict();
		__asm__ volatile("movsq" : "+S"(source), "+D"(target) : : "memory");
		expect(!memcmp(to.start + at, from.start + at, 8));
		memcpy(to.start + at, saved, 8);
	}
	verify(from, page_size);
	verify(to, page_size);
}

SCENARIO(straddling_operands)
{
	copy_across(anonymous(8 * PAGE, PAGE), anonymous(8 * PAGE, PAGE), PAGE);
	copy_across(anonymous(HUGE_AREA, HUGE_PAGE), anonymous(HUGE_AREA, HUGE_PAGE), HUGE_PAGE);
}

SCENARIO(string_copy)
{
	struct area from = anonymous(SMALL_AREA, PAGE), to = anonymous(SMALL_AREA, PAGE);
	char *source = from.start, *target = to.start;
	size_t words = from.size / 8;

	__asm__ volatile("rep movsq" : "+S"(source), "+D"(target), "+c"(words) : : "memory");
	to.tag = from.tag;
	verify(from, PAGE);
	verify(to, PAGE);
}

/* Eight elements, each of which straddles two pages of its own. */
static void __attribute__((target("avx2"))) gather(struct area area)
{
	int offsets[8], got[8];

	for (int i = 0; i < 8; i++)
		offsets[i] = (2 * i + 1) * PAGE - 2;
	evict();
	_mm256_storeu_si256((void *)got,
			    _mm256_i32gather_epi32((void *)area.start,
						   _mm256_loadu_si256((void *)offsets), 1));
	for (int i = 0; i < 8; i++)
		expect(!memcmp(&got[i], area.start + offsets[i], sizeof(int)));
}

SCENARIO(gather)
{
	struct area area = anonymous(16 * PAGE, PAGE);

	expect(__builtin_cpu_supports("avx2"));
	gather(area);
	verify(area, PAGE);
}

/* prctl(PR_TLBTRAP_CONTROL, @action), given that the other arguments are in place. */
static char *emit_control(char *code, char action)
{
	const char bytes[] = {
		0xb8, SYS_prctl, 0, 0, 0,	/* mov $SYS_prctl, %eax */
		0xbe, action, 0, 0, 0,		/* mov $action, %esi */
		0x45, 0x31, 0xd2,		/* xor %r10d, %r10d */
		0x0f, 0x05,			/* syscall */
	};

	return mempcpy(code, bytes, sizeof(bytes));
}

static void emit_jump(char *code, const char *target)
{
	int32_t distance = target - (code + JMP_SIZE);

	*code = JMP_REL32;
	memcpy(code + 1, &distance, sizeof(distance));
}

/* A chain of jumps, each of which lies across two pages, from a start of counting to a stop. */
static void emit_chain(struct area code)
{
	char *end = code.start + code.size - PAGE / 2;
	char *jump = emit_control(code.start, TLBTRAP_START);

	for (char *next = code.start + PAGE - 2; next < end; jump = next, next += PAGE)
		emit_jump(jump, next);
	emit_jump(jump, end);
	*emit_control(end, TLBTRAP_STOP) = 0xc3;	/* ret */
}

static void run_chain(struct area code)
{
	void (*chain)(long, long, long, long, long) = (void *)code.start;

	control(TLBTRAP_STOP);
	control(TLBTRAP_RESET);
	evict();
	chain(PR_TLBTRAP_CONTROL, 0, 0, 0, 0);

	/* The first page is fetched before counting starts. */
	expect_equal(counter(stats_of(getpid()), "tlb.itlb_walks"), code.size / PAGE - 1);
	expect_equal(counter(stats_of(getpid()), "tlb.walks"), 0);
	control(TLBTRAP_START);
}

SCENARIO(straddling_code)
{
	struct area code = map(SMALL_AREA, MAP_PRIVATE, -1);

	emit_chain(code);
	protect(code, PROT_READ | PROT_EXEC);
	run_chain(code);

	/* Execute-only, by a protection key. */
	protect(code, PROT_EXEC);
	expect_equal(fault_of(code.start, false), SEGV_PKUERR);
	happened();
	run_chain(code);
}
