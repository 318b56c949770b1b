"""A trace of format 1 must replay, in every later release, to what the kernel counted for it.

data/v1.* are the files of one run in the VM, of programs/busy.c built with -DTOUCHES=200:

    tlbtrap-measure --threads private --paging ca --tlb broadwell:scale=0.125 --stopped \\
        --record v1.trace --output v1.counters --details v1.details -- /run/busy
"""

from functools import reduce
from operator import or_

from . import format_v1
from .events import Type
from .tools import DATA, Replay, assert_same

TRACE = DATA / "v1.trace"


def test_it_gives_the_counts_of_its_run(tools):
    measured = Replay(*((DATA / f"v1.{kind}").read_text() for kind in ("counters", "details")), "")
    assert_same(tools.replay(TRACE), measured)


def test_it_has_every_kind_of_record_as_documented(tools):
    trace = TRACE.read_bytes()
    parts = format_v1.split(trace)
    assert format_v1.join(parts) == trace

    stream = format_v1.Stream(parts.events)
    events = list(stream)
    assert {e.type for e in events} == set(Type)
    assert {tag & 3 for tag in stream.miss_tags} == {0, 1, 2, 3}
    assert reduce(or_, stream.miss_tags) == 0x7F
    assert tools.run("codec", "print", input=trace).stdout.decode() == "".join(
        e.line() for e in events
    )
