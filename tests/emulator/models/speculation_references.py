"""SpecTLB and the distance prefetcher as docs/models/spectlb.md states them."""

from collections import Counter, defaultdict

from ..driver import Invalidation, Miss
from ..references import is_dropped

RESERVATION_SHIFTS = {12: 21, 21: 30}  # by the shift of the pages in one


class SpecTlb:
    def __init__(self, entries=24, entries_1g=24, marking="heuristic"):
        self.room = {21: entries, 30: entries_1g}
        self.explicit = marking == "explicit"
        self.tables = {21: {}, 30: {}}  # offsets by reservation, the oldest first
        self.counters = Counter()

    def _attempt(self, miss: Miss) -> str:
        for shift, table in self.tables.items():
            if miss.va >> shift in table:
                offset = table.pop(miss.va >> shift)
                if offset == miss.offset or self.explicit:
                    table[miss.va >> shift] = offset
                self.counters["attempts"] += 1
                return "correct" if offset == miss.offset else "mispredicted"
        return "unpredicted"

    def walk(self, miss: Miss) -> str:
        outcome = self._attempt(miss)
        self.counters[outcome] += 1
        if outcome != "correct":
            self._learn(miss)
        return outcome

    def _learn(self, miss: Miss) -> None:
        shift = RESERVATION_SHIFTS.get(miss.shift)
        if shift is None or miss.offset % (1 << shift):
            return
        if miss.reserved or not self.explicit:
            table = self.tables[shift]
            table.pop(miss.va >> shift, None)
            table[miss.va >> shift] = miss.offset
            if len(table) > self.room[shift]:
                del table[next(iter(table))]


class SpecTlb2d:
    def __init__(self, **settings):
        self.diagonal = SpecTlb(**settings)
        self.horizontal = SpecTlb(**settings | {"marking": "heuristic"})
        self.counters = Counter()

    def walk(self, miss: Miss) -> None:
        nested, diagonal = miss.nested, self.diagonal.walk(miss)
        pages = [(nested.guest_pa, nested.data), *zip(miss.entries, nested.tables, strict=True)]
        guesses = {
            self.horizontal.walk(Miss(gpa, min(page.shift, 21), offset=page.pa - gpa))
            for gpa, page in reversed(pages)
            if page.shift
        }
        if diagonal == "correct":
            self.counters["diagonal"] += 1
        elif diagonal == "unpredicted" and guesses == {"correct"}:
            self.counters["horizontal"] += 1
        elif "mispredicted" in {diagonal, *guesses}:
            self.counters["mispredicted"] += 1
        else:
            self.counters["unpredicted"] += 1


class DistancePrefetcher:
    def __init__(self, entries=32, buffer=32, slots=2):
        self.entries, self.buffer, self.slots = entries, buffer, slots
        # All by page shift. Rows and buffers have the oldest first, and slots the newest.
        self.rows, self.buffers, self.pages = (
            defaultdict(dict),
            defaultdict(list),
            defaultdict(list),
        )
        self.counters = Counter()

    def _row(self, shift: int, distance: int) -> list[int]:
        rows = self.rows[shift]
        rows[distance] = rows.pop(distance, [])
        if len(rows) > self.entries:
            del rows[next(iter(rows))]
        return rows[distance]

    def walk(self, miss: Miss) -> None:
        page, buffer, pages = (
            miss.va >> miss.shift,
            self.buffers[miss.shift],
            self.pages[miss.shift],
        )
        self.counters["hits" if page in buffer else "misses"] += 1
        if page in buffer:
            buffer.remove(page)
        pages.append(page)
        if len(pages) < 2:
            return
        distance = page - pages[-2]
        for ahead in self._row(miss.shift, distance):
            if page + ahead not in buffer:
                buffer[:] = [*buffer, page + ahead][-self.buffer :]
                self.counters["prefetches"] += 1
        if len(pages) > 2:
            row = self._row(miss.shift, pages[-2] - pages[-3])
            row[:] = [distance, *(other for other in row if other != distance)][: self.slots]

    def invalidate(self, inval: Invalidation) -> None:
        for shift, buffer in self.buffers.items():
            buffer[:] = [p for p in buffer if not is_dropped(p << shift, (p + 1) << shift, inval)]
