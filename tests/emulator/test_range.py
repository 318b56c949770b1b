"""The range TLB."""

import pytest

from . import references
from .driver import PAGE, Invalidation, invlpg, walk_in
from .streams import feed, remapping_stream

HIT, MISS = "hits", "misses"
A, B, C = walk_in(0, 8), walk_in(8, 16), walk_in(16, 24)


def outcomes(emu, *misses):
    return [emu.outcome("range", miss) for miss in misses]


def test_one_fill_covers_exactly_its_range(emu):
    emu.create()
    walks = [walk_in(8, 16, 12), walk_in(8, 16, 8), walk_in(8, 16, 15), walk_in(7, 8), C]
    assert outcomes(emu, *walks) == [MISS, HIT, HIT, MISS, MISS]


def test_ranges_under_eight_pages_are_not_filled(emu):
    emu.create()
    assert outcomes(emu, walk_in(0, 7), walk_in(0, 7), B, B) == [MISS, MISS, MISS, HIT]
    assert emu.group("range")["fills"] == 1


def test_replacement_is_lru(emu):
    emu.create(models="range:entries=2")
    assert outcomes(emu, A, B, A, C, A, B) == [MISS, MISS, HIT, MISS, HIT, MISS]


def test_a_grown_range_replaces_its_old_entry(emu):
    emu.create(models="range:entries=2")
    assert outcomes(emu, C, A, walk_in(0, 12, 10), C) == [MISS, MISS, MISS, HIT]


def test_invlpg_drops_the_whole_entry_and_no_other(emu):
    emu.create()
    outcomes(emu, A, B, C)
    emu.invalidate(invlpg(15))
    assert outcomes(emu, A, B, C) == [HIT, MISS, HIT]


def test_a_flush_empties_it(emu):
    emu.create()
    outcomes(emu, A, B)
    emu.invalidate(Invalidation(everything=True))
    assert outcomes(emu, A, B) == [MISS, MISS]


@pytest.mark.parametrize("changed", [A._replace(offset=PAGE), A._replace(perms=0)])
def test_a_stale_entry_never_hits(emu, changed):
    emu.create()
    assert outcomes(emu, A, changed, changed) == [MISS, MISS, HIT]


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("size", [(1, 1), (3, 8), (7, 2), (32, 8)])
def test_agrees_with_the_reference(emu, seed, size):
    emu.create(models="range:entries={},min_pages={}".format(*size))
    reference = references.RangeTlb(*size)
    feed(remapping_stream(seed), emu, reference)
    assert emu.group("range") == reference.counters
