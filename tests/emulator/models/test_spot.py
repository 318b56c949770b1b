"""SpOT's prediction table."""

import random

import pytest

from .. import references
from ..driver import GIANT, Invalidation, walk_in
from ..streams import feed, remapping_stream

RIGHT, WRONG, NONE = "correct", "mispredicted", "unpredicted"
A, B = walk_in(0, 32, offset=GIANT), walk_in(32, 64, offset=-GIANT)
SHORT = walk_in(64, 95, offset=2 * GIANT)


def outcomes(emu, *misses):
    return [emu.outcome("spot", miss) for miss in misses]


def test_the_third_walk_is_the_first_predicted(emu):
    emu.create()
    assert outcomes(emu, A, A, A) == [NONE, NONE, RIGHT]


def test_confidence_saturates_and_then_gives_way(emu):
    """B meets confidence 3, 2 and 1, takes the entry at 1, and then earns 2."""
    emu.create()
    outcomes(emu, *[A] * 10)
    assert outcomes(emu, *[B] * 5) == [WRONG, WRONG, NONE, NONE, RIGHT]


def test_other_permissions_are_a_misprediction(emu):
    emu.create()
    assert outcomes(emu, A, A, A._replace(perms=0)) == [NONE, NONE, WRONG]


def test_a_short_range_is_not_installed(emu):
    emu.create()
    assert outcomes(emu, *[SHORT] * 4) == [NONE] * 4


def test_a_short_range_wears_confidence_down_but_leaves_the_offset(emu):
    emu.create()
    outcomes(emu, A, A)
    assert outcomes(emu, *[SHORT] * 5) == [WRONG] + [NONE] * 4
    assert outcomes(emu, *[SHORT._replace(offset=A.offset)] * 3) == [NONE, NONE, RIGHT]


def test_a_set_is_lru(emu):
    """With 8 sets, these five PCs share one of 4 ways. Its oldest, 0, is used again."""
    emu.create()
    outcomes(emu, *[A._replace(pc=pc) for pc in (0, 0, 8, 8, 16, 24, 0, 32)])
    assert outcomes(emu, A._replace(pc=0), A._replace(pc=8)) == [RIGHT, NONE]


def test_a_flush_leaves_the_table(emu):
    emu.create()
    outcomes(emu, A, A)
    emu.invalidate(Invalidation(0, GIANT, everything=True))
    assert outcomes(emu, A) == [RIGHT]


@pytest.mark.parametrize(("runs", "share"), [(1, 1), (2, 1 / 3), (4, 1 / 13)])
def test_random_accesses_over_equal_runs(emu, runs, share):
    """Confidence is a Markov chain: a step up has odds r = 1/(runs - 1).

    So levels 1, 2 and 3 have weights 1, r and r*r. A guess is made at the upper two,
    and is right once in `runs`.
    """
    emu.create()
    rng, walks = random.Random(runs), 6000
    for run in rng.choices(range(runs), k=walks):
        emu.walk(walk_in(run * 64, run * 64 + 64, offset=run * GIANT))
    assert emu.group("spot")["correct"] / walks == pytest.approx(share, abs=0.02)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("size", [(1, 1, 1), (6, 2, 8), (4, 4, 4), (8, 2, 32)])
def test_agrees_with_the_reference(emu, seed, size):
    emu.create(models="spot:entries={},ways={},min_pages={}".format(*size))
    reference = references.Spot(*size)
    feed(remapping_stream(seed), emu, reference)
    assert emu.group("spot") == reference.counters
