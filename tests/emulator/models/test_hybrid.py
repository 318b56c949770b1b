"""Hybrid coalescing: anchors in the L2, and the distance between them."""

import random
from bisect import bisect
from collections import Counter

import pytest

from ..coalescing_references import HybridL2
from ..driver import (
    GIANT,
    PAGE,
    Access,
    Engine,
    Invalidation,
    Miss,
    Refused,
    invlpg,
    spec_of,
    walk_in,
)

DISTANCES = [2 << n for n in range(16)]
L1S = ("l1_4k", "l1_2m", "l1_1g", "itlb_4k", "itlb_2m")


def create(emu, models: str, **l2s) -> None:
    """With L1s of one entry, every change of page gets to the L2."""
    emu.create(spec_of("broadwell", **dict.fromkeys(L1S, 1), **l2s), models)


def walks(emu, first: int, end: int, pages=None, **fields) -> list[int]:
    """Those of the pages, by default all of the range [first, end), that take a walk."""
    walked = []
    for page in pages or range(first, end):
        before = emu.read()["hybrid.walks"]
        emu.access(walk_in(first, end, page, **fields))
        walked += [page] * (emu.read()["hybrid.walks"] - before)
    return walked


def test_it_wins_on_a_range_with_one_walk_for_each_anchor(emu):
    create(emu, "hybrid:distance=8")
    assert walks(emu, 16, 44) == [16, 24, 32, 40]
    assert emu.group("hybrid") == {"hits": 24, "walks": 4, "walks_8": 4}
    assert emu.read()["tlb.walks"] == 28


def test_pages_before_a_range_s_first_anchor_get_ordinary_entries(emu):
    create(emu, "hybrid:distance=8")
    assert walks(emu, 5, 12) == [5, 6, 7, 8]
    assert walks(emu, 5, 12) == []


def test_it_loses_where_anchors_crowd_into_a_set_that_their_pages_would_not(emu):
    """Pages 0 and 9 have the sets 0 and 1. Their anchors, numbers 0 and 2, both have set 0."""
    create(emu, "hybrid:distance=4", l2="2x1")
    assert walks(emu, 0, 12, [0, 9] * 5) == [0, 9] * 5
    assert emu.read()["tlb.walks"] == 2


def test_an_anchor_learns_that_its_range_has_grown_at_a_walk_past_its_reach(emu):
    create(emu, "hybrid:distance=8")
    assert walks(emu, 0, 3) == [0]
    assert walks(emu, 0, 8, [1, 3, 7, 0]) == [3]


def test_an_ordinary_entry_is_used_before_an_anchor(emu):
    create(emu, "hybrid:distance=8")
    assert walks(emu, 1, 8, [1, 2]) == [1, 2]
    assert walks(emu, 0, 8, [1, 2, 3, 4]) == [3]


def test_the_longest_anchor_reaches_all_of_its_pages(emu):
    create(emu, "hybrid:distance=65536")
    assert walks(emu, 0, 1 << 20, [0, 65535, 65536]) == [0, 65536]


@pytest.mark.parametrize(
    ("distance", "l2_2m", "walked"),
    [(512, "shared", [0, 1, 2, 3]), (1024, "shared", [0, 2]), (1024, 4, [0, 1, 2, 3])],
)
def test_huge_pages_share_an_anchor_that_is_longer_and_in_their_l2(emu, distance, l2_2m, walked):
    create(emu, f"hybrid:distance={distance}", l2_2m=l2_2m)
    pages = [0, 512, 1024, 1536] * 2
    assert walks(emu, 0, 2048, pages, shift=21) == [512 * page for page in walked]


@pytest.mark.parametrize(("distance", "walked"), [(512, [0]), (1024, [])])
def test_a_huge_page_uses_a_small_one_s_anchor_only_if_it_is_longer(emu, distance, walked):
    create(emu, f"hybrid:distance={distance}")
    walks(emu, 0, 512, [1])
    assert walks(emu, 0, 512, [0], shift=21) == walked


@pytest.mark.parametrize(("l2_1g", "walked"), [(2, 2), (0, 6)])
def test_giant_pages_fare_as_in_the_tlb(emu, l2_1g, walked):
    create(emu, "hybrid", l2_1g=l2_1g)
    walks(emu, 0, 2 << 18, [0, 1 << 18] * 3, shift=30)
    assert emu.read()["tlb.walks"] == walked
    counters = Counter({f"walks_{n}": walked for n in DISTANCES}, walks=walked, hits=6 - walked)
    assert emu.group("hybrid") == +counters


@pytest.mark.parametrize("access", [Access.FETCH, Access.KERNEL])
def test_code_and_the_kernel_fill_anchors_and_are_not_counted(emu, access):
    create(emu, "hybrid:distance=8")
    walks(emu, 0, 8, [0], access=access)
    walks(emu, 0, 8, [1])
    assert emu.group("hybrid") == {"hits": 1}


def test_the_best_distance_is_the_length_of_the_ranges(emu):
    """A shorter one needs more anchors. A longer one leaves ranges with none: 16 walks each."""
    create(emu, "hybrid")
    for first in range(0, 128, 16):
        walks(emu, first, first + 16)
    expected = {2: 64, 4: 32, 8: 16, 16: 8, 32: 4 + 4 * 16, 64: 2 + 6 * 16}
    by_distance = {f"walks_{n}": expected.get(n, 1 + 7 * 16) for n in DISTANCES}
    assert emu.group("hybrid") == {"hits": 120, "walks": 8, **by_distance}


