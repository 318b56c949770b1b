"""When tables are nested, and which exits that leaves: cases worked by hand."""

import pytest

from package.analysis.agile.support import (
    GIANT,
    HEAP,
    HUGE,
    KERNEL,
    OTHER,
    PAGE,
    START,
    event,
    run_of,
    twice,
)
from tlbtrap.analysis.agile import policy
from tlbtrap.analysis.agile.exits import REASONS
from tlbtrap.analysis.agile.policy import SHADOW, Policy

AGILE = Policy()
PERIODIC = Policy(by_dirty_bits=False)


def left(events, reason, chosen=AGILE, seconds=3.5):
    """By interval."""
    history = policy.apply(chosen, run_of(events, seconds), 1)
    return history.exits[:, REASONS.index(reason)].tolist()


def changes(events, chosen=AGILE, seconds=3.5):
    history = policy.apply(chosen, run_of(events, seconds), 1)
    return [(at - START, one.level, one.start, nested) for at, one, nested in history.changes]


def writes(*times):
    return [event(at, "write") for at in times]


def test_the_second_write_exits_and_the_third_does_not():
    events = [event(n / 4, "write", HEAP + n * 100 * PAGE) for n in (1, 2, 3)]
    assert left(events, "write") == [2, 0, 0, 0]
    assert changes(events)[0] == (0.5, 1, HEAP, True)


@pytest.mark.parametrize(
    "second",
    [
        event(1, "write"),
        event(0.75, "write", HEAP + HUGE),
        event(0.75, "write", level=2),
        event(0.75, "write", root=OTHER),
        event(0.75, "fill"),
    ],
    ids=["interval", "table", "level", "process", "no write"],
)
def test_both_writes_must_be_to_one_table_in_one_interval(second):
    assert changes([event(0.5, "write"), second]) == []


@pytest.mark.parametrize("reason", ["write", "fill", "dirty", "fault"])
@pytest.mark.parametrize(
    ("where", "exits"),
    [
        ({"level": 2}, 0),
        ({"va": HEAP + GIANT - PAGE}, 0),
        ({"va": HEAP + GIANT}, 1),
        ({"va": HEAP - PAGE}, 1),
        ({"level": 3}, 1),
        ({"root": OTHER}, 1),
    ],
)
def test_a_nested_table_spares_the_exits_at_and_below_it(reason, where, exits):
    events = [*twice(0.25, level=2), event(1.5, reason, **where)]
    assert left(events, reason, Policy(sets_dirty_bits=False))[1] == exits


def test_an_invlpg_has_no_level_and_goes_by_its_pte():
    flushes = [event(1.5, "invlpg", va, 0) for va in (HEAP, HEAP + PAGE, HEAP + HUGE)]
    assert left([*twice(0.25), *flushes], "invlpg")[1] == 1


def test_all_processes_share_the_tables_of_the_kernel():
    events = [event(0.25, "write", KERNEL), event(0.5, "write", KERNEL, root=OTHER)]
    assert left([*events, event(0.75, "fill", KERNEL, root=0x300)], "fill")[0] == 0
    assert changes(events)[:2] == [(0.5, 1, KERNEL, True), (2, 1, KERNEL, False)]


def test_one_write_in_each_interval_keeps_a_table_nested():
    events = writes(0.25, 0.5, 1.5, 2.5)
    assert changes(events, seconds=5) == [(0.5, 1, HEAP, True), (4, 1, HEAP, False)]
    assert left(events, "write") == [2, 0, 0, 0]


def test_the_simple_policy_returns_a_table_however_much_it_is_written():
    events = writes(0.25, 0.5, 0.75, 1.25, 1.5, 1.75, 2.5)
    assert [(at, nested) for at, _, _, nested in changes(events, PERIODIC)] == [
        (0.5, True),
        (1, False),
        (1.5, True),
        (2, False),
    ]
    assert left(events, "write", PERIODIC) == [2, 2, 1, 0]


def test_a_written_child_stays_nested_when_its_parent_returns():
    fills = [event(2.5, "fill", va) for va in (HEAP, HEAP + HUGE)]
    events = [*twice(0.25, level=2), event(1.5, "write", HEAP + HUGE), *fills]
    assert set(changes(events)[1:]) == {
        (2, 2, HEAP, False),
        (2, 1, HEAP + HUGE, True),
        (3, 1, HEAP + HUGE, False),
    }
    assert left(events, "fill")[2] == 1


def test_a_table_returns_on_time_in_a_long_silence():
    events = [*twice(0.25), event(900_000.5, "fill")]
    assert changes(events, seconds=900_001)[1:] == [(2, 1, HEAP, False)]
    assert left(events, "fill", seconds=900_001)[-2:] == [1, 0]


def test_hardware_that_sets_dirty_bits_spares_those_exits_alone():
    events = [event(0.25, "fill"), event(0.5, "dirty")]
    assert (left(events, "fill")[0], left(events, "dirty")[0]) == (1, 0)
    assert left(events, "dirty", Policy(sets_dirty_bits=False))[0] == 1


@pytest.mark.parametrize(
    ("roots", "exits"),
    [
        ([*range(8)] * 3, 8),
        ([*range(9)] * 3, 27),
        # FIFO would lose 0 to 8, and miss once more.
        ([*range(8), 0, 8, 0], 9),
        ([*range(8), 0, 8, 1], 10),
    ],
)
def test_the_cache_holds_the_eight_roots_last_used(roots, exits):
    events = [event(0.5, "switch", 0, 0, 2 + 2 * root) for root in roots]
    assert left(events, "switch")[0] == exits
    assert left(events, "switch", Policy(caches_roots=False))[0] == len(roots)


@pytest.mark.parametrize("chosen", [AGILE, Policy(sets_dirty_bits=False, caches_roots=False)])
def test_a_flush_of_everything_always_exits_and_a_read_of_cr3_never(chosen):
    events = [*twice(0.25, 0, 4), event(0.5, "flush", 0, 0), event(0.5, "read_cr3", 0, 0)]
    assert (left(events, "flush", chosen)[0], left(events, "read_cr3", chosen)[0]) == (1, 0)


def test_shadow_paging_has_every_exit():
    events = [event(1.5, reason) for reason in REASONS for _ in range(3)]
    history = policy.apply(SHADOW, run_of(events, 2.5), 1)
    assert (history.exits[1].tolist(), history.changes) == ([3] * 9, [])
