"""The TLB hierarchy: replacement, the kinds of access, and invalidation."""

import random
from collections import Counter

import pytest

from ..driver import (
    GIANT,
    HUGE,
    PAGE,
    TOP,
    Access,
    Engine,
    Invalidation,
    Lookup,
    Miss,
    Page,
    invlpg,
    spec_of,
)
from ..tlb_reference import HALF, LEVELS_FOR_4K, SHARED, Tlb

L1, L2, WALK = Lookup


def lookups(emu, *pages):
    return [emu.access(Miss(page * PAGE))[0] for page in pages]


def evictions(emu, *pages):
    evicted = [emu.access(Miss(page * PAGE))[1] for page in pages]
    return [page and page.va // PAGE for page in evicted]


def test_l1_is_fifo_and_ignores_hits(emu):
    emu.create("broadwell:l1_4k=2")
    assert evictions(emu, 1, 2, 1, 3, 4) == [None, None, None, 1, 2]


def test_fifo_order_survives_an_invalidation(emu):
    emu.create("broadwell:l1_4k=3")
    lookups(emu, 1, 2, 3)
    emu.invalidate(invlpg(2))
    assert evictions(emu, 4, 5, 6, 7) == [None, 1, 3, 4]


def test_sets_need_not_be_a_power_of_two(emu):
    emu.create("broadwell:l1_4k=3x1")
    assert evictions(emu, 0, 1, 2, 4, 3, 8) == [None, None, None, 1, 0, 2]


def test_l2_is_lru_over_l1_misses(emu):
    emu.create("broadwell:l1_4k=1,l2=2")
    assert lookups(emu, 1, 2, 1, 3, 1, 2) == [WALK, WALK, L2, WALK, L2, WALK]


def test_l2_evicts_without_emptying_l1(emu):
    emu.create("broadwell:l1_4k=4,l2=1")
    assert lookups(emu, 1, 2, 1) == [WALK, WALK, L1]


def test_without_an_l2_every_miss_walks(emu):
    emu.create("broadwell:l1_4k=1,l2=0")
    assert lookups(emu, 1, 2, 1, 1) == [WALK, WALK, WALK, L1]


@pytest.mark.parametrize(
    ("shift", "pages", "second_pass"),
    [
        (12, 64, {L1: 64}),
        (12, 65, {L1: 60, L2: 5}),
        (12, 1536, {L2: 1536}),
        (12, 1537, {L2: 1530, WALK: 7}),
        (21, 33, {L1: 28, L2: 5}),
        (30, 17, {L2: 12, WALK: 5}),
    ],
)
def test_broadwell_reach(emu, shift, pages, second_pass):
    """One page too many makes one set thrash: its ways and that page all miss."""
    emu.create()
    results = [emu.access(Miss(page << shift, shift))[0] for page in [*range(pages)] * 2]
    assert Counter(results[pages:]) == second_pass


def test_fetches_and_kernel_accesses_fill_but_are_counted_apart(emu):
    emu.create()
    assert emu.access(Miss(PAGE, access=Access.FETCH)) == (L2, None)
    assert emu.access(Miss(2 * PAGE, access=Access.KERNEL)) == (L2, None)
    assert lookups(emu, 1, 2) == [L1, L1]
    assert {key for key, count in emu.read().items() if count} == {
        "tlb.itlb_misses",
        "tlb.itlb_walks",
        "tlb.kernel_misses",
        "tlb.kernel_walks",
    }


def test_invlpg_drops_every_size_that_contains_the_address(emu):
    emu.create()
    va = GIANT + HUGE + PAGE
    for shift in (12, 21, 30):
        emu.access(Miss(va, shift))
    emu.access(Miss(va + PAGE))
    dropped = emu.invalidate(Invalidation(va, va + PAGE))
    assert dropped == [Page(GIANT, 30), Page(GIANT + HUGE, 21), Page(va, 12)]
    assert [emu.access(Miss(va, shift))[0] for shift in (12, 21, 30)] == [WALK] * 3
    assert emu.access(Miss(va + PAGE))[0] == L1


@pytest.mark.parametrize("strides", [2, 1 << 30])
def test_a_large_stride_skips_the_small_pages_between(emu, strides):
    emu.create()
    lookups(emu, 0, 1, 511, 512, 513)
    dropped = emu.invalidate(Invalidation(0, strides * HUGE, stride_shift=21))
    assert dropped == [Page(0, 12), Page(HUGE, 12)]


@pytest.mark.parametrize(
    ("inval", "dropped"),
    [
        (Invalidation(0, TOP, 0), [PAGE, TOP + 1 - PAGE]),
        (Invalidation(PAGE, TOP, 255), [PAGE]),
        (Invalidation(TOP - 1, TOP, 63), [TOP + 1 - PAGE]),
        (Invalidation(PAGE, PAGE), []),
        (Invalidation(PAGE, 0), []),
        (Invalidation(everything=True), [PAGE, TOP + 1 - PAGE]),
    ],
)
def test_extreme_invalidations(emu, inval, dropped):
    emu.create()
    emu.access(Miss(PAGE))
    emu.access(Miss(TOP))
    assert [page.va for page in emu.invalidate(inval)] == dropped


def test_random_policy_follows_its_seed(emu):
    def run(seed):
        emu.create(f"broadwell:l1_4k=8x4,l1_policy=random,seed={seed}")
        return evictions(emu, *range(100))

    assert run(0) == run(0) != run(1)


def test_random_policy_fills_empty_ways_and_then_picks_evenly(emu):
    emu.create("broadwell:l1_4k=6x3,l1_policy=random")
    assert evictions(emu, *range(6)) == [None] * 6
    sets, victim_ages = [[0, 2, 4], [1, 3, 5]], Counter()
    for page in range(6, 906):
        resident = sets[page % 2]
        age = resident.index(*evictions(emu, page))
        resident[age:] = [*resident[age + 1 :], page]
        victim_ages[age] += 1
    assert [victim_ages[age] for age in range(3)] == pytest.approx([300] * 3, abs=50)


def test_fast_keeps_the_l2_resident_as_a_fifo(emu):
    emu.create("broadwell:l1_4k=1,l2=3", engine=Engine.FAST)
    assert lookups(emu, 1, 2, 3, 1) == [WALK, WALK, WALK, L1]
    assert evictions(emu, 4, 1) == [1, 2]
    assert emu.access(Miss(HUGE, 21, Access.FETCH)) == (L2, Page(3 * PAGE, 12))


def test_fast_replaces_at_random_if_asked(emu):
    emu.create("broadwell:l1_4k=8x4,l1_policy=random")
    of_an_l1 = evictions(emu, *range(100))
    emu.create("broadwell:l2=8x4,l1_policy=random", engine=Engine.FAST)
    assert evictions(emu, *range(100)) == of_an_l1 != [None] * 8 + [*range(92)]


def test_fast_without_an_l2_for_giant_pages_keeps_their_l1_resident(emu):
    emu.create("broadwell:l1_1g=2,l2_1g=0", engine=Engine.FAST)
    results = [emu.access(Miss(page * GIANT, 30)) for page in (1, 2, 1, 3)]
    assert results == [(WALK, None), (WALK, None), (L1, None), (WALK, Page(GIANT, 30))]


@pytest.mark.parametrize("engine", [Engine.FAST, Engine.HARDWARE])
def test_unknown_l1_misses_have_no_counters(emu, engine):
    emu.create()
    precise = set(emu.read())
    emu.create(engine=engine)
    assert precise ^ set(emu.read()) == {"tlb.l1_misses", "tlb.itlb_misses", "tlb.kernel_misses"}


def test_seen_hits_refresh_an_lru_l1(emu):
    emu.create("broadwell:l1_4k=2,l1_policy=lru", sees_hits=True)
    assert evictions(emu, 1, 2, 1, 3, 4) == [None, None, None, 2, 1]


def test_seen_hits_are_looked_up_on_their_own_side(emu):
    emu.create(sees_hits=True)
    emu.access(Miss(PAGE, access=Access.FETCH))
    assert lookups(emu, 1, 1) == [L2, L1]


L2S = ("l2", "l2_2m", "l2_1g", "itlb_l2")


@pytest.mark.parametrize(
    ("seed", "options"),
    list(
        enumerate(
            [{}] * 10
            + [{"engine": Engine.FAST}] * 4
            + [{"engine": Engine.HARDWARE}, {"sees_hits": True}]
            + [{"sees_hits": True, "lru": True}] * 2
            + [{"engine": Engine.FAST, "sees_hits": True, "lru": True}]
        )
    ),
)
def test_agrees_with_the_reference(emu, seed, options):
    """Two seeds in three have a halved L2, and every other one an L2 for code."""
    rng = random.Random(seed)
    geometry = {}
    for level in ("l1_4k", "l1_2m", "l1_1g", "itlb_4k", "itlb_2m", *L2S):
        ways = rng.randint(1, 4)
        sets = rng.choice([0, 3, 8, 70] if level in L2S else [1, 2, 3, 5])
        if level == "l2" and seed % 3:
            sets, ways = rng.randint(1, 3), rng.randint(1, 6)
        if level == "l2" and options.get("engine") == Engine.FAST:
            sets = sets or 5
        geometry[level] = (sets * ways, ways)
    settings = {key: f"{n}x{ways}" if n else 0 for key, (n, ways) in geometry.items()}
    shared = {level: SHARED for level in LEVELS_FOR_4K if rng.random() < 0.4}
    shared |= dict.fromkeys(("l2_2m", "l2_1g") if seed % 3 == 1 else (), HALF)
    shared |= {rng.choice(["l2_2m", "l2_1g"]): HALF} if seed % 3 == 2 else {}
    shared |= {"itlb_l2": SHARED} if seed % 2 else {}
    reference = Tlb(geometry | shared, **options)
    spec = spec_of("broadwell", **settings | shared, l1_policy="lru" if reference.lru else "fifo")
    emu.create(spec, engine=reference.engine, sees_hits=reference.sees_hits)

    for _ in range(1500):
        va = rng.randrange(3) * GIANT + rng.randrange(3) * HUGE + rng.randrange(8 * PAGE)
        if rng.random() < 0.04:
            shift, strides = rng.choice([12, 13, 21, 30]), rng.choice([1, 2, 33, 64, 65, 600])
            inval = Invalidation(va, va + (strides << shift), shift, rng.random() < 0.1)
            assert emu.invalidate(inval) == reference.invalidate(inval)
            assert emu.resident() == reference.resident()
        else:
            miss = Miss(va, rng.choice([12, 12, 21, 30]), rng.choice(list(Access)))
            assert emu.access(miss) == reference.access(miss)
    assert emu.group("tlb") == reference.counters
