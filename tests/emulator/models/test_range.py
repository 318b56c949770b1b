"""The range TLB."""

from collections import Counter
from itertools import pairwise

import pytest

from .. import references
from ..driver import PAGE, Invalidation, invlpg, walk_in
from ..streams import feed, many_ranges_stream, remapping_stream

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


def test_the_mru_pointer_follows_hits_and_fills(emu):
    emu.create()
    feed([A, A, B, B, A, A, walk_in(30, 31), A], emu)
    assert (emu.group("range")["hits"], emu.group("range")["mru_hits"]) == (5, 4)


def test_a_dropped_entry_does_not_hand_the_mru_pointer_on(emu):
    emu.create()
    feed([A, B, invlpg(8), A, invlpg(100), A], emu)
    assert (emu.group("range")["hits"], emu.group("range")["mru_hits"]) == (2, 1)


def test_only_invlpg_and_flushes_count_as_invalidated(emu):
    emu.create(models="range:entries=2")
    feed([A, B, C, C._replace(offset=PAGE), walk_in(16, 30, 29)], emu)
    assert "invalidated" not in emu.group("range")
    feed([invlpg(8, 12), A, Invalidation(everything=True)], emu)
    assert emu.group("range")["invalidated"] == 3


def nodes_read(emu, numbers) -> list[int]:
    """By the fill of each numbered range, in a range TLB of one entry."""
    totals = [emu.read()["range.fill_nodes"]]
    for number in numbers:
        emu.walk(walk_in(8 * number, 8 * number + 8))
        totals.append(emu.read()["range.fill_nodes"])
    return [after - before for before, after in pairwise(totals)]


def test_a_fifth_range_splits_a_node_around_the_third(emu):
    emu.create(models="range:entries=1")
    assert nodes_read(emu, range(5)) == [1, 1, 1, 1, 2]
    assert nodes_read(emu, range(5)) == [2, 2, 1, 2, 2]


@pytest.mark.parametrize(
    ("listed", "removed", "in_the_root"),
    [
        pytest.param([1, 2, 4, 5, 6, 3], 4, [3], id="the one before takes its place"),
        pytest.param([1, 2, 4, 5, 6, 3], 6, [3], id="borrows from the left"),
        pytest.param([2, 3, 4, 5, 6, 7], 2, [5], id="the first child borrows from the right"),
        pytest.param([2, 3, 4, 5, 6], 6, [2, 3, 4, 5], id="merges"),
        pytest.param(range(9), 3, [5], id="merges though the right has plenty"),
    ],
)
def test_removal_from_the_table(emu, listed, removed, in_the_root):
    emu.create(models="range:entries=1")
    nodes_read(emu, listed)
    emu.invalidate(invlpg(8 * removed + 7))
    left = sorted(set(listed) - {removed})
    assert nodes_read(emu, left) == [1 if number in in_the_root else 2 for number in left]


def test_three_levels_hold_124_ranges_at_best(emu):
    """The thesis's figure. This order splits at every 25th range, then at every 5th."""
    first, second = {0, 1, 4, 5, 6, 9, 10, 11, 24}, {14, 15, 16, 19, 20, 21}
    emu.create(models="range:entries=1")
    nodes_read(emu, sorted(range(124), key=lambda n: (n % 25 not in first, n % 25 not in second)))
    assert Counter(nodes_read(emu, range(124))) == {1: 4, 2: 20, 3: 100}
    assert nodes_read(emu, [124]) == [4]


def test_a_full_table_counts_its_height_until_there_is_room(emu):
    emu.create(models="range:entries=1,table=5")
    assert nodes_read(emu, [0, 1, 2, 3, 4, 5, 2, 5])[5:] == [2, 1, 2]
    emu.invalidate(invlpg(0))
    nodes_read(emu, [1, 5])
    assert emu.group("range")["unlisted_fills"] == 2


def test_a_flush_without_a_span_leaves_the_table(emu):
    emu.create(models="range:entries=1")
    nodes_read(emu, range(5))
    emu.invalidate(Invalidation(everything=True))
    assert nodes_read(emu, [4]) == [2]


@pytest.mark.parametrize(("seed", "table"), list(enumerate([1, 5, 17, 60, 1024, 1024])))
def test_a_deep_table_agrees_with_the_reference(emu, seed, table):
    emu.create(models=f"range:entries=4,table={table}")
    reference = references.RangeTlb(4, 8, table)
    feed(many_ranges_stream(seed, slots=min(4 * table, 400), length=2000), emu, reference)
    assert emu.group("range") == reference.counters


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("size", [(1, 1), (3, 8), (7, 2), (32, 8)])
def test_agrees_with_the_reference(emu, seed, size):
    emu.create(models="range:entries={},min_pages={}".format(*size))
    reference = references.RangeTlb(*size)
    feed(remapping_stream(seed), emu, reference)
    assert emu.group("range") == reference.counters
