"""The direct segment: the really contiguous one, and the ideal one."""

import random

import pytest

from .. import references
from ..driver import PAGE, Change, Control, Invalidation, Kind, Miss, Region, invlpg, walk_in
from ..streams import feed, remapping_stream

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


def region(emu, change, first, end, kind=Kind.ANONYMOUS, time=0):
    emu.region(Region(change, first * PAGE, end * PAGE, time, kind))


def touch(emu, *pages):
    for page in pages:
        emu.walk(Miss(page * PAGE))


def wait(emu, walks):
    """Walks that are in no region only pass the time."""
    emu.sweep(Miss(1 << 40), walks)


def ideal(emu, now=0):
    counters = emu.read(now)
    walks = counters["segment.hits"] + counters["segment.misses"]
    assert counters["segment.ideal_hits"] + counters["segment.ideal_misses"] == walks
    return counters["segment.ideal_hits"]


def test_long_lived_regions_are_joined(emu):
    emu.create()
    region(emu, NEW, 50, 60)
    region(emu, NEW, 10, 20)
    touch(emu, 10, 19, 55, 9, 20, 60)
    assert ideal(emu) == 3


@pytest.mark.parametrize("before", [0, 1000])
@pytest.mark.parametrize(("lifetime", "lasts_for"), [(80, 19), (81, 20), (1, 0)])
def test_a_region_needs_over_80_percent_of_the_run_since_its_birth(
    emu, before, lifetime, lasts_for
):
    emu.create()
    wait(emu, before)
    region(emu, NEW, 10, 20)
    touch(emu, *[10] * lifetime)
    region(emu, GONE, 10, 20)
    wait(emu, lasts_for)
    assert ideal(emu) == lifetime
    wait(emu, 1)
    assert ideal(emu) == 0


@pytest.mark.parametrize("times", [(0, 0, 0, 0), (0, 90, 91, 100), (0, 1, 99, 100), (9, 5, 3, 0)])
def test_the_time_of_day_makes_no_difference(emu, times):
    emu.create()
    region(emu, NEW, 0, 5, Kind.NAMED, times[0])
    region(emu, NEW, 10, 20, time=times[1])
    region(emu, NEW, 30, 40, time=times[1])
    touch(emu, 10, 30)
    region(emu, GONE, 30, 40, time=times[2])
    touch(emu, 10, 10)
    assert ideal(emu, times[3]) == 3


def test_walks_that_are_not_counted_pass_the_time_too(emu):
    emu.create()
    region(emu, NEW, 10, 20)
    touch(emu, 10)
    region(emu, GONE, 10, 20)
    emu.control(Control.STOP)
    assert ideal(emu) == 1
    wait(emu, 1)
    assert ideal(emu) == 0


@pytest.mark.parametrize("kind", [Kind.NAMED, Kind.ANONYMOUS])
def test_the_ideal_segment_is_never_below_the_real_one(emu, kind):
    """The real one serves a file, or moves from one short-lived region to the next."""
    emu.create()
    for first in range(100, 1100, 100):
        region(emu, NEW, first, first + 10, kind)
        feed([walk_in(first, first + 10)] * 5, emu)
        region(emu, GONE, first, first + 10)
        emu.invalidate(invlpg(first, first + 10))
    assert ideal(emu) == emu.read()["segment.hits"] == 50


@pytest.mark.parametrize(("kind", "hits"), list(zip(Kind, [2, 2, 2, 1], strict=True)))
def test_a_file_replaces_a_region_without_being_one(emu, kind, hits):
    emu.create()
    region(emu, NEW, 10, 20)
    region(emu, NEW, 15, 20, kind)
    touch(emu, 10, 15)
    assert ideal(emu) == hits


# The records of a step, from 1 up, and a page that the step added.
GROWTHS = {
    "brk": lambda n: ([(GROWN, n, n + 1, Kind.HEAP)], n),
    "brk and trim": lambda n: (
        [(GONE, n, n + 99), (GROWN, n, n + 100, Kind.HEAP)],
        n + 99,
    ),
    "mremap in place": lambda n: ([(GROWN, n, n + 1)], n),
    "mremap elsewhere": lambda n: (
        [(NEW, 100 * n, 101 * n), (GONE, 100 * (n - 1), 101 * (n - 1))],
        100 * n,
    ),
    "mmap below": lambda n: ([(NEW, 100 - n, 101 - n)], 100 - n),
    "mmap apart": lambda n: ([(NEW, 2 * n, 2 * n + 1)], 2 * n),
    "mmap and align": lambda n: (
        [(NEW, 4 * n, 4 * n + 3), (GONE, 4 * n, 4 * n + 1), (GONE, 4 * n + 2, 4 * n + 3)],
        4 * n + 1,
    ),
    "commit in an arena": lambda n: ([(NEW, 0, 100)] * (n == 1) + [(NEW, n, n + 1)], n),
    "stack": lambda n: ([(NEW, 0, 100, Kind.STACK)] * (n == 1), 100 - n),
}


