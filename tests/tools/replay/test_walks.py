"""--walks, --regions and --flushes, which give the raw material of a trace."""

import struct

import pytest

from .events import (
    FETCH,
    GONE,
    GROWN,
    HEAP,
    NAMED,
    NEW,
    STACK,
    STOP,
    Type,
    detailed,
    event,
    guest_miss,
    life,
    miss,
)
from .tools import NESTED, PRECISE


def walks_of(tools, trace, *options):
    """Each walk's address, the levels of its TLB's and its guest's page, and its two lengths."""
    tools.replay(trace, "--walks", tools.folder / "walks", *options)
    words = [word for (word,) in struct.iter_unpack("<Q", (tools.folder / "walks").read_bytes())]
    return [(word & ~4095, *(word >> bit & 7 for bit in (0, 3, 6, 9))) for word in words]


def test_every_walk_is_given_and_no_other_miss(tools):
    stop = event(Type.CONTROL, 1, 0, STOP)
    events = [miss(1, 5), miss(1, 6), miss(1, 5), miss(1, 7, access=FETCH), stop, miss(1, 8)]
    config = PRECISE.replace("broadwell", "broadwell:l1_4k=1")
    walks = walks_of(tools, tools.record(life(1, events), config=config))
    assert [walk[0] >> 12 for walk in walks] == [5, 6, 8]


def test_a_native_walk_has_its_entries_though_no_model_needs_them(tools):
    huge = event(Type.MISS, 1, 0, 0, (1 << 21) + 5, 5, 1 << 21, 2 << 21, 1, 21, 0, 1)
    events = [detailed(miss(1, 5), [1 << 30] * 5), detailed(huge, [1 << 30] * 4 + [0])]
    walks = walks_of(tools, tools.record(life(1, events)), "--model", "none")
    assert walks == [(5 << 12, 0, 0, 5, 0), (1 << 21, 1, 1, 3, 0)]


def test_a_nested_walk_has_both_sides(tools):
    shifts = [(12, 12), (21, 12), (12, 21), (30, 21), (30, 30)]
    events = [guest_miss(1, n << 18, *pair) for n, pair in enumerate(shifts)]
    assert walks_of(tools, tools.record(life(1, events), config=NESTED)) == [
        (0 << 30, 0, 0, 4, 4),
        (1 << 30, 0, 1, 3, 4),
        (2 << 30, 0, 0, 4, 3),
        (3 << 30, 1, 2, 2, 3),
        (4 << 30, 2, 2, 2, 2),
    ]


def test_regions_are_given_in_order(tools, tmp_path):
    changes = [(NEW, NAMED), (GROWN, HEAP), (NEW, STACK), (GONE, STACK)]
    events = [event(Type.REGION, 1, 0, n << 12, 9 << 12, *c) for n, c in enumerate(changes, 1)]
    tools.replay(tools.record(life(1, events)), "--regions", tmp_path / "regions")
    assert (tmp_path / "regions").read_text().splitlines() == [
        "mapped 0x1000 0x9000",
        "mapped 0x2000 0x9000",
        "stack 0x3000 0x9000",
        "gone 0x4000 0x9000",
    ]


def test_each_flush_but_the_hosts_has_the_number_of_walks_before_it(tools, tmp_path):
    own = event(Type.INVALIDATION, 1, 0, 1 << 30, 2 << 30, 12, 1)
    hosts = event(Type.INVALIDATION, 1, 0, 0, 0, 12, 1)
    events = [own, miss(1, 5), miss(1, 7, access=FETCH), miss(1, 6), hosts, own, own, miss(1, 8)]
    tools.replay(tools.record(life(1, events)), "--flushes", tmp_path / "flushes")
    assert (tmp_path / "flushes").read_bytes() == struct.pack("<3Q", 0, 2, 2)


@pytest.mark.parametrize("option", ["--walks", "--regions", "--flushes"])
def test_files_that_cannot_be_written(tools, tmp_path, option):
    flush = event(Type.INVALIDATION, 1, 0, 0, 4096, 12)
    content = tools.record(life(1, [event(Type.REGION, 1, 0, 0, 4096, NEW), miss(1, 5), flush]))
    trace = tmp_path / "trace"
    trace.write_bytes(content)
    assert "would be overwritten" in tools.refusal(trace, option, trace, status=2)
    assert trace.read_bytes() == content
    full = tools.try_replay(trace, option, "/dev/full")
    assert (full.returncode, b"No space left" in full.stderr) == (1, True)
