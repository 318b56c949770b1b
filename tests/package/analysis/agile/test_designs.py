"""How each design serves the walks, and what it costs: cases worked by hand."""

import numpy as np
import pytest

from package.analysis.agile.support import (
    GIANT,
    HEAP,
    HUGE,
    OTHER,
    compare,
    event,
    modes,
    run_of,
    twice,
    walks_of,
)
from tlbtrap import linear
from tlbtrap.analysis.agile import designs
from tlbtrap.results import result
from tools.support import sample_result

NAMES = {"shadow", "shsp", "agile", "agile_period", "agile_plain", "agile_late"}


def phases(*counts):
    """From the faults and the walks of each interval. The first and the last have an exit more."""
    events = [
        event(n + 0.5, "fault") for n, (faults, _) in enumerate(counts) for _ in range(faults)
    ]
    times = [n + 0.5 for n, (_, walks) in enumerate(counts) for _ in range(walks)]
    return run_of(events, len(counts) - 0.25), times


def test_the_accesses_are_those_of_table_5_6():
    served = np.array([0, 1, 2, 3, 4, designs.NESTED])
    found = designs.accesses(walks_of([HEAP] * 6), served).tolist()
    assert found == [4, 8, 12, 16, 20, 24] == list(linear.AGILE_ACCESSES.values())


@pytest.mark.parametrize(
    ("shape", "shadow", "switches", "nested"),
    [
        ({"guest": 2, "host": 2}, 3, [6, 9, 12], 15),
        ({"guest": 2, "host": 1}, 4, [7, 11, 15], 19),
        ({"guest": 1, "host": 2}, 4, [7, 10, 13, 16], 19),
        ({"guest": 3, "host": 3}, 2, [4, 6], 8),
        ({"guest": 3, "host": 1}, 4, [6, 10], 14),
        ({"levels": 5}, 5, [10, 15, 20, 25, 30], 35),
    ],
)
def test_the_accesses_with_huge_pages_and_five_levels(shape, shadow, switches, nested):
    served = np.array([*range(len(switches) + 1), designs.NESTED])
    found = designs.accesses(walks_of([HEAP] * len(served), **shape), served)
    assert found.tolist() == [shadow, *switches, nested]


@pytest.mark.parametrize(
    ("level", "leaf", "mode"),
    [
        *((level, 1, f"switch_{level}") for level in range(1, 6)),
        (1, 2, "shadow"),
        (1, 3, "shadow"),
        (2, 2, "switch_1"),
        (4, 2, "switch_3"),
    ],
)
def test_a_walk_reads_the_tables_from_the_nested_one_to_its_leaf(level, leaf, mode):
    run = run_of(twice(0.25, level=level), 1)
    assert modes(compare(run, [0.5], walks_of([HEAP], leaf, levels=5)), "agile") == [mode]


def test_the_highest_nested_table_decides():
    run = run_of([*twice(0.125), *twice(0.25, level=2), *twice(0.375, HEAP + GIANT, root=OTHER)], 1)
    walks = walks_of([HEAP, HEAP + HUGE, HEAP + GIANT, HEAP - HUGE])
    expected = ["switch_2", "switch_2", "shadow", "shadow"]
    assert modes(compare(run, [0.5] * 4, walks), "agile") == expected


def test_a_walk_finds_a_table_as_it_was_at_the_time():
    found = compare(run_of(twice(0.25), 3), [0.125, 0.5, 1.5, 2.5])
    assert modes(found, "agile") == ["shadow", "switch_1", "switch_1", "shadow"]
    assert modes(found, "agile_plain") == modes(found, "agile")
    assert modes(found, "agile_period") == ["shadow", "switch_1", "shadow", "shadow"]
    assert modes(found, "shadow") == ["shadow"] * 4


