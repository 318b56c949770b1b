"""A trace of format 3 must replay, in every later release, to what the kernel counted for it.

data/v3.trace is of one run in a nested guest, with huge pages over the host's 4 KiB ones:

    tlbtrap run --nested --memory 512M --paging ca --thp always --ordered-tables \\
        --host-thp never --host-ordered-tables --tlb broadwell:scale=0.03125 --model all \\
        --record -o out -- gups --size 4M --updates 1500

v3.counters and v3.details have that run's result in tlbtrap-measure's formats, less the placement.
"""

from functools import reduce
from operator import or_

import pytest

from . import reader
from .events import WINDOWS, Type
from .tools import DATA, anonymous_walks, assert_keeps, recorded_run

TRACE = DATA / "v3.trace"
FROM_THE_HOST = ("walker.ntlb_hits", "asap.host_correct", "direct.both", "spectlb_2d.mispredicted")


def test_it_gives_the_counts_of_its_run(tools):
    measured = recorded_run(3)
    assert_keeps(tools.replay(TRACE), measured, anonymous_walks(measured))
    assert all(measured.counters[key] for key in FROM_THE_HOST)


def test_it_has_the_second_dimension_as_documented(tools):
    stream = reader.Stream(TRACE.read_bytes())
    events = list(stream)
    assert tools.printed(TRACE.read_bytes()) == [e.line() for e in events]
    assert reduce(or_, stream.nested_flags) == 0xEF, "all but that of a fifth level"
    assert {e.fields[4] // WINDOWS for e in events if e.type == Type.WINDOW} == {0, 1}


def test_each_miss_is_its_two_halves_joined():
    misses = [e for e in reader.Stream(TRACE.read_bytes()) if e.type == Type.MISS]
    for miss in misses:
        _, va, pa, start, end, _, shift, *_ = miss.fields
        gpa, guest_shift, guest_start, guest_end, host_start, host_end, *host = miss.halves
        assert (pa, shift) == (host[0], min(guest_shift, host[1]))
        assert start == max(guest_start, host_start - gpa + va) <= va
        assert end == min(guest_end, host_end - gpa + va) > va
    assert {miss.halves[1] for miss in misses} == {12, 21}


@pytest.mark.parametrize("model", ["spot", "direct", "spectlb_2d"])
def test_a_model_is_given_the_halves_when_it_runs_alone(tools, model):
    counters = tools.replay(TRACE, "--model", model).counters
    recorded = recorded_run(3).counters
    own = {key: count for key, count in recorded.items() if key.startswith(f"{model}.")}
    assert any(own.values())
    assert own.items() <= counters.items()


@pytest.mark.parametrize("model", ["direct", "spectlb_2d"])
def test_a_trace_in_one_dimension_refuses_the_models_that_need_the_host(tools, model):
    assert model in tools.refusal(DATA / "v2.trace", "--model", model, status=2)
