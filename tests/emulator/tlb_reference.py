"""The TLB as docs/models/tlb.md states it, with no regard for speed."""

from collections import Counter, defaultdict

from .driver import Access, Engine, Invalidation, Lookup, Miss, Page
from .references import is_dropped

SIZES = {12: "4k", 21: "2m", 30: "1g"}
L2_LEVELS = {12: "l2", 21: "l2_2m", 30: "l2_1g"}
SHARED, HALF = "shared", "half"
LEVELS_FOR_4K = {"l1_2m": "l1_4k", "l1_1g": "l1_4k", "itlb_2m": "itlb_4k", "l2_2m": "l2"}


def half_of(ways: int, shift: int) -> range:
    return range(ways // 2, ways) if shift == 21 else range(ways - ways // 2)


def take_way(allowed: range, holders: dict) -> tuple[int, object]:
    """An empty way, or else the oldest one and its holder. `holders` has the oldest first."""
    if empty := [way for way in allowed if way not in holders.values()]:
        return empty[0], None
    return next((way, holder) for holder, way in holders.items() if way in allowed)


class Tlb:
    def __init__(self, geometry, engine=Engine.PRECISE, sees_hits=False, lru=False):
        # (entries, ways), SHARED or HALF, by level
        self.geometry = {"l2_2m": SHARED, "itlb_l2": SHARED} | geometry
        self.engine, self.sees_hits, self.lru = engine, sees_hits, lru
        self.sets = defaultdict(dict)  # by (level, set), the way of each page; the oldest first
        self.counters = Counter()

    def _set(self, level: str, page: Page) -> dict[Page, int]:
        entries, ways = self.geometry[level]
        return self.sets[level, (page.va >> page.shift) % (entries // ways)]

    def _fill(self, level: str, page: Page) -> Page | None:
        ways, held = self.geometry[level][1], self._set(level, page)
        halved = level == "l2" and self.geometry[L2_LEVELS[page.shift]] == HALF
        held[page], victim = take_way(half_of(ways, page.shift) if halved else range(ways), held)
        held.pop(victim, None)
        return victim

    def _renew(self, level: str, page: Page) -> None:
        held = self._set(level, page)
        held[page] = held.pop(page)

    def _holder(self, level: str) -> str:
        if self.geometry[level] == HALF:
            return "l2"
        return LEVELS_FOR_4K[level] if self.geometry[level] == SHARED else level

    def _l2_level(self, page: Page, fetch: bool) -> str | None:
        level = self._holder(L2_LEVELS[page.shift])
        if fetch and page.shift < 30 and self.geometry["itlb_l2"] != SHARED:
            if page.shift == 21 and not (level == "l2" and self.geometry["l2"][0]):
                return None
            level = "itlb_l2"
        return level if self.geometry[level][0] else None

    def _hits_l2(self, page: Page, fetch: bool) -> bool:
        level = self._l2_level(page, fetch)
        if self.engine != Engine.PRECISE or not level:
            return False
        hit = page in self._set(level, page)
        (self._renew if hit else self._fill)(level, page)
        return hit

    def _resident_level(self, page: Page, fetch: bool) -> str:
        if self.engine == Engine.FAST and (level := self._l2_level(page, fetch)):
            return level
        side = "itlb" if fetch and page.shift < 30 else "l1"
        return self._holder(f"{side}_{SIZES[page.shift]}")

    def resident(self) -> list[Page]:
        return sorted(
            page
            for (level, _), held in self.sets.items()
            for page in held
            if self.engine == Engine.FAST or "l2" not in level
        )

    def access(self, miss: Miss) -> tuple[Lookup, Page | None]:
        page = Page(miss.va - miss.va % (1 << miss.shift), miss.shift)
        fetch = miss.access == Access.FETCH
        level, evicted = self._resident_level(page, fetch), None
        if page in (self._set(level, page) if self.sees_hits else self.resident()):
            if self.lru:
                self._renew(level, page)
            return Lookup.RESIDENT, None
        if self.engine != Engine.HARDWARE:
            evicted = self._fill(level, page)
            evicted = None if evicted in self.resident() else evicted

        walked, missed_l1 = not self._hits_l2(page, fetch), self.engine == Engine.PRECISE
        if miss.access in (Access.FETCH, Access.KERNEL):
            side = "itlb" if fetch else "kernel"
            self.counters.update(missed_l1 * [f"{side}_misses"] + walked * [f"{side}_walks"])
            return Lookup.FILLED, evicted
        walk_counters = ["walks", f"walks_{SIZES[page.shift]}"]
        self.counters.update(missed_l1 * ["l1_misses"] + walked * walk_counters)
        return Lookup.WALK if walked else Lookup.FILLED, evicted

    def invalidate(self, inval: Invalidation) -> list[Page]:
        self.counters["flushes" if inval.everything else "invalidations"] += 1
        before = Counter(self.resident())
        for held in self.sets.values():
            for page in [p for p in held if is_dropped(p.va, p.va + (1 << p.shift), inval)]:
                del held[page]
        return sorted((before - Counter(self.resident())).elements())