def test_every_counter_of_a_small_run():
    events = [event(0.125, "dirty"), *twice(0.25), event(0.5, "write"), event(0.5, "fill")]
    events += [event(0.625, "fault", HEAP + HUGE), *[event(0.625, "switch", 0, 0)] * 2]
    counters = compare(run_of(events, 0.875), [0.125, 0.5, 0.75], exit_cycles=1000).counters()
    assert counters["agile"] == {
        **dict.fromkeys(("switch_2", "switch_3", "switch_4", "switch_5", "nested"), 0),
        "shadow": 1,
        "switch_1": 2,
        "accesses": 4 + 8 + 8,
        "exits": 6,
        "exits_write": 2,
        "exits_fill": 0,
        "exits_dirty": 0,
        "exits_fault": 1,
        "exits_invlpg": 2,
        "exits_switch": 1,
        **dict.fromkeys(("exits_flush", "exits_read_cr3", "exits_retry"), 0),
        "vmm_cycles": 6000,
    }
    assert {name: own["exits"] for name, own in counters.items()} == {
        "shadow": 10,
        "agile": 6,
        "agile_period": 6,
        "agile_plain": 8,
        "agile_late": 0,
        "shsp": 0,
    }


@pytest.mark.parametrize(("walks", "then"), [(50, "nested"), (51, "shadow")])
@pytest.mark.parametrize("name", ["shsp", "agile_late"])
def test_a_tie_does_not_pay(name, walks, then):
    # Ten exits of 2,000 cycles, against 20 accesses of 20 cycles for each walk.
    assert modes(compare(*phases((9, walks), (0, 1))), name) == ["nested"] * walks + [then]


def test_shsp_follows_the_last_interval_and_the_late_start_is_for_good():
    found = compare(*phases((5, 1), (0, 1), (7, 1), (3, 1), (0, 1), (0, 1)))
    assert modes(found, "shsp") == ["nested", "nested", "shadow", "nested", "nested", "shadow"]
    assert modes(found, "agile_late") == ["nested"] * 2 + ["shadow"] * 4
    counters = found.counters()
    assert (counters["shsp"]["exits_fault"], counters["agile_late"]["exits_fault"]) == (7, 10)


def test_the_late_start_weighs_the_exits_that_agile_paging_leaves():
    found = compare(run_of([event(0.5, "dirty")] * 100, 1.75), [0.5] * 10 + [1.5])
    assert (modes(found, "agile_late")[-1], modes(found, "shsp")[-1]) == ("shadow", "nested")


def test_shsp_beats_both_techniques_on_a_run_with_two_phases():
    run, times = phases(*[(100, 10)] * 3, *[(0, 1000)] * 4)
    counters = compare(run, times).counters()
    cycles = {name: 20 * own["accesses"] + own["vmm_cycles"] for name, own in counters.items()}
    assert cycles["shadow"] == 4030 * 4 * 20 + 302 * 2000
    assert cycles["shsp"] == (1030 * 24 + 3000 * 4) * 20 + 2000
    assert cycles["shsp"] < min(cycles["shadow"], 4030 * 24 * 20)


def test_the_ranges_are_the_programs_and_the_longest_nested_come_first():
    events = [*twice(0.5 - 1 / 64), *twice(0.75, root=OTHER)]
    events += [*twice(2 - 1 / 32, HEAP + GIANT, 2), *twice(3.5 - 1 / 64)]
    assert compare(run_of(events, 4.5), [0]).nested_ranges() == [
        {"start": HEAP, "end": HEAP + HUGE, "level": 1, "share_of_run": (1.5 + 1) / 4.5},
        {
            "start": HEAP + GIANT,
            "end": HEAP + 2 * GIANT,
            "level": 2,
            "share_of_run": (1 + 1 / 64) / 4.5,
        },
    ]


def test_only_64_ranges_are_kept():
    events = [event(n // 2 / 256, "write", HEAP - n // 2 * HUGE) for n in range(200)]
    ranges = compare(run_of(events, 1), [0]).nested_ranges()
    assert [one["start"] for one in ranges] == [HEAP - n * HUGE for n in range(64)]


@pytest.mark.parametrize(("models", "kept"), [(["none"], []), (["spot"], ["spot"])])
def test_the_designs_join_the_result_and_survive_saving(tmp_path, models, kept):
    trapped = sample_result({"tlb.walks": 2}, models=models)
    found = compare(run_of(twice(0.25), 1), [0.125, 0.5])
    result.save(designs.added_to(trapped, found, {"slowdown": 3}), tmp_path)
    stored = result.load(tmp_path)
    assert set(stored.configuration.models) == {*kept, *(f"agile:name={name}" for name in NAMES)}
    assert stored.counters.items() > trapped.counters.items()
    assert (stored.counters["agile.accesses"], stored.counters["shsp.accesses"]) == (12, 48)
    assert stored.provenance["agile"] == {"slowdown": 3, "ranges": found.nested_ranges()}
