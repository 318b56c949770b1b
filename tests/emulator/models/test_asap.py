"""ASAP: what its prefetches take off a walk, and where they take nothing."""

import random

import pytest

from ..address_space import (
    DATA,
    PageTables,
    added_by,
    clusters_stream,
    exact_spec,
    miss_among,
    walks_stream,
)
from ..driver import GIANT, HUGE, PAGE, Miss, Window, invlpg
from ..streams import feed
from ..walk_references import Asap

PWC, L1, L2, MEMORY = 2, 4, 12, 191  # the paper's Table 5
COLD = PWC + 4 * MEMORY


def ordered(emu, **settings) -> PageTables:
    """Starts a model whose one window has the second and third gigabytes."""
    emu.create(models=exact_spec("asap", **settings))
    tables = PageTables()
    emu.window(tables.order(0, 1, 3))
    return tables


def walk(emu, miss: Miss, *names: str) -> tuple[int, ...]:
    added = added_by(emu, "asap", miss)
    return tuple(added.get(name, 0) for name in names)


def is_covered(emu, va: int) -> bool:
    return walk(emu, PageTables().miss(va), "uncovered") == (0,)


@pytest.mark.parametrize(
    ("prefetch", "cycles", "prefetches"),
    [("none", COLD, 0), ("p1", PWC + 3 * MEMORY + L1, 1), ("p1+p2", PWC + 2 * MEMORY + 2 * L1, 2)],
)
def test_prefetches_hide_behind_the_upper_levels_of_a_cold_walk(emu, prefetch, cycles, prefetches):
    tables = ordered(emu, prefetch=prefetch)
    emu.walk(tables.miss(2 * GIANT + 77 * HUGE + 99 * PAGE + 5))
    expected = {"walks": 1, "cycles": cycles, "baseline_cycles": COLD, "accesses": 4}
    expected |= {f"pl{level}_memory": 1 for level in (1, 2, 3, 4)}
    expected |= {"prefetches": prefetches, "correct": prefetches} if prefetches else {}
    assert emu.group("asap") == expected


@pytest.mark.parametrize(
    ("prefetch", "step", "cycles", "baseline"),
    [
        # Both entries are in memory, and their loads overlap.
        ("p1", 8 * HUGE, PWC + MEMORY + L1, PWC + 2 * MEMORY),
        ("p1+p2", 8 * HUGE, MEMORY + L1, PWC + 2 * MEMORY),
        # The walk gets to the PTE early, and waits for its prefetch.
        ("p1+p2", HUGE, MEMORY, PWC + L1 + MEMORY),
        ("p1+p2", 8 * PAGE, MEMORY, PWC + MEMORY),
        # There is nothing to hide.
        ("p1+p2", PAGE, PWC + L1, PWC + L1),
    ],
)
def test_a_walk_that_starts_from_a_pwc(emu, prefetch, step, cycles, baseline):
    tables = ordered(emu, prefetch=prefetch)
    emu.walk(tables.miss(GIANT))
    assert walk(emu, tables.miss(GIANT + step), "cycles", "baseline_cycles") == (cycles, baseline)


def test_a_prefetched_entry_counts_and_waits_as_where_the_prefetch_found_it(emu):
    tables = ordered(emu)
    victim = tables.miss(GIANT + 40 * PAGE)
    emu.walk(victim)
    # Eight lines of data in its set of the L1.
    feed((tables.miss(GIANT, offset=DATA + i * PAGE + 5 * 64) for i in range(8)), emu)
    assert walk(emu, victim, "cycles", "baseline_cycles", "pl1_l2") == (L2, PWC + L2, 1)


@pytest.mark.parametrize(
    ("holes", "cycles"),
    [([1], PWC + 3 * MEMORY + L1), ([2], PWC + 3 * MEMORY + L1), ([1, 2], COLD)],
)
def test_a_table_that_is_not_in_its_slot_gains_nothing(emu, holes, cycles):
    tables = ordered(emu)
    for level in holes:
        tables.make_hole(GIANT, level)
    expected = (cycles, 2 - len(holes), len(holes))
    assert walk(emu, tables.miss(GIANT), "cycles", "correct", "wrong") == expected


def test_a_wrong_prefetch_takes_up_room(emu):
    """The slot's line and the real PTE's share a set of one way, and so evict each other."""
    tables = ordered(emu, prefetch="p1", l1_ways=1, l1_kib=4)
    tables.make_hole(GIANT, 1)
    miss = tables.miss(GIANT + 40 * PAGE)
    emu.walk(miss)
    assert walk(emu, miss, "cycles", "baseline_cycles") == (PWC + L2, PWC + L1)


@pytest.mark.parametrize(
    ("shift", "cycles", "correct"), [(21, PWC + 2 * MEMORY + L1, 1), (30, PWC + 2 * MEMORY, 0)]
)
def test_prefetches_below_a_leaf_are_neither_correct_nor_wrong(emu, shift, cycles, correct):
    miss = ordered(emu).miss(GIANT, shift)
    assert walk(emu, miss, "cycles", "prefetches", "correct", "wrong") == (cycles, 2, correct, 0)


def test_a_window_has_its_start_and_not_its_end(emu):
    ordered(emu)
    addresses = [GIANT - 1, GIANT, 3 * GIANT - 1, 3 * GIANT]
    assert [is_covered(emu, va) for va in addresses] == [False, True, True, False]


