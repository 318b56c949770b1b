"""Real traps against a reference that sees every access, hits included."""

from bisect import bisect_right
from collections import OrderedDict, defaultdict
from dataclasses import dataclass

import pytest

from kernel import pagemap
from kernel.guest import assert_counters_add_up, parse_counters

BASE = 0x100000000000
LARGEST_PAGE_BY_PAGE_FLUSH = 33  # tlb_single_page_flush_ceiling


@dataclass
class Pattern:
    """What programs/pattern.c does."""

    shift: int
    pages: int
    accesses: int = 60_000
    seed: int = 1
    populate: bool = True
    discard_every: int = 0
    discard_pages: int = 0

    def command(self):
        return ["pattern", *(int(value) for value in vars(self).values())]

    def page_numbers(self):
        state = self.seed
        for _ in range(self.accesses):
            state = (state * 0x5851F42D + 1) % 2**64
            yield (BASE >> self.shift) + ((state >> 32) * self.pages >> 32)


class Level:
    def __init__(self, geometry, lru):
        entries, self.ways = geometry
        self.set_count = entries // self.ways
        self.sets = defaultdict(OrderedDict)
        self.lru = lru

    def hits(self, page):
        ways = self.sets[page % self.set_count]
        if page in ways:
            if self.lru:
                ways.move_to_end(page)
            return True
        ways[page] = None
        if len(ways) > self.ways:
            ways.popitem(last=False)
        return False

    def flush(self, first, last):
        if last - first + 1 > LARGEST_PAGE_BY_PAGE_FLUSH:
            self.sets.clear()
        for page in range(first, last + 1):
            self.sets[page % self.set_count].pop(page, None)


def reference(pattern, l1_geometry, l2_geometry):
    """Return the number of L1 misses, and the pages that were walked for."""
    l1, l2 = Level(l1_geometry, lru=False), Level(l2_geometry, lru=True)
    first = BASE >> pattern.shift
    present = set(range(first, first + pattern.pages) if pattern.populate else ())
    misses, walks = 0, []
    for count, page in enumerate(pattern.page_numbers(), 1):
        present.add(page)
        if not l1.hits(page):
            misses += 1
            if not l2.hits(page):
                walks.append(page)
        if pattern.discard_every and count % pattern.discard_every == 0:
            gone = present.intersection(range(page, page + pattern.discard_pages))
            present -= gone
            for level in (l1, l2):
                level.flush(page, max(gone))
    return misses, walks


def tlb_spec(shift, l1, l2):
    return f"broadwell:{'l1_4k' if shift == 12 else 'l1_2m'}={l1[0]}x{l1[1]},l2={l2[0]}x{l2[1]}"


CASES = {
    "4k": (Pattern(12, 4000), (64, 4), (1536, 6)),
    "4k-mostly-hits": (Pattern(12, 80, seed=2), (64, 4), (1536, 6)),
    "4k-new-mappings": (Pattern(12, 4000, populate=False), (64, 4), (1536, 6)),
    "4k-odd-geometry": (Pattern(12, 300, seed=3), (21, 3), (100, 5)),
    "4k-direct-mapped": (Pattern(12, 40, seed=4), (8, 1), (16, 1)),
    "4k-invlpg": (Pattern(12, 200, discard_every=50, discard_pages=7), (64, 4), (96, 6)),
    "4k-full-flush": (Pattern(12, 200, discard_every=500, discard_pages=60), (64, 4), (96, 6)),
    "2m": (Pattern(21, 128), (32, 4), (48, 6)),
    "2m-new-mappings": (Pattern(21, 128, populate=False), (32, 4), (1536, 6)),
    "2m-invlpg": (Pattern(21, 64, discard_every=999, discard_pages=2), (32, 4), (48, 6)),
}


def assert_exact(guest, pattern, l1, l2):
    tlb = tlb_spec(pattern.shift, l1, l2)
    counters = guest.phase(*pattern.command(), tlb=tlb, snapshot=False).counters
    misses, walks = reference(pattern, l1, l2)
    size = "4k" if pattern.shift == 12 else "2m"
    assert counters["tlb.l1_misses"] == misses
    assert counters["tlb.walks"] == counters[f"tlb.walks_{size}"] == len(walks)
    assert_counters_add_up(counters)


@pytest.mark.parametrize("case", CASES)
def test_misses_equal_the_reference(any_guest, case):
    assert_exact(any_guest, *CASES[case])


def test_misses_equal_the_reference_with_pti_and_four_levels(boot):
    with boot(boot_args=("pti=on", "no5lvl"), memory="1G") as guest:
        flags = guest.sh("grep -m1 ^flags /proc/cpuinfo").split()
        assert "pti" in flags and "la57" not in flags
        for case in ("4k", "2m", "4k-invlpg"):
            assert_exact(guest, *CASES[case])


def range_tlb_hits(walks, shift, frames):
    """A 32-entry LRU range TLB, over the ranges that pagemap shows."""
    runs = pagemap.runs(frames)
    starts = [run.first for run in runs]
    entries, hits = Level((32, 32), lru=True), 0
    for page in walks:
        index = bisect_right(starts, page << (shift - 12)) - 1
        if runs[index].pages >= 8:
            hits += entries.hits(index)
    return hits


@pytest.mark.parametrize("paging", ["default", "ca"])
@pytest.mark.parametrize("pattern", [Pattern(12, 30_000), Pattern(21, 200)], ids=["4k", "2m"])
def test_ranges_are_those_in_pagemap(guest, pattern, paging):
    l1, l2 = (8, 4), (12, 6)
    phase = guest.phase(*pattern.command(), paging=paging, tlb=tlb_spec(pattern.shift, l1, l2))
    _, walks = reference(pattern, l1, l2)
    assert phase.counters["range.hits"] == range_tlb_hits(walks, pattern.shift, phase.frames)


def test_traps_are_the_reserved_bit_faults_that_the_kernel_traced(guest):
    output = guest.sh(
        """
        cd /sys/kernel/tracing
        echo >trace
        echo 'error_code & 8' >events/exceptions/filter
        echo 1 >events/exceptions/enable
        phase default broadwell - pattern 12 500 5000 1 0 0 0
        echo 0 >events/exceptions/enable
        echo traced $(grep -c page_fault_ trace)
        """
    )
    counters = parse_counters(output)
    assert counters["traps"] == counters["traced"] > 4000


@pytest.mark.parametrize("tlb", ["l1_4k=1", "l1_4k=2x1", "l1_4k=3", "l1_4k=4,l1_policy=random"])
def test_an_instruction_with_more_pages_than_ways_makes_progress(guest, tlb):
    counters, output = guest.trapped("straddle", options=["--tlb", f"broadwell:itlb_4k=1,{tlb}"])
    assert output == b"straddle\n"
    assert counters["engine.spared_evictions"] > 0
    assert_counters_add_up(counters)
