"""SpecTLB: speculation inside reservations."""

import math

import pytest

from ..driver import GIANT, HUGE, PAGE, Invalidation, Miss, invlpg, spec_of
from ..streams import feed, reservations_stream
from .speculation_references import SpecTlb

RIGHT, WRONG, NONE = "correct", "mispredicted", "unpredicted"


def outcomes(emu, *misses):
    return [emu.outcome("spectlb", miss) for miss in misses]


def reserved(number: int, offset=GIANT) -> Miss:
    return Miss(number * HUGE, offset=offset, reserved=True)


def address(*parts: int) -> int:
    """The paper's notation: indices of nine bits, and then the place in the page."""
    return sum(index << 9 * level for level, index in enumerate(parts[-2::-1])) * PAGE + parts[-1]


@pytest.mark.parametrize("marking", ["heuristic", "explicit"])
def test_the_paper_s_example(emu, marking):
    emu.create(models=f"spectlb:marking={marking}")
    translations = [
        (address(0x0B9, 0x00C, 0x0AE, 0x0C2, 0xA2E), address(0x0AC, 0x0C2, 0xA2E)),
        (address(0x0B9, 0x00C, 0x0AE, 0x0C3, 0x001), address(0x0AC, 0x0C3, 0x001)),
        # Not in the paper: the next 2 MiB, and a page that is out of place.
        (address(0x0B9, 0x00C, 0x0AF, 0x000, 0x000), address(0x0AD, 0x000, 0x000)),
        (address(0x0B9, 0x00C, 0x0AE, 0x0C4, 0x001), address(0x0AC, 0x0C5, 0x001)),
    ]
    walks = [Miss(va, offset=pa - va, reserved=True) for va, pa in translations]
    assert outcomes(emu, *walks) == [NONE, RIGHT, NONE, WRONG]
    assert emu.group("spectlb")["attempts"] == 2


@pytest.mark.parametrize(("marking", "afterwards"), [("heuristic", NONE), ("explicit", RIGHT)])
def test_only_the_heuristic_removes_a_wrong_entry(emu, marking, afterwards):
    emu.create(models=f"spectlb:marking={marking}")
    stray = Miss(PAGE, offset=PAGE)
    assert outcomes(emu, reserved(0), stray, reserved(0)) == [NONE, WRONG, afterwards]


def test_one_in_512_scattered_pages_fools_the_heuristic_and_none_the_marks(emu):
    """Every place in a 2 MiB frame is tried once. A second walk shows whether it filled."""
    emu.create(models="spectlb spectlb:name=marked,marking=explicit")
    for place in range(512):
        emu.sweep(Miss(place * HUGE, offset=GIANT + place * PAGE), walks=2, step=0)
    assert emu.group("spectlb") == {RIGHT: 1, "attempts": 1, NONE: 1023}
    assert emu.group("marked") == {NONE: 1024}


def test_a_giant_reservation_is_filled_by_huge_pages_and_serves_small_ones_too(emu):
    emu.create(models="spectlb")
    huge = [Miss(va, 21, offset=3 * GIANT) for va in (0, GIANT - HUGE, GIANT)]
    assert outcomes(emu, *huge, Miss(HUGE, offset=3 * GIANT)) == [NONE, RIGHT, NONE, RIGHT]


@pytest.mark.parametrize(
    ("settings", "miss"),
    [
        ({}, Miss(0, 21, offset=HUGE)),
        ({}, Miss(0, 30, offset=GIANT)),
        ({"entries": 0}, Miss(0, offset=GIANT)),
        ({"entries_1g": 0}, Miss(0, 21, offset=GIANT)),
        ({"marking": "explicit"}, Miss(0, offset=PAGE, reserved=True)),
    ],
)
def test_what_fills_nothing(emu, settings, miss):
    emu.create(models=spec_of("spectlb", **settings))
    assert outcomes(emu, miss, miss) == [NONE, NONE]


def test_invalidations_leave_it_alone(emu):
    emu.create(models="spectlb")
    feed([reserved(0), invlpg(0), Invalidation(everything=True)], emu)
    assert outcomes(emu, reserved(0)) == [RIGHT]


@pytest.mark.parametrize(("reservations", "correct"), [(24, 24), (25, 0)])
def test_24_entries_are_lru(emu, reservations, correct):
    emu.create(models="spectlb")
    feed([*map(reserved, range(reservations))] * 2, emu)
    assert emu.read()["spectlb.correct"] == correct


def test_random_replacement_fills_empty_entries_first(emu):
    emu.create(models="spectlb:replacement=random")
    feed([*map(reserved, range(24))] * 2, emu)
    assert emu.group("spectlb")[RIGHT] == 24


def test_random_replacement_follows_its_seed_and_picks_evenly(emu):
    """With two entries, a reservation outlasts one newcomer half of the time; with LRU, always."""
    seeds, trials = {"a": 1, "again": 1, "b": 2}, 600
    models = [f"spectlb:name={n},entries=2,replacement=random,seed={s}" for n, s in seeds.items()]
    emu.create(models=" ".join(models))
    feed((reserved(2 * trial + i) for trial in range(trials) for i in (0, 1, 0)), emu)
    assert emu.group("a") == emu.group("again") != emu.group("b")
    assert emu.group("a")[RIGHT] == pytest.approx(trials / 2, abs=4 * math.sqrt(trials / 4))


@pytest.mark.parametrize("seed", range(2))
def test_agrees_with_the_reference(emu, seed):
    references, specs = {}, []
    for marking in ("heuristic", "explicit"):
        for entries, entries_1g in [(1, 1), (3, 2), (7, 0), (0, 3), (24, 24)]:
            name = f"{marking}{entries}"
            settings = {"entries": entries, "entries_1g": entries_1g, "marking": marking}
            references[name] = SpecTlb(**settings)
            specs.append(spec_of("spectlb", name=name, **settings))
    emu.create(models=" ".join(specs))
    feed(reservations_stream(seed), emu, *references.values())
    for name, reference in references.items():
        assert emu.group(name) == reference.counters, name
