"""A trace of format 2 must replay, in every later release, to what the kernel counted for it.

data/v2.* are the files of one run in the VM, of programs/busy.c built with -DTOUCHES=96:

    tlbtrap-measure --threads private --paging reserve --ordered-tables \\
        --tlb broadwell:scale=0.125 --stopped --model all \\
        --model spectlb:name=marked,marking=explicit --model asap:name=both,clustered=512 \\
        --record v2.trace --output v2.counters --details v2.details -- /run/busy

The [placement] section, which no replay gives, was cut from the end of v2.details.
"""

from . import reader
from .events import Type
from .tools import DATA, FROM_DETAIL, assert_keeps, kept_traces, read_all_forms, recorded_run

TRACE = DATA / "v2.trace"


def test_it_gives_the_counts_of_its_run(tools):
    measured = recorded_run(2)
    # Of its 1,080 walks in anonymous memory, 166 are in regions that ended early.
    assert_keeps(tools.replay(TRACE), measured, ideal_hits=914)
    assert all(measured.counters[key] for key in ("tlb.walks_2m", *FROM_DETAIL))


def test_it_has_every_kind_of_record_as_documented(tools):
    assert {e.type for e in read_all_forms(tools, TRACE.read_bytes())} == set(Type) - {Type.MARK}


def test_a_trace_is_kept_of_every_version(tools):
    newest = reader.version_of(tools.record([]))
    kept = set(map(reader.version_of, kept_traces()))
    assert kept == set(range(1, newest + 1))
