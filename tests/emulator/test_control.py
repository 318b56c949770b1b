"""Stopping, starting and resetting the counters."""

import random
from collections import Counter

import pytest

from .driver import PAGE, Change, Control, Lookup, Miss, Profile, Region, walk_in
from .streams import PAGES, remapping_stream

START, STOP, RESET = Control


@pytest.mark.parametrize("actions", [(STOP, START), (START, RESET)])
def test_what_is_left_out_still_warms_the_tlb_and_the_models(emu, actions):
    emu.create()
    emu.control(actions[0])
    emu.access(walk_in(0, 64, 1))
    emu.access(walk_in(0, 64, 2))
    emu.control(actions[1])
    assert not any(emu.read().values())
    assert emu.profile() == Profile({}, {})
    assert emu.access(walk_in(0, 64, 1))[0] == Lookup.RESIDENT
    emu.access(walk_in(0, 64, 3))
    assert emu.group("range") == {"hits": 1, "mru_hits": 1}
    assert emu.group("spot") == {"correct": 1}


def test_a_reset_forgets_the_walks_of_ended_regions(emu):
    emu.create()
    emu.region(Region(Change.NEW, 0, PAGE, 0))
    emu.access(Miss(0))
    emu.region(Region(Change.GONE, 0, PAGE, 99))
    assert emu.read(100)["segment.ideal_hits"] == 1
    emu.control(RESET)
    assert not any(emu.read(100).values())
    assert emu.profile() == Profile({}, {})


def test_untracked_regions_outlast_a_stop_and_a_reset(emu):
    emu.create(models="segment:regions=1")
    emu.control(STOP)
    for page in (1, 3):
        emu.region(Region(Change.NEW, page * PAGE, (page + 1) * PAGE))
    emu.control(RESET)
    assert emu.group("segment") == {"untracked_regions": 1}


@pytest.mark.parametrize("seed", range(3))
def test_counts_what_an_uncontrolled_run_counts_in_the_same_intervals(emu, seed):
    def run(controlled):
        """Yields the action after each stretch of records, and all counts before it."""
        emu.create("broadwell:scale=0.01")
        emu.join(1)
        # All walks are in long-lived regions, or the ideal segment would judge them in hindsight.
        emu.region(Region(Change.NEW, 0, 100 * PAGE))
        emu.region(Region(Change.NEW, 100 * PAGE, PAGES * PAGE))
        rng = random.Random(seed)
        for record in remapping_stream(seed, 1000):
            (emu.access if isinstance(record, Miss) else emu.invalidate)(record, rng.randrange(2))
            if rng.random() < 0.04:
                action, counts = rng.choice([START, START, STOP, STOP, RESET]), Counter()
                # A reading must not be what makes an action work, so some have none.
                if rng.random() < 0.6 or not controlled:
                    counts, profile = Counter(emu.read(100)), emu.profile()
                    assert profile.totals() == (counts["tlb.walks"],) * 2
                    counts.update(profile.mappings | profile.pcs)
                yield action, counts
                if controlled:
                    emu.control(action)

    expected, previous, counting = Counter(), Counter(), True
    for (action, free), (_, counts) in zip(list(run(False)), run(True), strict=True):
        if counting:
            expected += free - previous
        assert not counts or +counts == expected
        previous = free
        if action == RESET:
            expected = Counter()
        else:
            counting = action == START
