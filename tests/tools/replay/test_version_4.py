"""A trace of format 4 must replay, in every later release, to the estimates of its sampled run.

data/v4.trace.xz, v4.counters and v4.details are of this, in the VM:

    tlbtrap-measure --sample --paging ca --no-aslr --tlb broadwell:scale=0.03125 \\
        --record v4.trace --output v4.counters --details v4.details -- chase --size 512K --steps 2M
"""

import pytest

from . import reader
from .events import Type
from .tools import counters_of, kept_traces, recorded_run

TICK, GAP, WARM_UP, COUNTED, WINDOW, FIRST = range(6)


@pytest.fixture(scope="module")
def trace():
    return kept_traces()[3]


def test_it_gives_the_estimates_and_intervals_of_its_run(tools, trace):
    measured, replay = recorded_run(4), tools.replay(trace)
    assert measured.counters["sample.bursts"] > 8
    assert measured.counters.items() <= replay.counters.items()
    assert replay.sections("deviations") == measured.sections("deviations") != []


def test_its_marks_are_as_documented(trace):
    marks = [event.fields[:2] for event in reader.Stream(trace) if event.type == Type.MARK]
    kinds = [kind for kind, _ in marks]
    assert kinds[0] == FIRST and set(kinds) >= set(range(6))
    assert kinds.count(TICK) == recorded_run(4).counters["sample.ticks"]
    assert max(weight for kind, weight in marks if kind == TICK) > 1


def test_a_larger_l2_is_estimated_if_the_warm_up_suffices(tools, trace):
    """Of 128 pages that are read at random, an L2 of 96 entries holds three in four."""
    counters = counters_of(tools.replay(trace, "--tlb", "broadwell:scale=0.03125,l2=3072x6").report)
    assert counters["sample.low.tlb.walks"] < 0.25 * 2**21 < counters["sample.high.tlb.walks"]


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        (["--tlb", "broadwell:scale=0.03125,l2=49152x6"], "--sample-warm-up 3072"),
        (["--model", "walker"], "--sample-warm-up 112993"),
        (["--tlb", "broadwell:scale=0.03125,l2=768x6"], "record with the smallest L2"),
    ],
)
def test_a_setup_that_its_bursts_do_not_suit_is_refused(tools, trace, options, reason):
    assert reason in tools.refusal(trace, *options, status=2)