@pytest.mark.parametrize(
    ("settings", "sizes", "left_out"),
    [
        ({}, [1] * 16, []),
        ({}, [1] * 18, [16, 17]),
        ({}, [2] * 3 + [1] + [2] * 12 + [1, 3], [3, 16]),
        ({"registers": 1}, [1, 2, 2], [0, 2]),
        ({"registers": 32}, [1] * 32, []),
    ],
)
def test_the_registers_get_the_largest_windows_and_then_the_first(emu, settings, sizes, left_out):
    emu.create(models=exact_spec("asap", **settings))
    for index, size in enumerate(sizes):
        emu.window(Window(index, 4 * index * GIANT, (4 * index + size) * GIANT, PAGE, HUGE))
    assert [i for i in range(len(sizes)) if not is_covered(emu, 4 * i * GIANT)] == left_out


def test_a_window_that_goes_frees_its_register(emu):
    tables = ordered(emu, registers=1)
    emu.window(tables.order(1, 8, 9))
    assert (is_covered(emu, GIANT), is_covered(emu, 8 * GIANT)) == (True, False)
    emu.window(Window(0, 0, 0, 0, 0))
    assert (is_covered(emu, GIANT), is_covered(emu, 8 * GIANT)) == (False, True)


def test_an_invalidation_empties_both_walkers_pwcs_and_keeps_the_registers(emu):
    miss = ordered(emu).miss(GIANT)
    feed([miss, invlpg(0)], emu)
    assert walk(emu, miss, "cycles", "baseline_cycles", "correct") == (PWC + 4 * L1,) * 2 + (2,)


def test_without_windows_it_is_the_walker_even_beside_a_corunner(emu):
    emu.create(models="asap:scale=0.02,corunner=3 walker:scale=0.02,corunner=3")
    feed(walks_stream(0, PageTables()), emu)
    walker = emu.group("walker")
    extra = {"baseline_cycles": walker["cycles"], "uncovered": walker["walks"]}
    assert emu.group("asap") == walker | extra


def test_the_clustered_tlb_removes_the_short_walks_and_asap_shortens_the_long(emu):
    """The bars of the paper's Figure 11, on two clusters whose entries share no line."""
    bars = {
        "clusters": {"prefetch": "none", "clustered": 512},
        "asap": {},
        "both": {"clustered": 512},
    }
    emu.create(models=" ".join(exact_spec("asap", name=n, **some) for n, some in bars.items()))
    tables = PageTables()
    emu.window(tables.order(0, 0, 1))
    frames = {page: DATA // PAGE + page for first in (0, 4096) for page in range(first, first + 8)}
    feed((tables.fill_in(miss_among(frames, page)) for page in frames), emu)
    long, short = COLD + (PWC + 2 * MEMORY), 14 * (PWC + L1)
    shortened = (PWC + 2 * MEMORY + 2 * L1) + (MEMORY + L1)
    names = ("cycles", "baseline_cycles", "walks", "coalesced", "prefetches")
    assert {
        m: [emu.read()[f"{m}.{name}"] for name in names] for m in ("clusters", "asap", "both")
    } == {
        "clusters": [long, long + short, 16, 14, 0],
        "asap": [shortened + short, long + short, 16, 0, 32],
        "both": [shortened, long + short, 16, 14, 4],
    }


SMALL = {"l1_kib": 1, "l1_ways": 2, "l2_kib": 3, "l2_ways": 4, "l3_kib": 9, "l3_ways": 48}
SETTINGS = {
    "default": {},
    "small": SMALL | {"registers": 3, "pwc_pl2": "6x2"},
    "p1": SMALL | {"prefetch": "p1", "registers": 2, "levels": "4"},
    # Here a walk can evict what it has prefetched, and the prefetches each other.
    "direct": SMALL | {"l1_ways": 1, "scale": 0.125, "pwc_cycles": 9, "memory_cycles": 100},
    "both": SMALL | {"clustered": 5},
    "clusters": SMALL | {"clustered": 512, "prefetch": "none"},
}


@pytest.mark.parametrize(("seed", "levels"), [(0, 4), (1, 5)])
def test_agrees_with_the_reference(emu, seed, levels):
    references = {name: Asap(**settings) for name, settings in SETTINGS.items()}
    emu.create(models=" ".join(exact_spec("asap", name=n, **s) for n, s in SETTINGS.items()))
    rng, tables = random.Random(seed), PageTables(levels)
    spans = [(0, 1), (1, 4), (5, 6), (512, 514), (515, 516), (1024, 1026)]
    windows = [tables.order(index, *span) for index, span in enumerate(rng.sample(spans, 6))]
    for va, level in [(HUGE, 1), (GIANT, 1), (3 * GIANT, 2), (512 * GIANT, 2)]:
        tables.make_hole(va, level)
    scattered = walks_stream(seed, tables, length=1000)
    for record, clustered in zip(scattered, clusters_stream(seed), strict=False):
        if rng.random() < 0.05:
            window = rng.choice(windows)
            window = window._replace(end=window.start) if rng.random() < 0.15 else window
            for model in (emu, *references.values()):
                model.window(window)
        if isinstance(clustered, Miss):
            clustered = tables.fill_in(clustered)
        feed([record, clustered], emu, *references.values())
    for name, reference in references.items():
        assert emu.group(name) == reference.counters, name
    found = [f"pl{n}_{source}" for n in (1, 2) for source in ("l1", "l2", "l3", "memory")]
    for counter in ["coalesced", "uncovered", "correct", "wrong", *found]:
        assert references["both"].counters[counter], counter
    assert references["small"].counters["uncovered"] > references["default"].counters["uncovered"]
