"""Lining the two runs up on a clock of events."""

import random

import numpy as np
import pytest

from package.analysis.agile.support import HEAP, HUGE, OTHER, PAGE, PROGRAM, event, run_of, walks_of
from tlbtrap.analysis.agile import clock, designs
from tlbtrap.analysis.agile.exits import Run
from tlbtrap.errors import TlbtrapError

WRITE = event(0, "write")


def fill(page, **fields):
    return event(0, "fill", HEAP + page * PAGE, **fields)


def walks_before(events, walked, flushes=(), **shape):
    """For each of the events, how many of the walks of those pages came before it."""
    walks = walks_of([HEAP + page * PAGE for page in walked], **shape)
    run, times = clock.line_up(run_of(events, 1), walks, np.array(flushes, np.int64))
    ticks = [one.time for one in run.exits]
    assert sorted([*ticks, *times]) == list(range(len(ticks) + len(walked)))
    assert (run.start, run.length) == (0, len(ticks) + len(walked) - 1)
    return np.searchsorted(times, ticks)[1:-1].tolist()


def test_the_exits_of_a_fault_come_just_before_the_first_walk_of_its_page():
    events = [WRITE, fill(0), WRITE, fill(1), WRITE, fill(2)]
    assert walks_before(events, [0, 0, 0, 0, 1, 0, 2, 1]) == [0, 0, 4, 4, 6, 6]


def test_the_exits_of_the_teardown_come_after_the_last_walk():
    assert walks_before([fill(0), WRITE, WRITE], [0] * 50) == [0, 50, 50]


def test_other_exits_are_shared_among_the_flushes():
    events = [fill(0), *[WRITE] * 7, fill(1)]
    found = walks_before(events, [0] * 90 + [1], flushes=[10, 11, 70])
    assert found == [0, 10, 10, 11, 11, 70, 70, 90, 90]


def test_a_flush_just_before_a_first_touch_has_its_share():
    found = walks_before([fill(0), *[WRITE] * 2, fill(1)], [0] * 9 + [1], flushes=[0, 4, 9])
    assert found == [0, 4, 9, 9]


def test_a_refill_is_no_first_touch():
    assert walks_before([fill(0), fill(1), fill(1)], [0, 1, 1]) == [0, 1, 3]


def test_a_late_fill_does_not_turn_time_back():
    assert walks_before([fill(page) for page in (0, 2, 3, 1)], [0, 1, 2, 3]) == [0, 2, 3, 4]


def test_an_early_fill_of_a_page_that_is_walked_late_moves_no_other():
    assert walks_before([fill(page) for page in range(9)], [*range(1, 9), 0]) == [0, *range(8)]


def test_a_huge_page_is_touched_at_any_of_its_addresses():
    fills = [event(0, "fill", HEAP + 0x5123, 2), event(0, "fill", HEAP + HUGE + 0x6000, 2)]
    assert walks_before(fills, [1, 2, 513, 3], guest=2, host=2) == [0, 2]


def test_the_touches_of_other_processes_mark_nothing():
    events = [fill(0), fill(1, root=OTHER), fill(2), fill(1)]
    assert walks_before(events, [0, 2, 2, 1]) == [0, 1, 1, 3]


def test_half_of_the_pages_must_be_in_common():
    filled = [fill(page) for page in range(4)]
    assert walks_before(filled, [0, 1, 8, 9]) == [0, 1, 4, 4]
    with pytest.raises(TlbtrapError, match=r"of the 4 pages that one touched, the other touched 1"):
        walks_before(filled, [0, 7, 8, 9])


def test_the_counters_are_the_same_however_long_each_exit_took():
    """A table is filled and then left alone, while another is written in each of 200 rounds."""
    hot = HEAP + HUGE
    events = [one for page in range(100) for one in (WRITE, fill(page))]
    events += [event(0, "write", hot), event(0, "write", hot), fill(512)] * 200
    walks = walks_of([HEAP + page * PAGE for page in [*range(100), *[512, *range(99)] * 200]])
    flushes = np.arange(100, 20_100, 100)

    def counters(seed):
        rng = random.Random(seed)
        stamps = np.cumsum([rng.paretovariate(0.5) for _ in events])
        timed = [one._replace(time=at) for one, at in zip(events, stamps, strict=True)]
        run, times = clock.line_up(Run(timed, PROGRAM), walks, flushes)
        settings = designs.Settings((run.length + 1) / 25, 2000, 20)
        return designs.Comparison(run, walks, times, settings).counters()

    assert counters(1) == counters(2)
    agile = counters(1)["agile"]
    assert agile["exits_write"] == 4
    assert 200 <= agile["switch_1"] <= 200 + 2 * 20_900 / 25
