"""The TLB and the models as docs/models.md states them, with no regard for speed.

They share no data structure with the C code: queues in place of stamps, every INVLPG spelt
out, and regions that are never forgotten.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass
from fractions import Fraction

from .driver import PAGE, Access, Change, Invalidation, Lookup, Miss, Page, Region


def is_dropped(start: int, end: int, inval: Invalidation) -> bool:
    addresses = range(inval.start, inval.end, 1 << inval.stride_shift)
    return inval.everything or any(start <= address < end for address in addresses)


class Tlb:
    def __init__(self, geometry: dict[str, tuple[int, int]]):
        self.geometry = geometry
        self.queues = defaultdict(list)  # by (level, set); the next victim comes first
        self.counters = Counter()

    def _queue(self, level: str, page: Page) -> list[Page]:
        entries, ways = self.geometry[level]
        return self.queues[level, (page.va >> page.shift) % (entries // ways)]

    def _push(self, level: str, page: Page) -> Page | None:
        queue = self._queue(level, page)
        queue.append(page)
        return queue.pop(0) if len(queue) > self.geometry[level][1] else None

    def _hits_l2(self, page: Page) -> bool:
        level = "l2_1g" if page.shift == 30 else "l2"
        if not self.geometry[level][0]:
            return False
        hit = page in self._queue(level, page)
        if hit:
            self._queue(level, page).remove(page)
        self._push(level, page)
        return hit

    def access(self, miss: Miss) -> tuple[Lookup, Page | None]:
        page = Page(miss.va - miss.va % (1 << miss.shift), miss.shift)
        size = {12: "4k", 21: "2m", 30: "1g"}[miss.shift]
        data, fetch = f"l1_{size}", "l1_1g" if size == "1g" else f"itlb_{size}"
        if page in self._queue(data, page) + self._queue(fetch, page):
            return Lookup.L1_HIT, None

        evicted = self._push(fetch if miss.access == Access.FETCH else data, page)
        walked = not self._hits_l2(page)
        if miss.access in (Access.FETCH, Access.KERNEL):
            side = "itlb" if miss.access == Access.FETCH else "kernel"
            self.counters.update([f"{side}_misses"] + walked * [f"{side}_walks"])
            return Lookup.L2_HIT, evicted
        self.counters.update(["l1_misses"] + walked * ["walks", f"walks_{size}"])
        return Lookup.WALK if walked else Lookup.L2_HIT, evicted

    def invalidate(self, inval: Invalidation) -> list[Page]:
        self.counters["flushes" if inval.everything else "invalidations"] += 1
        dropped = []
        for (level, _), queue in self.queues.items():
            for page in [p for p in queue if is_dropped(p.va, p.va + (1 << p.shift), inval)]:
                queue.remove(page)
                if not level.startswith("l2"):
                    dropped.append(page)
        return sorted(dropped)


class RangeTlb:
    def __init__(self, entries: int, min_pages: int):
        self.entries, self.min_pages = entries, min_pages
        self.filled_by: list[Miss] = []  # least recently used first
        self.counters = Counter()

    def walk(self, miss: Miss) -> None:
        for old in [m for m in self.filled_by if m.range_start <= miss.va < m.range_end]:
            self.filled_by.remove(old)
            if (old.offset, old.perms) == (miss.offset, miss.perms):
                self.filled_by.append(old)
                self.counters["hits"] += 1
                return
        self.counters["misses"] += 1
        if miss.range_end - miss.range_start >= self.min_pages * PAGE:
            apart = [
                m
                for m in self.filled_by
                if m.range_end <= miss.range_start or m.range_start >= miss.range_end
            ]
            self.filled_by = [*apart, miss][-self.entries :]
            self.counters["fills"] += 1

    def invalidate(self, inval: Invalidation) -> None:
        self.filled_by = [
            m for m in self.filled_by if not is_dropped(m.range_start, m.range_end, inval)
        ]


class Spot:
    def __init__(self, entries: int, ways: int, min_pages: int):
        self.ways, self.min_pages = ways, min_pages
        self.sets = [{} for _ in range(entries // ways)]  # PC -> (guess, confidence), LRU first
        self.counters = Counter()

    def walk(self, miss: Miss) -> None:
        table = self.sets[miss.pc % len(self.sets)]
        truth = (miss.offset, miss.perms)
        guess, confidence = table.pop(miss.pc, (None, 0))
        if confidence <= 1:
            self.counters["unpredicted"] += 1
        else:
            self.counters["correct" if guess == truth else "mispredicted"] += 1

        confidence = min(confidence + 1, 3) if guess == truth else max(confidence - 1, 0)
        if confidence == 0 and miss.range_end - miss.range_start >= self.min_pages * PAGE:
            guess, confidence = truth, 1
        if guess is not None:
            table[miss.pc] = (guess, confidence)
        if len(table) > self.ways:
            del table[next(iter(table))]


class RealSegment:
    def __init__(self):
        self.pages, self.offset = [], None
        self.counters = Counter()

    def walk(self, miss: Miss) -> None:
        if miss.va // PAGE in self.pages and miss.offset != self.offset:
            self.pages = []
        offered = list(range(miss.range_start // PAGE, miss.range_end // PAGE))
        if len(offered) > len(self.pages):
            self.pages, self.offset = offered, miss.offset
        self.counters["hits" if miss.va // PAGE in self.pages else "misses"] += 1

    def invalidate(self, inval: Invalidation) -> None:
        if inval.start < inval.end:
            below = [page for page in self.pages if page * PAGE < inval.start]
            above = [page for page in self.pages if page * PAGE >= inval.end]
            self.pages = max(below, above, key=len)


@dataclass
class Life:
    start: int
    end: int
    born: int
    died: int | None = None
    walks: int = 0


class IdealSegment:
    def __init__(self):
        self.lives: list[Life] = []

    def _living(self) -> list[Life]:
        return [life for life in self.lives if life.died is None]

    def walk(self, miss: Miss) -> None:
        for life in self._living():
            life.walks += life.start <= miss.va < life.end

    def region(self, region: Region) -> None:
        change, start, end, time = region
        for life in self._living():
            if life.start < end and start < life.end:
                life.died = time
                pieces = [(life.start, start), (end, life.end)]
                self.lives += [Life(low, high, time) for low, high in pieces if low < high]
        if change == Change.GROWN:
            for life in [life for life in self._living() if life.end == region.start]:
                life.died, start = time, life.start
        if change != Change.GONE:
            self.lives.append(Life(start, end, time))

    def hits(self, now: int) -> int:
        return sum(
            life.walks
            for life in self.lives
            if (now if life.died is None else life.died) - life.born > Fraction(4, 5) * now
        )
