"""The direct segment: the really contiguous one, and the ideal one."""

import random

import pytest

from . import references
from .driver import PAGE, TOP, Change, Invalidation, Kind, Miss, Region, invlpg, walk_in
from .streams import feed, remapping_stream

HIT, MISS = "hits", "misses"
NEW, GROWN, GONE = Change


def outcomes(emu, *misses):
    return [emu.outcome("segment", miss) for miss in misses]


def covered(emu, pages):
    """Probes with records that offer no range, and so cannot move the segment."""
    return [page for page in pages if outcomes(emu, Miss(page * PAGE)) == [HIT]]


def test_only_a_strictly_larger_range_takes_the_segment(emu):
    emu.create()
    first, equal, larger = walk_in(0, 4), walk_in(10, 14), walk_in(20, 25)
    assert outcomes(emu, first, equal, first, larger, first) == [HIT, MISS, HIT, HIT, MISS]


@pytest.mark.parametrize(
    ("inval", "left"),
    [
        (invlpg(12), range(13, 20)),
        (invlpg(17), range(10, 17)),
        (invlpg(14, 16), range(10, 14)),
        (invlpg(5, 13, stride_shift=21), range(13, 20)),
        (invlpg(18, 25, everything=True), range(10, 18)),
        (invlpg(5, 25), []),
        (invlpg(22), range(10, 20)),
        (Invalidation(everything=True), range(10, 20)),
    ],
)
def test_an_invalidation_leaves_the_larger_side(emu, inval, left):
    emu.create()
    emu.walk(walk_in(10, 20))
    emu.invalidate(inval)
    assert covered(emu, range(8, 24)) == list(left)


def test_a_moved_page_ends_the_segment(emu):
    emu.create()
    emu.walk(walk_in(10, 20))
    emu.walk(walk_in(12, 13, offset=PAGE))
    assert covered(emu, [10, 19]) == []


@pytest.mark.parametrize("seed", range(4))
def test_real_segment_agrees_with_the_reference(emu, seed):
    emu.create()
    reference = references.RealSegment()
    feed(remapping_stream(seed), emu, reference)
    assert {name: emu.group("segment")[name] for name in (HIT, MISS)} == reference.counters


def region(emu, change, first, end, time, kind=Kind.ANONYMOUS):
    emu.region(Region(change, first * PAGE, end * PAGE, time, kind))


def touch(emu, *pages):
    for page in pages:
        emu.walk(Miss(page * PAGE))


def ideal(emu, now):
    counters = emu.read(now)
    return counters["segment.ideal_hits"], counters["segment.ideal_misses"]


def test_long_lived_regions_are_joined(emu):
    emu.create()
    region(emu, NEW, 50, 60, 0)
    region(emu, NEW, 10, 20, 0)
    touch(emu, 10, 19, 55, 9, 20, 60)
    assert ideal(emu, 100) == (3, 3)


@pytest.mark.parametrize("unit", [1, TOP // 101])
def test_eighty_percent_is_not_enough(emu, unit):
    emu.create()
    region(emu, GONE, 0, 100, 0)
    region(emu, NEW, 10, 20, 20 * unit)
    touch(emu, 10)
    assert [ideal(emu, 100 * unit), ideal(emu, 100 * unit + 1)] == [(0, 1), (1, 0)]


def test_the_run_starts_at_the_first_record_of_any_kind(emu):
    emu.create()
    region(emu, NEW, 0, 5, 1000, Kind.NAMED)
    region(emu, NEW, 10, 20, 1020)
    touch(emu, 10)
    assert [ideal(emu, now) for now in (0, 1100, 1101)] == [(0, 1), (0, 1), (1, 0)]


@pytest.mark.parametrize(("kind", "hits"), list(zip(Kind, [2, 2, 1, 1], strict=True)))
def test_files_and_stacks_replace_a_region_without_being_one(emu, kind, hits):
    emu.create()
    region(emu, NEW, 10, 20, 0)
    region(emu, NEW, 15, 20, 0, kind)
    touch(emu, 10, 15)
    assert ideal(emu, 100)[0] == hits


def test_a_dead_region_counts_until_the_run_outgrows_it(emu):
    emu.create()
    region(emu, NEW, 10, 20, 0)
    touch(emu, 10)
    region(emu, GONE, 10, 20, 80)
    assert [ideal(emu, 99), ideal(emu, 100)] == [(1, 0), (0, 1)]


@pytest.mark.parametrize("change", [(GROWN, 20, 30), (GONE, 14, 16), (NEW, 14, 16), (NEW, 18, 30)])
def test_a_change_of_size_starts_a_new_region(emu, change):
    """The one walk before the change counts in a short run, the two after it in a long one."""
    emu.create()
    region(emu, NEW, 10, 20, 0)
    touch(emu, 10)
    region(emu, *change, 90)
    touch(emu, 10, 19)
    assert [ideal(emu, now) for now in (100, 200, 1000)] == [(1, 2), (0, 3), (2, 1)]


def test_a_new_neighbour_changes_nothing(emu):
    emu.create()
    region(emu, NEW, 10, 20, 0)
    region(emu, NEW, 20, 30, 50)
    region(emu, NEW, 0, 10, 50)
    touch(emu, 9, 10, 19, 20)
    assert ideal(emu, 100) == (2, 2)


def test_overflow_is_counted(emu):
    emu.create(models="segment:regions=2")
    for first in (10, 20, 30):
        region(emu, NEW, first, first + 5, 0)
    region(emu, GONE, 11, 12, 0)
    touch(emu, 10, 13, 20, 30)
    assert ideal(emu, 100) == (2, 2)
    assert emu.group("segment")["untracked_regions"] == 2


def test_dead_regions_make_room_for_later_ones(emu):
    """Each generation outlives all before it, so each is long-lived when it dies."""
    emu.create(models="segment:regions=2")
    region(emu, GONE, 0, 30, 0)
    for generation in range(1, 6):
        for first in (10, 20):
            region(emu, NEW, first, first + 5, 10 ** (generation - 1))
        touch(emu, *[10, 20] * generation)
        region(emu, GONE, 0, 30, 10**generation)
        assert ideal(emu, 10**generation)[0] == 2 * generation
    assert "untracked_regions" not in emu.group("segment")


def test_time_never_goes_back(emu):
    emu.create()
    region(emu, NEW, 10, 20, 0)
    region(emu, NEW, 30, 40, 100)
    touch(emu, 10, 30)
    region(emu, GONE, 30, 40, 99)
    assert [ideal(emu, 50), ideal(emu, 100)] == [(1, 1), (1, 1)]


@pytest.mark.parametrize("seed", range(6))
def test_ideal_segment_agrees_with_the_reference(emu, seed):
    """Time leaps now and then, or hardly any region would be long-lived."""
    emu.create(models="segment:regions=40")
    rng, reference, now = random.Random(seed), references.IdealSegment(), seed * 10
    for _ in range(150):
        now += now * 5 if rng.random() < 0.08 and now < TOP >> 8 else rng.randrange(3)
        first = rng.randrange(32)
        end = first + rng.randint(1, 8)
        kind = rng.choice([Kind.ANONYMOUS] * 4 + list(Kind))
        record = Region(rng.choice(list(Change)), first * PAGE, end * PAGE, now, kind)
        emu.region(record)
        reference.region(record)
        feed([Miss(rng.randrange(40 * PAGE)) for _ in range(4)], emu, reference)
        for end_of_run in (now, now + now // 10, now * 6):
            assert ideal(emu, end_of_run)[0] == reference.hits(end_of_run)
    assert "untracked_regions" not in emu.group("segment")
