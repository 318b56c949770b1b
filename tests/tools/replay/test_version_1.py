"""A trace of format 1 must replay, in every later release, to what the kernel counted for it.

data/v1.* are the files of one run in the VM, of programs/busy.c built with -DTOUCHES=200:

    tlbtrap-measure --threads private --paging ca --tlb broadwell:scale=0.125 --stopped \\
        --record v1.trace --output v1.counters --details v1.details -- /run/busy
"""

from .events import Type
from .tools import DATA, anonymous_walks, assert_keeps, read_all_forms, recorded_run

TRACE = DATA / "v1.trace"


def test_it_gives_the_counts_of_its_run(tools):
    measured = recorded_run(1)
    assert_keeps(tools.replay(TRACE), measured, anonymous_walks(measured))


def test_it_has_every_kind_of_record_as_documented(tools):
    events = read_all_forms(tools, TRACE.read_bytes())
    assert {e.type for e in events} == set(Type) - {Type.WINDOW, Type.MARK}
