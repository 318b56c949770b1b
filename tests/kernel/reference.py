"""Seeded access patterns, and a reference TLB that sees every access of theirs, hits included."""

from collections import OrderedDict, defaultdict
from dataclasses import dataclass

from kernel.guest import assert_counters_add_up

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

    @property
    def size(self):
        return "4k" if self.shift == 12 else "2m"

    def events(self):
        """Each page that is written, with the first and last that are then flushed, or None."""
        first = BASE >> self.shift
        present = set(range(first, first + self.pages) if self.populate else ())
        for count, page in enumerate(self.page_numbers(), 1):
            present.add(page)
            if self.discard_every and count % self.discard_every == 0:
                gone = present.intersection(range(page, page + self.discard_pages))
                present -= gone
                yield page, (page, max(gone))
            else:
                yield page, None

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
    """Return the pages that missed the L1, and those that were walked for."""
    l1, l2 = Level(l1_geometry, lru=False), Level(l2_geometry, lru=True)
    misses, walks = [], []
    for page, flushed in pattern.events():
        if not l1.hits(page):
            misses.append(page)
            if not l2.hits(page):
                walks.append(page)
        if flushed:
            l1.flush(*flushed)
            l2.flush(*flushed)
    return misses, walks


def last_level_reference(pattern, geometry, code_page):
    """Return the walks for data and for code, of one FIFO that holds both."""
    level = Level(geometry, lru=False)
    walks, code_walks = 0, not level.hits(code_page)
    for page, flushed in pattern.events():
        walks += not level.hits(page)
        code_walks += not level.hits(code_page)
        if flushed:
            level.flush(*flushed)
            code_walks += not level.hits(code_page)
    return walks, code_walks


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
# With one way, code and data evict each other within an instruction, and are spared.
FAST_CASES = [name for name in CASES if name != "4k-direct-mapped"]


def assert_exact(guest, pattern, l1, l2):
    tlb = tlb_spec(pattern.shift, l1, l2)
    counters = guest.phase(*pattern.command(), tlb=tlb, snapshot=False).counters
    misses, walks = reference(pattern, l1, l2)
    assert counters["tlb.l1_misses"] == len(misses)
    assert counters["engine.repeated_misses"] == 0
    assert counters["tlb.walks"] == counters[f"tlb.walks_{pattern.size}"] == len(walks)
    assert_counters_add_up(counters)


def assert_exact_when_fast(guest, pattern, l1, l2):
    tlb = tlb_spec(pattern.shift, l1, l2)
    counters = guest.phase(*pattern.command(), tlb=tlb, engine="fast", snapshot=False).counters
    walks, code_walks = last_level_reference(pattern, l2, counters["code_page"])
    assert counters["tlb.walks"] == counters[f"tlb.walks_{pattern.size}"] == walks
    assert counters["tlb.itlb_walks"] == code_walks
    assert "tlb.l1_misses" not in counters
    assert_counters_add_up(counters)