@pytest.mark.parametrize("freed", [False, True])
@pytest.mark.parametrize("growth", GROWTHS)
def test_memory_that_only_grows_has_every_walk(emu, growth, freed):
    emu.create()
    for step in range(1, 21):
        records, page = GROWTHS[growth](step)
        for record in records:
            region(emu, *record)
        touch(emu, *[page] * 5)
    if freed:
        region(emu, GONE, 0, 10_000)
        wait(emu, 1)
    assert ideal(emu) == 100


@pytest.mark.parametrize("step", [1, -1])
def test_neighbours_merge_when_there_is_no_more_room(emu, step):
    emu.create(models="segment:regions=2")
    for page in range(50, 50 + 20 * step, step):
        region(emu, NEW, page, page + 1)
        touch(emu, page)
    assert emu.group("segment") == {"misses": 20, "ideal_hits": 20}


def test_a_short_lived_neighbour_does_not_share_in_a_long_life(emu):
    emu.create()
    region(emu, NEW, 10, 20)
    touch(emu, *[10] * 100)
    for first in (0, 20):
        region(emu, NEW, first, first + 10)
        touch(emu, first)
        region(emu, GONE, first, first + 10)
    wait(emu, 1)
    assert ideal(emu) == 100


@pytest.mark.parametrize(
    ("size", "flush", "hits"),
    [
        (11, None, 1),
        (10, invlpg(10, 20), 1),
        (10, None, 0),
        (10, invlpg(30), 0),
        (9, invlpg(10, 20), 0),
    ],
    ids=["larger", "moved", "replaced", "another flush", "smaller"],
)
def test_which_new_region_goes_on_with_one_that_is_unmapped(emu, size, flush, hits):
    emu.create()
    region(emu, NEW, 10, 20)
    touch(emu, 10)
    region(emu, NEW, 50, 50 + size)
    feed([flush] if flush else [], emu)
    region(emu, GONE, 10, 20)
    wait(emu, 100)
    assert ideal(emu) == hits


@pytest.mark.parametrize(
    ("kind", "cuts", "hits"),
    [
        (Kind.ANONYMOUS, [(15, 20)], 1),
        (Kind.ANONYMOUS, [(14, 20)], 0),
        (Kind.ANONYMOUS, [(12, 14), (10, 12)], 1),
        (Kind.ANONYMOUS, [(12, 14), (14, 20)], 0),
        (Kind.HEAP, [(11, 20)], 1),
        (Kind.STACK, [(12, 19), (10, 12)], 1),
    ],
)
def test_a_region_keeps_its_walks_unless_it_loses_most_of_itself(emu, kind, cuts, hits):
    emu.create()
    region(emu, NEW, 10, 20, kind)
    touch(emu, 19)
    for cut in cuts:
        region(emu, GONE, *cut)
    wait(emu, 100)
    assert ideal(emu) == hits


def test_overflow_is_counted(emu):
    emu.create(models="segment:regions=2")
    for first in (10, 20, 30):
        region(emu, NEW, first, first + 5)
    region(emu, GONE, 11, 12)
    touch(emu, 10, 13, 20, 30)
    assert ideal(emu) == 2
    assert emu.group("segment")["untracked_regions"] == 2


def test_dead_regions_make_room_for_later_ones_once_they_fall_short(emu):
    emu.create(models="segment:regions=1")
    for walks, hits, untracked in [(8, 8, 0), (8, 8, 0), (1, 8, 1), (2, 2, 1)]:
        region(emu, NEW, 10, 20)
        touch(emu, *[10] * walks)
        region(emu, GONE, 10, 20)
        assert (ideal(emu), emu.read()["segment.untracked_regions"]) == (hits, untracked)


@pytest.mark.parametrize("seed", range(6))
def test_ideal_segment_agrees_with_the_reference(emu, seed):
    emu.create(models="segment:regions=64")
    rng, reference = random.Random(seed), references.IdealSegment()
    for _ in range(250):
        first = rng.randrange(32)
        end = first + rng.choice([1, 2, 2, 4, 4, 8])
        kind = rng.choice([Kind.ANONYMOUS] * 4 + list(Kind))
        record = Region(rng.choice(list(Change)), first * PAGE, end * PAGE, rng.randrange(99), kind)
        feed([invlpg(first, end)] * rng.randrange(2), emu, reference)
        emu.region(record)
        reference.region(record)
        feed([Miss(rng.randrange(40 * PAGE)) for _ in range(rng.randrange(5))], emu, reference)
        assert ideal(emu) == reference.hits()
    assert "untracked_regions" not in emu.group("segment")