@pytest.mark.parametrize(
    ("inval", "lost"),
    [
        (invlpg(7), [7]),
        (invlpg(15), [8]),
        (invlpg(19), [16]),
        (invlpg(20), []),
        (invlpg(6, 20, stride_shift=15), [6, 8]),
        (invlpg(16, 1000), [16]),
        (Invalidation(everything=True), [6, 7, 8, 16]),
    ],
)
def test_an_invlpg_drops_the_entries_that_reach_it(emu, inval, lost):
    create(emu, "hybrid:distance=8")
    walks(emu, 6, 20)
    emu.invalidate(inval)
    assert walks(emu, 6, 20) == lost


@pytest.mark.parametrize(
    ("tlb", "engine", "reason"),
    [("broadwell:l2=0", Engine.PRECISE, "l2=0"), ("broadwell", Engine.FAST, "precise")],
)
def test_it_needs_an_l2_whose_lookups_it_sees(emu, tlb, engine, reason):
    with pytest.raises(Refused, match=reason):
        emu.create(tlb, "hybrid", engine=engine)


def ranges_stream(seed: int, length: int = 2000):
    """Ranges and accesses on every scale of distance. Ranges join and split unannounced."""
    rng = random.Random(seed)

    def any_page() -> int:
        return rng.randrange(1, 1 << rng.randint(2, 18))

    cuts, recent = {any_page() for _ in range(12)}, [0]
    for _ in range(length):
        page = rng.choice([any_page(), *rng.choices(recent[-6:], k=2)]) ^ rng.choice([0, 0, 1, 6])
        recent.append(page)
        if rng.random() < 0.1:
            cuts = {*rng.sample(sorted(cuts), min(len(cuts), 11)), page + 1}
        if rng.random() < 0.04:
            end, stride = page + rng.choice([1, 1, 4, 100, 2000]), rng.choice([12, 12, 14, 21])
            yield invlpg(page, end, stride_shift=stride, everything=rng.random() < 0.1)
        shift = 30 if rng.random() < 0.05 else 21 if page // 512 % 3 == 1 else 12
        if shift == 30:
            yield Miss(rng.randrange(1, 5) * GIANT, 30, range_start=GIANT, range_end=5 * GIANT)
            continue
        # A huge page is never cut.
        edges = [0, *sorted(c - c % 512 if c // 512 % 3 == 1 else c for c in cuts), GIANT // PAGE]
        above = bisect(edges, page)
        access = rng.choice([*Access, Access.READ, Access.WRITE])
        miss = walk_in(edges[above - 1], edges[above], page, shift=shift, access=access)
        yield miss._replace(va=miss.va + rng.choice([0, PAGE - 1]))


@pytest.mark.parametrize("preset", ["goldencove", "zen4", "opteron10h"])
def test_without_contiguity_it_has_the_walks_of_the_tlb(emu, preset):
    emu.create(f"{preset}:scale=0.01", "hybrid:distance=8")
    rng = random.Random(preset)
    for _ in range(600):
        shift = rng.choice([12, 21, 30])
        emu.access(Miss(rng.randrange(1, 20) << shift, shift, rng.choice(list(Access))))
    counters = emu.read()
    assert 0 < counters["hybrid.walks"] == counters["tlb.walks"] < counters["tlb.l1_misses"]


@pytest.mark.parametrize(
    ("seed", "entries", "ways", "others"),
    [
        (0, 12, 4, {}),
        (1, 8, 1, {}),
        (2, 6, 6, {"l2_2m": 2}),
        (3, 16, 2, {"l2_2m": 0}),
        (4, 30, 3, {"itlb_l2": 4}),
        (0, 12, 4, {"l2_2m": "half", "l2_1g": "half"}),
        (6, 10, 5, {"l2_2m": 2, "l2_1g": "half"}),
    ],
)
def test_agrees_with_the_reference(emu, seed, entries, ways, others):
    l2s = {"l2": f"{entries}x{ways}", "l2_2m": "shared", "l2_1g": 2} | others
    create(emu, "hybrid hybrid:name=one,distance=16", **l2s)
    larger = {21: l2s["l2_2m"], 30: l2s["l2_1g"]}
    shifts = [12, *(shift for shift in larger if larger[shift] in ("shared", "half"))]
    halved = [shift for shift in larger if larger[shift] == "half"]
    references = {
        n: HybridL2(entries, ways, n, shifts, halved, "itlb_l2" not in l2s) for n in DISTANCES
    }
    for record in ranges_stream(seed):
        if isinstance(record, Miss):
            lookup, _ = emu.access(record)
            for reference in references.values():
                reference.access(record, lookup)
        else:
            for model in (emu, *references.values()):
                model.invalidate(record)

    counters = {n: reference.counters for n, reference in references.items()}
    best = min(counters.values(), key=lambda one: one["walks"])
    assert emu.group("hybrid") == {**best, **{f"walks_{n}": counters[n]["walks"] for n in counters}}
    assert emu.group("one") == {**counters[16], "walks_16": counters[16]["walks"]}
    assert best.total() == emu.read()["tlb.l1_misses"]
    assert len({one["walks"] for one in counters.values()}) > 8
    lookups = {"ordinary hit", "ordinary miss", "anchor hit", "anchor miss", "anchor short"}
    assert set(references[16].events) == {*lookups, "evicted", "invalidated"}
